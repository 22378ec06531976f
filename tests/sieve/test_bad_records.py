import random

import pytest

from cdc_sieve.events.limits import MAX_RECORD_BYTES
from cdc_sieve.events.record import encode_headers, record_of
from tests.recorded import as_record, capture
from tests.sieve.driving import (
    NOW_MS,
    TOPIC,
    canal,
    change,
    damaged,
    orders,
    parsed,
    record,
    sieve_for,
    sift,
    tombstone,
)
from tests.sieve.following import option_lines

ROW = {"id": 1, "price": "AQ==", "day": 3}
BAD_FIELD = ROW | {"day": "soon"}
DEAD = {"dead-letter-topic": "dead"}
LAX = {"ignore-parse-errors": True}
READABLE = {"columns": {"day": "DATE"}, "timestamp-format.standard": "SQL"}
OUTPUT = "filtered." + TOPIC


def around(bad):
    return [change("c", None, ROW), bad, change("c", None, ROW)]


@pytest.mark.parametrize(
    ("options", "unreadable", "bad_field"),
    [
        ({}, None, None),
        (DEAD, "dead-letter", "dead-letter"),
        (LAX, "skip", "forwarded"),
        (LAX | DEAD, "dead-letter", "forwarded"),
    ],
)
def test_halt_skip_null_or_dead_letter(options, unreadable, bad_field):
    for bad, fate in [(record(b"{oops"), unreadable), (change("c", None, BAD_FIELD), bad_field)]:
        result = sift(orders(READABLE | options), around(bad))
        if fate is None:
            assert (result.fates, result.halt.offset) == (["forwarded"], 1)
        else:
            assert result.fates == ["forwarded", fate, "forwarded"]
            assert [notice.offset for notice in result.notices] == [1]
        if fate == "forwarded":
            assert (result.values[1]["after"]["day"], result.outcomes[1].fields_nulled) == (None, 1)


def test_a_field_that_no_option_needs_is_not_decoded():
    result = sift(orders({"columns": {"day": "DATE"}}), [change("c", None, BAD_FIELD)])
    assert result.values[0]["after"] == BAD_FIELD


@pytest.mark.parametrize(
    ("options", "key"), [({}, {"day": "soon"}), ({"where": "id = 1 OR day IS NULL"}, {"id": 1})]
)
def test_a_key_column_or_one_that_where_reads_is_never_nulled(options, key):
    bad = record(parsed(change("c", None, BAD_FIELD).value), key)
    assert "never nulled" in sift(orders(READABLE | LAX | options), [bad]).halt.cause


def test_a_dead_letter_is_the_original_with_connects_headers():
    bad = record(b"{oops", {"id": 1}, {"trace": "7"})
    (letter,) = sift(orders(DEAD), around(bad)).on("dead")
    assert (letter.record.key, letter.record.value) == (bad.key, b"{oops")
    assert (
        letter.headers.items()
        >= {
            "trace": b"7",
            "__connect.errors.topic": TOPIC.encode(),
            "__connect.errors.partition": b"0",
            "__connect.errors.offset": b"1",
            "__connect.errors.stage": b"VALUE_CONVERTER",
            "sieve.route": b"default",
        }.items()
    )


def test_good_routes_write_beside_a_failed_one_but_not_beside_a_halt():
    routes = {"good": {"to": "good"}, "bad": {"to": "bad", "where": "id / 0 = 1"}}
    records = [change("d", ROW, connector="mysql"), tombstone(1)]
    assert sift(orders({"routes": routes}), records).written == []
    result = sift(orders(DEAD | {"routes": routes}), records)
    assert [written.topic for written in result.written] == ["good", "dead"] * 2
    assert result.written[1].headers["sieve.route"] == b"bad"


