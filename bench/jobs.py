"""What is measured: a stream, the rules for it, and the output that they must give."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from bench import expected, streams
from bench.expected import Expectation, skipping
from bench.streams import PARTITIONS, Stream

_SKIP_DELETES = {"skipped.operations": "d"}
_WHERE = {"where": "status = 'PAID' AND total >= 1000", "before-image": "full"}
_WHERE_PLAIN = _WHERE | {"columns": {"total": "DECIMAL(12,2)"}}
_READABLE = {"schema-include": False}
_LARGE_PAID = expected.where(expected.is_large_and_paid)


@dataclass(frozen=True)
class Job:
    """`options` go in the table entry; `@name` in them is the topic that `outputs[name]` fills.

    `events` is the size of a run of cdc-sieve.
    """

    title: str
    stream: Callable[[], Stream]
    events: int
    options: dict[str, Any] = field(default_factory=_SKIP_DELETES.copy)
    kept: Expectation | None = field(default_factory=partial(skipping, "d"))
    more_outputs: dict[str, Expectation] = field(default_factory=dict)
    table: str = "*"
    table_entries: int = 3
    format: str = "debezium-json"
    batch_bytes: int = 16384
    codec: str = "none"
    output_partitions: int = PARTITIONS
    quiet_topics: int = 0
    peer_task: tuple[str, str] = ("", "")

    @property
    def outputs(self) -> dict[str, Expectation]:
        return ({"kept": self.kept} if self.kept else {}) | self.more_outputs

    @property
    def is_about_kafka(self) -> bool:
        """Whether it differs from another job only in what `apply` never sees."""
        shape = self.batch_bytes, self.codec, self.output_partitions, self.quiet_topics
        return shape != (Job.batch_bytes, Job.codec, Job.output_partitions, Job.quiet_topics)

    def rules(self, input_prefix: str, output_prefix: str) -> str:
        # Half of the other entries are patterns, which cannot be found by a look-up.
        others = (f"other.table_{n}" + "_*" * (n % 2) for n in range(self.table_entries - 1))
        rules = {
            "topics": {f"{input_prefix}*": {"format": self.format}},
            "defaults": {"to": "@kept"},
            "tables": dict.fromkeys(others, _SKIP_DELETES) | {self.table: self.options},
        }
        if "is_vip" in self.options.get("where", ""):
            rules["functions"] = {"is_vip": "bench.functions:is_vip"}
        text = json.dumps(rules, indent=1)
        for name in ("kept", *self.more_outputs):
            text = text.replace(f'"@{name}"', f'"{output_prefix}{name}.{{topic}}"')
        return text


_PLAIN = partial(streams.recorded, "bench-plain")
_SCHEMA = partial(streams.recorded, "bench-schema")
_orders = partial(Job, table="public.orders")

RACE = {
    "skip-plain": _orders("Skip deletes", _PLAIN, 3_000_000, peer_task=("skip", "plain")),
    "skip-schema": _orders(
        "Skip deletes, with schema", _SCHEMA, 1_000_000, peer_task=("skip", "schema")
    ),
    "where-plain": _orders(
        "`where`", _PLAIN, 2_000_000, _WHERE_PLAIN, _LARGE_PAID, peer_task=("where", "plain")
    ),
    "where-schema": _orders(
        "`where`, with schema",
        _SCHEMA,
        1_000_000,
        _WHERE,
        _LARGE_PAID,
        peer_task=("where", "schema"),
    ),
    "readable": _orders(
        "Remove the schema",
        _SCHEMA,
        500_000,
        _READABLE,
        expected.readable,
        peer_task=("readable", "schema"),
    ),
}

_BASE = _orders("Skip deletes, 3 table entries", streams.plain, 1_000_000)
_FIVE_ROUTES = {
    "archive": (_SKIP_DELETES, skipping("d")),
    "inserts": ({"skipped.operations": "u,d"}, skipping("u", "d")),
    "updates": ({"skipped.operations": "c,d"}, skipping("c", "d")),
    "everything": ({}, skipping()),
    "large": ({"where": _WHERE["where"]}, _LARGE_PAID),
}
_MASKS = {"column.mask": {"email": "hash", "note": "null"}, "column.exclude.list": "customer_id"}


def _wide_rows() -> Stream:
    return streams.two_hundred_columns(streams.plain(1000))


def _huge_rows() -> Stream:
    return streams.long_notes(streams.plain(140)[100:], 1_000_000)


WIDE = {
    "plain": _BASE,
    "1000-entries": replace(_BASE, title="1,000 table entries", table_entries=1000),
    "schema": _orders("With schema", streams.with_schema, 350_000),
    "mysql": Job("MySQL, six tables", partial(streams.many_tables, "mysql-plain"), 600_000),
    "mysql-schema": Job(
        "MySQL, with schema", partial(streams.many_tables, "mysql-schema"), 250_000
    ),
    "canal": Job("Canal", streams.canal, 600_000, format="canal-json"),
    "canal-where": Job(
        "Canal, `where`",
        streams.canal,
        300_000,
        {"where": "currency = 'USD' AND customer_id < 10000"},
        expected.canal_early_in_dollars,
        format="canal-json",
    ),
    "flat": Job("Flat rows", partial(streams.many_tables, "postgres-flat"), 800_000, format="json"),
    "200-columns": _orders("200 columns", _wide_rows, 150_000),
    "200-columns-where": _orders(
        "200 columns, `where`", _wide_rows, 100_000, _WHERE_PLAIN, _LARGE_PAID
    ),
    "200-columns-readable": _orders(
        "200 columns, schema removed",
        lambda: streams.two_hundred_columns(streams.with_schema(400)),
        15_000,
        _READABLE,
        expected.readable,
    ),
    "1mb-rows": _orders("1 MB rows", _huge_rows, 1000),
    "1mb-rows-masks": _orders("1 MB rows, masks", _huge_rows, 1000, _MASKS, expected.masked),
    "300-tables": Job("300 tables and schemas in one topic", streams.three_hundred_tables, 300_000),
    "300-tables-readable": Job(
        "300 tables, schema removed",
        streams.three_hundred_tables,
        150_000,
        _READABLE,
        expected.readable,
    ),
    "single-batches": replace(_BASE, title="One record a batch", events=250_000, batch_bytes=0),
    "lz4": replace(_BASE, title="lz4 in and out", events=700_000, codec="lz4"),
    "zstd": replace(_BASE, title="zstd in and out", events=600_000, codec="zstd"),
    "99-dropped": _orders(
        "99% dropped",
        streams.few_snapshot_rows,
        1_200_000,
        {"skipped.operations": "c,u,d"},
        skipping("c", "u", "d"),
    ),
    "6-partitions": replace(_BASE, title="4 partitions to 6", events=600_000, output_partitions=6),
    "five-routes": _orders(
        "Five routes",
        streams.plain,
        300_000,
        {name: _WHERE_PLAIN[name] for name in ("before-image", "columns")}
        | {"routes": {name: own | {"to": f"@{name}"} for name, (own, _) in _FIVE_ROUTES.items()}},
        None,
        {name: expect for name, (_, expect) in _FIVE_ROUTES.items()},
    ),
    "masks": _orders("Masks", streams.plain, 200_000, _MASKS, expected.masked),
    "side-output": _orders(
        "`ignore-changes` and a side output",
        streams.plain,
        300_000,
        {"ignore-changes": "updated_at", "side-output": "@side"},
        expected.changed_beyond_updated_at,
        {"side": expected.rest(expected.changed_beyond_updated_at)},
    ),
    "row-alone": _orders(
        "`output.format: json`",
        streams.with_schema,
        200_000,
        {"output.format": "json"},
        expected.new_row_alone,
    ),
    "function": _orders(
        "A user's function in `where`",
        streams.plain,
        400_000,
        {"where": "is_vip(customer_id)", "before-image": "full"},
        expected.where(lambda row: row["customer_id"] % 10 == 0),
    ),
    "dead-letters": _orders(
        "1% dead letters",
        streams.few_damaged,
        600_000,
        {"dead-letter-topic": "@dead"},
        expected.rest(expected.damaged),
        {"dead": expected.damaged},
    ),
    # Last, as the broker takes a while to clear so many topics away.
    "quiet-topics": replace(_BASE, title="500 quiet topics beside it", quiet_topics=500),
}

_SKIP = RACE["skip-plain"]
BOUNDS = {
    "compressed": replace(
        _SKIP,
        title="zstd batches of 30 MB",
        stream=streams.compressible,
        events=24_000,
        batch_bytes=32 << 20,
        codec="zstd",
    ),
    "stalled": replace(_SKIP, title="Stalled output", events=1_000_000),
    "500-topics": replace(
        _SKIP,
        title="500 topics, 2,000 partitions, one hot topic",
        stream=streams.one_hot_topic_of_500,
        events=2_000_000,
    ),
    # Every row passes the filter, so the masks alone say what is written. Each quarter of the run
    # is one pass over the tables.
    "20000-tables": Job(
        "20,000 tables, `where` and masks",
        streams.twenty_thousand_tables,
        160_000,
        _WHERE_PLAIN | _MASKS,
        expected.masked,
    ),
    "tenfold": replace(_SKIP, title="Ten times the race's backlog", events=10 * _SKIP.events),
}
