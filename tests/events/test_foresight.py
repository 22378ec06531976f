"""After a long run of one table, its envelopes are read by a decoder made for that table."""

import random

import pytest

from cdc_sieve.events.debezium import DebeziumReader
from cdc_sieve.events.errors import RecordError, RulesMismatchError
from cdc_sieve.events.foresight import LONG_RUN, Foresight
from cdc_sieve.events.picking import picker_of
from tests.recorded import as_record, capture
from tests.sieve.driving import change, damaged, record, sift, tombstone

ROW = {"id": 1, "qty": 9}


def settled_on(sample, reader, picker=None):
    foresight = Foresight()
    event = reader.read(sample, foresight)
    for _ in range(LONG_RUN):
        foresight.learn(event, picker)
        foresight.learn(reader.read(tombstone(1), foresight), picker)
    return foresight


def reading(reader, sample, foresight):
    try:
        event = reader.read(sample, foresight)
    except (RecordError, RulesMismatchError) as error:
        return str(error)
    changes = [event.change(index) for index in range(event.rows)]
    rows = [row and bytes(row.text()) for each in changes for row in (each.old, each.new)]
    return event.op, event.origin.table, event.origin.producer, rows


@pytest.mark.parametrize("picker", [None, picker_of(("id", "words"))])
@pytest.mark.parametrize("stream", ["postgres-plain", "postgres-schema", "mysql-plain"])
def test_any_record_is_read_as_it_is_with_no_guess(stream, picker):
    lines = [line for line in capture(stream) if line["payload"]]
    own = [as_record(line) for line in lines if line["topic"].endswith("all_types")]
    reader, rng = DebeziumReader(), random.Random(3)
    foresight = settled_on(own[0], reader, picker)
    assert foresight.origin.table.table == "all_types"
    assert foresight.decode(reader.read(own[0], Foresight()).payload).op in "cr"
    broken = [each.with_value(damaged(each.value, rng)) for each in rng.choices(own, k=1000)]
    for sample in [*map(as_record, lines), *broken]:
        assert reading(reader, sample, foresight) == reading(reader, sample, Foresight())


@pytest.mark.parametrize(
    "other",
    [
        {"table": "order"},
        {"table": "Orders"},
        {"schema": "sales"},
        {"schema": None},
        {"db": "shop2"},
        {"connector": "oracle"},
        {"collection": "orders"},
    ],
)
def test_a_source_that_differs_in_any_name_is_told_apart(other):
    reader, sample = DebeziumReader(), change("d", ROW, **other)
    foresight = settled_on(change("c", None, ROW), reader)
    assert reader.read(change("d", ROW), foresight).origin is foresight.origin
    assert reader.read(sample, foresight).origin is not foresight.origin


def test_tables_that_only_their_rare_fields_name_are_never_settled_on():
    source = {"connector": "cassandra", "keyspace": "shop", "table": "orders"}
    sample = record({"after": ROW, "source": source, "op": "i"})
    assert settled_on(sample, DebeziumReader()).origin is None


def test_another_tables_delete_gets_its_own_rules_after_a_long_run():
    rules = {"tables": {"orders": {"skipped.operations": "d"}, "users": {"where": "qty > 5"}}}
    run = [change("d", ROW)] * (LONG_RUN + 1)
    result = sift(rules, [*run, change("d", ROW, table="users"), change("d", ROW)])
    assert [value["source"]["table"] for value in result.values] == ["users"]


@pytest.mark.parametrize("field", ["table_name", "schema_name"])
def test_tables_of_one_database_that_differ_in_a_rare_field_are_told_apart(field):
    reader = DebeziumReader()
    names = {"db": "shop"} | ({} if field == "table_name" else {"table": "orders"})
    samples = [record({"after": ROW, "source": names | {field: name}, "op": "c"}) for name in "ab"]
    foresight = settled_on(samples[0], reader)
    first, second = (reader.read(sample, foresight).origin.table for sample in samples)
    assert first != second