def test_a_write_that_its_output_refuses_is_a_record_error():
    records, refused = around(change("c", None, ROW)), {(1, OUTPUT): "too large"}
    assert sift(orders(LAX), records, refused=refused).halt[:2] == (1, "too large")
    assert sift(orders(DEAD), records, refused=refused).fates[1] == "dead-letter"
    halt = sift(orders(DEAD), records, refused=refused | {(1, "dead"): "too large"}).halt
    assert "dead letter cannot be written" in halt.cause


@pytest.mark.parametrize(
    ("format", "bad", "options", "cause"),
    [
        ("debezium-json", record(b"\0\0\0\0\7\2avro"), {}, "Avro or Protobuf"),
        ("debezium-json", record(ROW), {}, "`format: json`"),
        ("debezium-json", record(ROW | {"op": "d"}), {}, "`format: json`"),
        ("debezium-json", record(ROW | {"source": "web"}), {}, "`format: json`"),
        ("debezium-json", canal("INSERT", [ROW]), {}, "`format: canal-json`"),
        ("canal-json", change("c", None, ROW), {}, "`format: debezium-json`"),
        ("canal-json", record(ROW | {"type": "big"}), {}, "`format: json`"),
        ("json", change("d", ROW), {}, "`format: debezium-json`"),
        ("json", canal("INSERT", [ROW]), {}, "`format: canal-json`"),
        ("json", record(ROW), {"skipped.operations": "u"}, "add.fields=op"),
        ("canal-json", canal("DELETE", [ROW]), {"output.format": "json"}, "has no key"),
    ],
)
def test_a_fault_of_the_rules_always_halts(format, bad, options, cause):
    assert cause in sift(orders(options | LAX | DEAD, format), [bad]).said


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (b"", "not valid JSON"),
        (b"[]", "wrong shape"),
        (b"{}", "`op` is missing"),
        (change("x", None, ROW).value, "`op` is missing or is none of"),
        (change("c").value, "has no `after`"),
        (change("c", None, ROW).value + b" {}", "trailing characters"),
        (b'{"op":"c","after":' + b"[" * 1_000_000, "nested too deeply"),
        (b" " * (MAX_RECORD_BYTES + 1), "over the limit of 32 MiB"),
    ],
    ids=lambda argument: argument if isinstance(argument, str) else "",
)
def test_an_unreadable_record_names_its_cause(value, cause):
    assert cause in sift(orders({}), [record(value)]).halt.cause


def test_large_and_deep_records_within_the_limits_pass():
    deep = parsed("[" * 500 + "]" * 500)
    row = {"id": 1, "blob": "x" * (16 << 20), "deep": deep, "secret": 1}
    result = sift(
        orders({"where": "id = 1", "column.exclude.list": "secret"}), [change("c", None, row)]
    )
    assert result.values[0]["after"].keys() == {"id", "blob", "deep"}


def test_a_broken_record_fails_even_where_its_guessed_table_is_skipped():
    rules = {"tables": {"orders": {}, "*": {"skipped.operations": "all"}}}
    assert sift(rules, [record(b"{oops")], "shop.everything").halt is not None


STRESSED_ROUTES = {
    "plain": {"to": "plain"},
    "rows": {"to": "rows", "output.format": "json", "skipped.operations": "d"},
    "filtered": {"to": "kept", "where": "id > 1", "side-output": "side"},
    "typed": {
        "to": "typed",
        "timestamp-format.standard": "ISO-8601",
        "encode.ignore-null-fields": True,
    },
    "hidden": {"to": "hidden", "column.mask": {"words": "hash"}, "ignore-changes": []} | DEAD,
}


def canal_sample():
    row = {"id": "2", "words": "a", "at": "2026-01-02 03:04:05", "price": "1.50"}
    types = {"id": "int", "words": "text", "at": "datetime", "price": "decimal(5,2)"}
    return [canal("UPDATE", [row, row], [{"id": "1"}, {"words": None}], mysqlType=types)]


