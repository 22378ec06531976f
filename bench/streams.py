"""Input records. A stream is one pass; a backlog repeats it.

The first few are as Debezium wrote them, and the rest are reshaped from those.
"""

import json
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from aiokafka.partitioner import murmur2

from bench.events import Event, encode, envelope, rows, total
from tests.recorded import capture
from tests.servers.client import as_message

PARTITIONS = 4


class Entry(NamedTuple):
    topic: str
    partition: int
    key: bytes | None
    value: bytes | None
    headers: tuple[tuple[str, bytes | None], ...]


Stream = list[Entry]


@cache
def java_partition(key: bytes | None, partitions: int = PARTITIONS) -> int:
    return 0 if key is None else (murmur2(key) & 0x7FFFFFFF) % partitions


def recorded(name: str, limit: int | None = None) -> Stream:
    """A capture, or its beginning; a delete keeps its tombstone."""
    lines = capture(name)
    if limit is not None:
        lines = lines[: limit + (lines[limit]["payload"] is None)]
    stream = []
    for line in lines:
        key, value, headers, *_ = as_message(line)
        stream.append(Entry(line["topic"], java_partition(key), key, value, headers))
    return stream


def plain(limit: int = 5000) -> Stream:
    return recorded("bench-plain", limit)


def with_schema(limit: int = 5000) -> Stream:
    return recorded("bench-schema", limit)


def many_tables(name: str) -> Stream:
    """A short capture of a whole database, repeated until it fills batches."""
    return [entry for entry in recorded(name) if not entry.topic.endswith(".message")] * 50


def _reshaped(stream: Stream, change: Callable[[Event], None]) -> Stream:
    def reshape(entry: Entry) -> Entry:
        if entry.value is None:
            return entry
        root = json.loads(entry.value)
        change(root)
        return entry._replace(value=encode(root))

    return [reshape(entry) for entry in stream]


def two_hundred_columns(stream: Stream) -> Stream:
    """Each of the ten columns twenty times: `total`, `total_1` and so on."""
    suffixes = [f"_{copy}" for copy in range(1, 20)]

    def widen(root: Event) -> None:
        for row in rows(root):
            row |= {name + suffix: value for suffix in suffixes for name, value in row.items()}
        for image in root["schema"]["fields"][:2] if "schema" in root else ():
            image["fields"] += [
                field | {"field": field["field"] + suffix}
                for suffix in suffixes
                for field in image["fields"]
            ]

    return _reshaped(stream, widen)


def long_notes(stream: Stream, size: int) -> Stream:
    def lengthen(root: Event) -> None:
        for row in rows(root):
            row["note"] = "ring twice " * (size // 11)

    return _reshaped(stream, lengthen)


def three_hundred_tables() -> Stream:
    """In one topic, as a topic router leaves them, and each with a schema of its own."""

    def rename(root: Event) -> None:
        table = f"orders_{rows(root)[0]['id'] % 300}"
        envelope(root)["source"]["table"] = table
        for struct in (root["schema"], *root["schema"]["fields"][:2]):
            struct["name"] = struct["name"].replace("orders", table)

    return _reshaped(with_schema(), rename)


def twenty_thousand_tables() -> Stream:
    """A create and an update of a large, paid order in each, over four topics."""
    first = next(entry for entry in plain() if entry.value)
    root, stream = json.loads(first.value), []
    for op in "cu":
        for number in range(20_000):
            row = root["after"] | {"id": number, "status": "PAID", "total": "Aknw"}
            source = root["source"] | {"table": f"table_{number}"}
            images = {
                "before": row | {"gift": not row["gift"]} if op == "u" else None,
                "after": row,
            }
            value, key = (
                encode(root | images | {"source": source, "op": op}),
                encode({"id": number}),
            )
            topic = f"routed.part{number % 4}"
            stream.append(Entry(topic, java_partition(key), key, value, first.headers))
    return stream


def few_snapshot_rows() -> Stream:
    """About one record in a hundred is a snapshot row."""

    def mark(root: Event) -> None:
        if root["op"] == "c" and root["after"]["id"] % 47 == 0:
            root["op"] = "r"

    return _reshaped(plain(), mark)


def few_damaged() -> Stream:
    """One record in a hundred is cut off, unless it is a delete or tombstone."""
    return [
        entry._replace(value=entry.value[:-100])
        if number % 100 == 50 and entry.value and b'"op":"d"' not in entry.value
        else entry
        for number, entry in enumerate(plain())
    ]


def one_hot_topic_of_500() -> Stream:
    few = plain(12)
    cold = [entry._replace(topic=f"cold{n}.public.orders") for n in range(499) for entry in few]
    return recorded("bench-plain") + cold


def compressible() -> Stream:
    """30 MB for each partition, made of one record."""
    creates = {entry.partition: entry for entry in long_notes(plain(50), 100_000)}
    return list(creates.values()) * 300


_MYSQL_TYPES = {
    "id": "bigint",
    "customer_id": "int",
    "status": "varchar(10)",
    "total": "decimal(12,2)",
    "currency": "char(3)",
    "email": "varchar(100)",
    "note": "text",
    "gift": "tinyint(1)",
    "created_at": "datetime(6)",
    "updated_at": "timestamp(6)",
}


def canal() -> Stream:
    """The same changes in Canal's shape: no keys, no tombstones and every value as text."""

    def as_text(row: Event) -> dict[str, Any]:
        moment = row["updated_at"].replace("T", " ").removesuffix("Z")
        own = {"total": total(row["total"]), "gift": int(row["gift"])}
        own |= {"created_at": "2026-03-01 00:00:00", "updated_at": moment}
        return {name: None if value is None else str(value) for name, value in (row | own).items()}

    def convert(event: Event) -> bytes:
        images = [as_text(row) for row in rows(event)]
        old = {name: value for name, value in images[0].items() if value != images[-1][name]}
        message = {
            "data": images[-1:],
            "database": "shop",
            "es": event["source"]["ts_ms"],
            "id": event["source"]["txId"],
            "isDdl": False,
            "mysqlType": _MYSQL_TYPES,
            "old": [old] if event["op"] == "u" else None,
            "pkNames": ["id"],
            "sql": "",
            "sqlType": dict(
                zip(_MYSQL_TYPES, (-5, 4, 12, 3, 1, 12, 2005, -6, 93, 93), strict=True)
            ),
            "table": "orders",
            "ts": event["ts_ms"],
            "type": {"c": "INSERT", "u": "UPDATE", "d": "DELETE"}[event["op"]],
        }
        return encode(message)

    return [
        Entry("canal", entry.partition, None, convert(json.loads(entry.value)), ())
        for entry in plain()
        if entry.value is not None
    ]
