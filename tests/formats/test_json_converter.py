"""Kafka Connect's own JsonConverter reads each schema that we rewrite, and finds our values."""

import json
from pathlib import Path

import pytest

from tests.formats.outputs import decode, sieve_for, values_by_table
from tests.recorded import as_record, capture
from tests.servers.jvm import KAFKA_VERSION, SLF4J_SIMPLE, jars, java
from tests.servers.processes import run

PLAIN = "encode.decimal-as-plain-number: true"
SQL = "timestamp-format.standard: SQL"
LARGE_ORDERS = "where: \"status = 'PAID' AND total >= 1000\""
HIDDEN = (
    "column.exclude.list: note, column.mask: "
    "{status: 'null', total: hash, created_at: stars, user_id: 'null'}"
)


def with_defaults():
    """Debezium's own events, edited so that each decimal and time column has a default."""
    lines = [line for line in capture("postgres-schema") if line["topic"].endswith("all_types")]
    event = json.loads(lines[0]["payload"])
    for image in event["schema"]["fields"][:2]:
        for field in image["fields"]:
            if "name" in field:
                field["default"] = event["payload"]["after"][field["field"]]
    return [lines[0] | {"payload": json.dumps(event)}]


def with_bad_values():
    """Required columns, and an array's element, hold what `ignore-parse-errors` must null."""
    damage = {"total": "?", "created_at": "?", "decs": ["?"]}
    lines = []
    for line in capture("postgres-schema"):
        event = json.loads(line["payload"] or "null")
        row = event and event["payload"].get("after")
        if row and row.keys() & damage:
            row |= {name: value for name, value in damage.items() if name in row}
            lines.append(line | {"payload": json.dumps(event)})
    return lines


def in_string_mode(total="19.90"):
    """An order as the connector writes it under `decimal.handling.mode=string`."""
    line = next(line for line in capture("postgres-schema") if line["topic"].endswith("orders"))
    event = json.loads(line["payload"])
    for image in event["schema"]["fields"][:2]:
        index = [field["field"] for field in image["fields"]].index("total")
        image["fields"][index] = {"type": "string", "field": "total", "default": "0.00"}
    event["payload"]["after"]["total"] = total
    return [line | {"payload": json.dumps(event)}]


DECLARED = f"defaults: {{{PLAIN}, decimal.handling.mode: string, columns: {{total: DECIMAL(9)}}}}"
SCENARIOS = {
    "declared decimal": (in_string_mode, DECLARED),
    "postgres, SQL text": ("postgres-schema", f"defaults: {{{PLAIN}, {SQL}}}"),
    "postgres, ISO text": ("postgres-schema", "defaults: {timestamp-format.standard: ISO-8601}"),
    "postgres, no nulls": ("postgres-schema", "defaults: {encode.ignore-null-fields: true}"),
    "mysql, SQL text": ("mysql-schema", f"defaults: {{{PLAIN}, {SQL}}}"),
    "mysql, exponents": ("mysql-schema", "defaults: {encode.decimal-as-plain-number: false}"),
    "defaults": (with_defaults, f"defaults: {{{PLAIN}, {SQL}}}"),
    "nulled fields": (with_bad_values, f"defaults: {{{PLAIN}, {SQL}, ignore-parse-errors: true}}"),
    "key-only deletes": (
        "postgres-schema-default-identity",
        f"tables: {{public.orders: {{{LARGE_ORDERS}}}}}",
    ),
    "hidden columns": ("postgres-schema", f"tables: {{public.orders: {{{HIDDEN}}}}}"),
    "all at once": (
        "postgres-schema-default-identity",
        f"tables: {{public.orders: {{{LARGE_ORDERS}, {HIDDEN}, {PLAIN}, {SQL}}}}}",
    ),
}


def rewritten(source, rules):
    lines = capture(source) if isinstance(source, str) else source()
    inputs = {line["payload"] for line in lines}
    values = [value.decode() for table in values_by_table(rules, lines).values() for value in table]
    return [value for value in values if value not in inputs]


@pytest.fixture(scope="module")
def read_by_connect():
    """For each scenario, pairs of a payload that we wrote and what Connect made of it."""
    outputs = {name: rewritten(*scenario) for name, scenario in SCENARIOS.items()}
    feed = "".join(
        f"{'NUMERIC' if 'decimal-as' in SCENARIOS[name][1] else 'BASE64'} {value}\n"
        for name, values in outputs.items()
        for value in values
    )
    libraries = jars(f"org.apache.kafka:connect-json:{KAFKA_VERSION}", SLF4J_SIMPLE)
    program = Path(__file__).with_name("ReadWithConverter.java")
    answers = iter(run(java([libraries], program), input=feed).split("\n"))
    return {
        name: [(decode(value)["payload"], decode(next(answers))) for value in values]
        for name, values in outputs.items()
    }


def comparable(row):
    # JsonConverter reads Debezium's own "NaN" and "Infinity" as 0, and we do not touch floats.
    return row and {
        name: value for name, value in row.items() if value is not None and name not in ("f4", "f8")
    }


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_connect_reads_the_values_that_we_wrote(read_by_connect, scenario):
    assert read_by_connect[scenario]
    for ours, theirs in read_by_connect[scenario]:
        assert "error" not in theirs
        for image in ("before", "after"):
            assert comparable(theirs[image]) == comparable(ours.get(image))


def test_a_key_only_delete_reaches_the_sink_with_nothing_of_its_row_but_the_key(read_by_connect):
    deletes = [event for _, event in read_by_connect["key-only deletes"] if event["op"] == "d"]
    rows = [comparable(event["before"]) for event in deletes]
    assert len({row.pop("id") for row in rows}) > 1
    assert all(row == rows[0] for row in rows)
    assert (rows[0]["user_id"], rows[0]["status"]) == (0, "NEW")


def test_an_infinite_decimal_is_not_written_under_a_schema_that_calls_it_base64():
    (line,) = in_string_mode("POSITIVE_INFINITY")
    sifted = sieve_for(DECLARED).sift(line["topic"], 0, [as_record(line)])
    assert "cannot be NaN or infinite" in sifted.halt.cause
