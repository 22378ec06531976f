"""Hidden values below the top of a row, and in the copies that transforms make of it."""

import json
import random

import pytest

from tests.sieve.driving import (
    TOPIC,
    change,
    damaged,
    orders,
    parsed,
    record,
    sieve_for,
    sift,
    tombstone,
)
from tests.sieve.following import everything_in, option_lines

STARS = "********"
HOME = {"city": "Oslo", "pin": 1234, "kin": [{"name": "Bo", "pin": 99}]}


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({"column.mask": {"`home.pin`": "stars"}}, HOME | {"pin": STARS}),
        ({"column.exclude.list": ["`HOME.kin.pin`"]}, HOME | {"kin": [{"name": "Bo"}]}),
        ({"column.exclude.list": ["`home.kin.3.pin`"]}, HOME | {"kin": [{"name": "Bo"}]}),
        ({"column.include.list": ["id", "`home.kin.name`"]}, {"kin": [{"name": "Bo"}]}),
    ],
)
def test_a_path_reaches_into_structs_arrays_and_json_text(options, shown, as_text):
    row = {"id": 1, "home": json.dumps(HOME) if as_text else HOME}
    (value,) = sift(orders(options), [change("u", row, row)]).values
    for image in value["before"], value["after"]:
        assert (json.loads(image["home"]) if as_text else image["home"]) == shown


def test_include_lists_of_two_layers_leave_the_narrower_path():
    rules = orders({"column.include.list": ["id", "`home.city`"]})
    rules["defaults"] = {"column.include.list": "id, home"}
    (value,) = sift(rules, [change("c", None, {"id": 1, "home": HOME})]).values
    assert value["after"]["home"] == {"city": "Oslo"}


def test_a_path_reaches_a_flattened_document():
    row = {"_id": 1, "home_pin": 1, "home_city": "Oslo", "kin__0_pin": 2}
    rules = orders({"column.exclude.list": ["`home.pin`", "`kin.pin`"]}, "json")
    assert sift(rules, [record(row)]).values == [{"_id": 1, "home_city": "Oslo"}]


@pytest.mark.parametrize(
    "home", ['{"pin": 12', [[[]] * 130_000], json.loads("[" * 80 + "]" * 80)], ids=range(3)
)
def test_a_value_that_a_path_cannot_be_followed_in_is_a_bad_record(home):
    rules = orders({"column.mask": {"`home.pin`": "stars"}, "dead-letter-topic": "dead"})
    assert sift(rules, [change("c", None, {"id": 1, "home": home})]).fates == ["dead-letter"]


def with_schema(field, value):
    fields = [{"field": "id", "type": "int32"}, {"field": "home", "optional": True} | field]
    schema = {"type": "struct", "fields": fields}
    return record({"schema": schema, "payload": {"id": 1, "home": value}})


DAY = {"type": "int32", "name": "io.debezium.time.Date", "default": 4242}
STRUCT = {"type": "struct", "fields": [DAY | {"field": "born"}, DAY | {"field": "moved"}]}


def test_the_schema_of_a_struct_fits_its_hidden_and_rewritten_fields():
    options = {"column.mask": {"`home.born`": "stars"}, "timestamp-format.standard": "SQL"}
    event = with_schema(STRUCT, {"born": 1, "moved": 2})
    (written,) = sift(orders(options, "json"), [event]).written
    assert written.value["home"] == {"born": STARS, "moved": "1970-01-03"}
    born, moved = parsed(written.record.value)["schema"]["fields"][1]["fields"]
    assert (born, moved["type"]) == (
        {"type": "string", "optional": True, "field": "born"},
        "string",
    )


def test_a_path_that_its_struct_lacks_halts_until_it_is_corrected():
    options, events = {"column.mask": {"`home.bron`": "stars"}}, [with_schema(STRUCT, {"born": 77})]
    lines = option_lines(sift(orders(options, "json"), events).halt)
    assert sift(orders(options | lines, "json"), events).values[0]["home"] == {"born": STARS}