@pytest.mark.parametrize(
    ("stream", "format"),
    [
        ("postgres-schema", "debezium-json"),
        ("mysql-schema", "debezium-json"),
        ("postgres-plain", "debezium-json"),
        ("postgres-flat", "json"),
        (None, "canal-json"),
    ],
)
def test_damaged_events_never_crash_or_vanish_uncounted(stream, format):
    lines = capture(stream) if stream else []
    samples = [as_record(x) for x in lines if x["topic"].endswith("all_types") and x["payload"]]
    rules = {
        "defaults": LAX | DEAD | {"format": format},
        "tables": {"*": {"routes": STRESSED_ROUTES}},
    }
    sieve, rng, decided = sieve_for(rules), random.Random(4), 0
    for _ in range(400):
        sample = rng.choice(samples or canal_sample())
        broken = sample.with_value(damaged(sample.value, rng))
        if broken.key and rng.random() < 0.1:
            broken = record_of(damaged(broken.key, rng), broken.value, broken.headers)
        sifted = sieve.sift(TOPIC, 0, [broken])
        assert len(sifted.decisions) + (sifted.halt is not None) == 1
        for decision in sifted.decisions:
            decided += 1
            written = {write.topic for write in decision.writes}
            for outcome in decision.outcomes:
                assert len(outcome.fates) == len(STRESSED_ROUTES)
                for route, fate in outcome.fates:
                    needs = {"forwarded": STRESSED_ROUTES[route]["to"], "dead-letter": "dead"}
                    assert needs.get(fate) in {None, *written}
    assert decided > 300


@pytest.mark.parametrize(
    ("options", "event"),
    [
        (DEAD, record(b"{")),
        ({"skipped.operations": "c", "side-output": "side"}, change("c", None, ROW)),
    ],
)
def test_a_logged_record_carries_the_time_of_writing(options, event):
    (written,) = sift(orders(options), [event]).written
    assert (written.record.timestamp_ms, written.headers["sieve.timestamp"]) == (NOW_MS, b"1000")


def test_headers_that_overrun_their_record_halt_its_partition():
    whole = encode_headers([(b"__debezium.context.connectorName", b"postgresql")])
    result = sift(orders(DEAD), [record_of(None, b"{", b"\x04" + whole[1:])])
    assert result.written == [] and "headers run past" in result.halt.cause


@pytest.mark.parametrize(
    "options",
    [
        {"where": "CARDINALITY(tags) > 0"},
        {"columns": {"tags": "ARRAY<DECIMAL(10,2)>"}, "encode.decimal-as-plain-number": True},
    ],
)
def test_a_column_with_too_many_values_to_decode_is_a_bad_record(options):
    events = [change("c", None, {"id": 1, "tags": [1] * count}) for count in (1, 1, 1, 250_002)]
    result = sift(orders(options), events)
    assert result.halt.offset == 3 and "over 250,000 values" in result.halt.cause
    assert sift(orders(options | option_lines(result.halt)), events).fates[3] == "dead-letter"


@pytest.mark.parametrize("hiding", [{}, {"column.exclude.list": "qty"}])
def test_following_the_advice_on_a_bad_record_keeps_it_whole(hiding):
    event = record(b'{"after":{"qty":')
    halt = sift(orders(hiding), [event]).halt
    assert "ignore-parse-errors" not in halt.fix and "restrict that topic" in halt.fix
    (letter,) = sift(orders(hiding | option_lines(halt)), [event]).written
    assert (letter.topic, letter.record.value) == ("sieve.dead-letters", event.value)


@pytest.mark.parametrize(
    ("event", "format"),
    [
        (change("d", ROW), "json"),
        (canal("DELETE", [ROW]), "debezium-json"),
        (record(ROW), "canal-json"),
    ],
)
def test_following_the_advice_on_a_wrong_format_passes_the_record(event, format):
    advised = option_lines(sift(orders({}, format), [event]).halt)["format"]
    assert sift(orders({}, advised), [event]).written[0].record is event
