"""From a table's third event on, the envelope is read in the way that its rules will need."""

import random

import pytest

from tests.recorded import as_record, capture
from tests.sieve.driving import TOPIC, change, damaged, orders, record, sieve_for, sift

DEAD = {"dead-letter-topic": "dead"}
LEAD_IN = [{"id": 0, "qty": 0, "name": "a"}] * 3


def after_others(rules, event, rows=LEAD_IN):
    result = sift(rules, [*(change("c", None, row) for row in rows), event])
    assert result.halt is None
    return dict(result.outcomes[-1].fates)


def summary(sifted, index):
    if index == len(sifted.decisions):
        return sifted.halt
    decision = sifted.decisions[index]
    return (
        [(each.op, each.fates, each.key_only_deletes) for each in decision.outcomes],
        [(write.topic, write.record and write.record.encoded) for write in decision.writes],
    )


PICKING = {
    "odd": {"to": "odd", "where": "MOD(id, 2) = 1", "side-output": "side"},
    "worded": {"to": "worded", "where": "words <> '' AND id > 1", "ignore-changes": "id"},
    "masked": {"to": "masked", "where": "id > 0", "column.mask": {"words": "hash"}} | DEAD,
}
REBUILDING = {
    "whole": {"to": "whole", "skipped.operations": "u"},
    "bare": {"to": "bare", "schema-include": False, "encode.ignore-null-fields": True},
    "masked": {"to": "masked", "column.mask": {"words": "hash"}} | DEAD,
}


@pytest.mark.parametrize(("routes", "dropped"), [(PICKING, "where"), (REBUILDING, "skipped")])
@pytest.mark.parametrize("stream", ["postgres-plain", "postgres-schema", "mysql-schema"])
def test_an_event_gets_the_same_decision_alone_as_after_others(stream, routes, dropped):
    lines = [x for x in capture(stream) if x["topic"].endswith("all_types") and x["payload"]]
    samples = [as_record(line) for line in lines]
    sieve = sieve_for({"defaults": DEAD, "tables": {"*": {"routes": routes}}})
    other, lead_in, heartbeat = sieve.renewed(), [samples[0]] * 3, record({"ts_ms": 1})
    rng, fates = random.Random(7), set()
    for _ in range(400):
        event = rng.choice(samples)
        if rng.random() < 0.7:
            event = event.with_value(damaged(event.value, rng))
        other.sift(TOPIC, 0, [*lead_in, heartbeat])
        alone = other.sift(TOPIC, 0, [event])
        assert summary(sieve.sift(TOPIC, 0, [*lead_in, event]), 3) == summary(alone, 0)
        fates |= {fate for each in alone.decisions for _, fate in each.outcomes[0].fates}
    assert fates >= {"forwarded", dropped, "dead-letter"}


def test_a_column_that_cannot_be_decoded_fails_only_the_route_that_reads_it():
    routes = {"a": {"to": "a", "where": "qty > 5"}, "b": {"to": "b", "where": "name = 'x'"}}
    event = change("c", None, {"id": 1, "qty": 9, "name": "?"})
    event = event.with_value(event.value.replace(b"?", b"\xff"))
    assert after_others(orders(DEAD | {"routes": routes}), event) == {
        "a": "forwarded",
        "b": "dead-letter",
    }


def test_another_tables_predicate_finds_its_own_columns():
    rules = {"tables": {"orders": {"where": "qty > 5"}, "users": {"where": "name = 'x'"}}}
    event = change("c", None, {"id": 1, "qty": 0, "name": "x"}, table="users")
    assert after_others(rules, event) == {"default": "forwarded"}


@pytest.mark.parametrize("name", ["größe", 'say "when"', "a\\b", "a b", "__class__"])
def test_any_column_name_is_picked(name):
    rules, rows = orders({"where": f"`{name}` > 5"}), [{"id": 0, name: 0}] * 3
    assert after_others(rules, change("c", None, {"id": 1, name: 9}), rows) == {
        "default": "forwarded"
    }


def test_a_column_that_goes_missing_still_halts():
    events = [change("c", None, row) for row in [*LEAD_IN, {"id": 1}]]
    halt = sift(orders({"where": "qty > 5"}), events).halt
    assert halt.offset == 3 and "`qty`, which the row lacks" in halt.cause


@pytest.mark.parametrize(("before", "op"), [({}, "unknown"), ({"before": None}, "c")])
def test_cockroachs_operation_is_told_from_its_rows_all_the_same(before, op):
    events = [record({"after": {"qty": 9}} | before, [1]) for _ in range(4)]
    result = sift(orders({"where": "qty > 5"}), events)
    assert [outcome.op for outcome in result.outcomes] == [op] * 4


def test_a_field_that_no_rule_reads_stays_unread():
    event = change("u", {"id": 1, "qty": 8}, {"id": 1, "qty": 9})
    event = event.with_value(event.value.replace(b'"op"', b'"\xff":1,"op"'))
    rules = orders({"where": "qty > 5", "ignore-changes": "id"})
    assert after_others(rules, event) == after_others(rules, event, []) == {"default": "forwarded"}


@pytest.mark.parametrize("replaced", [b'"op":1', b'"source":5', b'"source":{"table":5}'])
@pytest.mark.parametrize("options", [{}, {"where": "qty > 5"}, {"column.exclude.list": "name"}])
def test_a_repeated_member_has_its_last_value(options, replaced):
    event = change("c", None, {"id": 1, "qty": 9, "name": "a"})
    event = event.with_value(b"{" + replaced + b"," + event.value[1:])
    rules = orders(DEAD | options)
    assert after_others(rules, event) == after_others(rules, event, []) == {"default": "forwarded"}