def test_a_mask_that_a_maps_schema_cannot_hold_halts():
    numbers = {"type": "map", "keys": {"type": "string"}, "values": {"type": "int32"}}
    options, events = {"column.mask": {"`home.pin`": "stars"}}, [with_schema(numbers, {"pin": 77})]
    lines = option_lines(sift(orders(options, "json"), events).halt)
    assert sift(orders(options | lines, "json"), events).values[0]["home"] == {"pin": STARS}


def test_a_placeholder_under_a_mask_fits_the_schema_that_is_written():
    unavailable = "__debezium_unavailable_value"
    event = with_schema({"type": "array", "items": {"type": "string"}}, [unavailable])
    (value,) = sift(orders({"column.mask": {"home": "hash"}}, "json"), [event]).values
    assert value["home"] == unavailable


def test_an_include_list_keeps_metadata_but_no_copy():
    metadata = {"__op": "u", "__lsn": 3, "__changed_at": 1780300800410}
    row = {"id": 1, "qty": 3, "pin": "secret"}
    event = record(row | metadata | {"__was": row, "__p": "secret"}, {"id": 1}, {"__at": "noon"})
    (written,) = sift(orders({"column.include.list": "id"}, "json"), [event]).written
    assert written.value == {"id": 1, "__was": None, "__p": None} | metadata
    assert written.headers == {"__at": b"noon"}


def test_a_struct_that_only_shares_a_name_with_a_hidden_column_is_no_copy():
    row = {"id": 1, "name": "secret", "qty": 3, "maker": {"id": 2, "name": "Acme"}}
    (value,) = sift(orders({"column.mask": {"name": "stars"}}, "json"), [record(row)]).values
    assert value == row | {"name": STARS}


@pytest.mark.parametrize(("tenant", "is_kept"), [(1, True), (2, False)])
def test_a_copy_of_the_old_row_passes_only_if_that_matches_too(tenant, is_kept):
    old = {"id": 1, "tenant": tenant, "note": "old"}
    row = {"id": 1, "tenant": 1, "note": "new", "__op": "u", "__before": old}
    event = record(row, {"id": 1}, {"__before": json.dumps(old)})
    result = sift(orders({"where": "tenant = 1"}, "json"), [event])
    assert result.fates == ["forwarded"]
    assert (result.written[0].record is event) is is_kept is ("old" in everything_in(result))


def test_a_lone_tombstone_loses_its_copy_of_a_row_that_was_never_judged():
    event = tombstone(1, {"__before": '{"id":1,"tenant":2}', "__op": "d"})
    (written,) = sift(orders({"where": "tenant = 1"}, "json"), [event]).written
    assert written.headers == {"__op": b"d"}


def test_a_damaged_nested_schema_never_crashes():
    options = {"column.mask": {"`home.born`": "stars"}, "timestamp-format.standard": "SQL"}
    sieve, rng = (
        sieve_for(orders(options | {"dead-letter-topic": "dead"}, "json")),
        random.Random(3),
    )
    shapes = [STRUCT, STRUCT | {"name": "io.debezium.data.VariableScaleDecimal"}]
    fates = set()
    for _ in range(1500):
        event = with_schema(rng.choice(shapes), {"born": 1})
        sifted = sieve.sift(TOPIC, 0, [event.with_value(damaged(event.value, rng))])
        fates |= {one.outcomes[0].fates[0][1] for one in sifted.decisions}
    assert fates == {"forwarded", "dead-letter"}


def test_a_delete_of_the_old_row_loses_only_the_headers_that_tell_of_the_new():
    old, new = ({"id": 1, "tenant": n, "user": 4897, "note": f"note {n}"} for n in (1, 2))
    event = change("u", old, new, "mysql", headers={"trace": "4897", "text": "note 2"})
    delete, _ = sift(orders({"where": "tenant = 1"}), [event]).written
    assert delete.headers == {"trace": b"4897"}
