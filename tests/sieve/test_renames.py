"""Columns that the rules name and the rows lack, from the start or from some point on."""

import json

import pytest

from cdc_sieve.sieve.carry import MAX_NOTE_CHARACTERS, carry_from_notes
from tests.sieve.driving import TOPIC, canal, change, orders, record, sieve_for, sift
from tests.sieve.following import everything_in, option_lines

OLD = {"id": 1, "email": "secret", "qty": 3}
RENAMED = {"id": 2, "contact": "secret", "qty": 3}
DROPPED = {"id": 3, "qty": 3}
MASK = {"column.mask": {"email": "hash"}}
OPTIONAL = {"column.optional.list": ["email"]}


def creates(*rows):
    return [change("c", None, row) for row in rows]


def in_layer(layer, options):
    return {
        "defaults": {"defaults": options},
        "topic": {"topics": {TOPIC: options}},
        "pattern": {"tables": {"ord*": options}},
        "entry": {"tables": {"orders": options}},
        "route": {"tables": {"orders": {"routes": {"only": options}}}},
    }[layer]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("layer", ["defaults", "topic", "pattern", "entry", "route"])
@pytest.mark.parametrize(
    "options",
    [MASK, MASK | OPTIONAL, {"column.exclude.list": ["email"], "columns": {"email": "STRING"}}],
)
def test_a_renamed_column_halts_until_it_is_hidden_too(options, layer, restarts):
    options = {name: of for name, of in options.items() if (name, layer) != ("columns", "route")}
    events = creates(OLD, RENAMED, OLD)
    halted = sift(in_layer(layer, options), events, cuts=[1], restarts=restarts)
    assert halted.halt.offset == 1 and "rename" in halted.halt.cause

    lines = option_lines(halted.halt)
    reviewed = {"column.reviewed.list": lines.pop("column.reviewed.list")}
    followed = sift(in_layer(layer, options | lines), events, cuts=[1, 2], restarts=restarts)
    assert (followed.halt, len(followed.written)) == (None, 3)
    assert "secret" not in everything_in(halted) + everything_in(followed)

    passing = options | reviewed | option_lines(halted.halt, "column.optional.list")
    assert sift(in_layer(layer, passing), events).values[1]["after"] == RENAMED


@pytest.mark.parametrize(
    ("events", "options"),
    [
        (creates(OLD, DROPPED, RENAMED), {}),
        ([*creates(OLD), change("d", RENAMED)], {}),
        ([*creates(OLD), change("d", {"id": 1}), *creates(RENAMED)], {}),
        (creates(OLD | {"qty": 0}, RENAMED), {"where": "qty > 0"}),
        (creates(DROPPED, OLD | {"qty": 0}, RENAMED), {"where": "qty > 0"}),
        (creates(OLD, RENAMED), {"skipped.operations": "c", "side-output": "side"}),
        (
            [canal("INSERT", [OLD]), canal("UPDATE", [RENAMED], [{"qty": 1}])],
            {"format": "canal-json"},
        ),
        ([record(row | {"__op": "c"}) for row in (OLD, RENAMED)], {"format": "json"}),
        ([record(OLD), record({"id": 1, "work_email": "secret"})], {"format": "json"}),
    ],
)
def test_a_rename_is_noticed_wherever_it_first_shows(events, options):
    result = sift({"defaults": MASK | options}, events)
    assert result.halt.offset == len(events) - 1
    assert "secret" not in everything_in(result)


def document(fields):
    source = {"connector": "mongodb", "db": "shop", "collection": "orders"}
    return record({"after": json.dumps(fields), "source": source, "op": "c"}, {"id": "1"})


@pytest.mark.parametrize(
    ("events", "options"),
    [
        (creates(OLD, DROPPED, OLD), MASK),
        (creates(OLD, OLD | {"added": 1}), MASK),
        (creates(OLD, {"id": 1, "email": "", "amount": 3}), MASK),
        (creates(OLD, RENAMED), {"column.include.list": "id,qty"}),
        ([document(OLD), document(RENAMED)], MASK),
        (
            [record({"_id": 1, "__op": "c"} | row) for row in (OLD, RENAMED)],
            MASK | {"format": "json"},
        ),
        ([record(OLD), record({"id": 1, "colour": "red"})], MASK | {"format": "json"}),
    ],
)
def test_other_changes_of_columns_are_no_rename(events, options):
    result = sift({"defaults": options}, events)
    assert (result.halt, len(result.written)) == (None, len(events))


def test_a_partition_that_has_had_no_row_goes_by_the_others():
    sieve = sieve_for({"defaults": MASK})
    note = sieve.sift(TOPIC, 0, creates(OLD)).carry.columns_note
    assert sieve.sift(TOPIC, 1, creates(RENAMED)).halt
    assert sieve.renewed().sift(TOPIC, 1, creates(RENAMED), carry_from_notes("", [note])).halt


def test_a_note_opens_as_it_was_first_written():
    assert (
        sieve_for({"defaults": MASK})
        .sift(
            TOPIC, 0, creates(RENAMED), carry_from_notes("kZORzueSfHSSzr85Z1DOyPiuH5HOxr1M8g==", [])
        )
        .halt
    )


@pytest.mark.parametrize("note", ["", "x", "AAAA", "kZMAAAA=", "kZOR_5CRAQ==", "é"])
def test_another_programs_note_is_no_note(note):
    assert carry_from_notes(note, [note]) is None


def test_a_note_too_small_for_a_wide_table_still_tells_of_a_rename():
    wide = {f"c{number}": 0 for number in range(1600)}
    sieve = sieve_for({"defaults": MASK})
    note = sieve.sift(TOPIC, 0, creates(OLD | wide)).carry.columns_note
    assert len(note) <= MAX_NOTE_CHARACTERS
    for row, halts in (OLD, False), (RENAMED, True):
        sifted = sieve.renewed().sift(TOPIC, 0, creates(row | wide), carry_from_notes(note, []))
        assert bool(sifted.halt) is halts


def test_more_tables_than_a_note_can_list_are_reported():
    events = [change("c", None, OLD, table=f"t{number}") for number in range(600)]
    sifted = sieve_for({"defaults": MASK}).sift("all", 0, events)
    assert 0 < len(sifted.carry.columns_note) <= MAX_NOTE_CHARACTERS
    assert [notice.event for notice in sifted.notices] == ["too_many_tables"]


def test_an_optional_column_that_where_reads_is_watched_too():
    options = {"where": "email IS NOT NULL"} | OPTIONAL
    halted = sift(orders(options), creates(OLD, RENAMED))
    assert "name both columns in `where`" in halted.halt.fix
    options |= option_lines(halted.halt, "column.optional.list")
    options["where"] = "COALESCE(email, contact) IS NOT NULL"
    assert sift(orders(options), creates(OLD, RENAMED)).fates == ["forwarded"] * 2


NAMING = [{"where": "zone IS NULL"}, {"ignore-changes": "zone"}, {"column.mask": {"zone": None}}]


@pytest.mark.parametrize("declared", [{}, {"columns": {"zone": "STRING"}}])
@pytest.mark.parametrize("options", NAMING)
def test_a_column_that_a_table_lacks_halts_until_it_is_optional(options, declared):
    halt = sift(orders(options | declared), creates(OLD)).halt
    assert "`zone`" in halt.cause and "`columns`" not in halt.fix
    assert sift(orders(options | option_lines(halt)), creates(OLD)).fates == ["forwarded"]


@pytest.mark.parametrize("options", NAMING)
@pytest.mark.parametrize(
    ("event", "format"),
    [
        (document(OLD), "debezium-json"),
        (change("c", None, OLD, connector="new"), "debezium-json"),
        (record(OLD), "json"),
        (record(OLD | {"_id": 1, "__op": "c"}), "json"),
    ],
)
def test_a_field_that_a_document_or_unknown_json_lacks_is_null(event, format, options):
    assert sift(orders(options, format), [event]).fates == ["forwarded"]


@pytest.mark.parametrize(
    "options", [{"column.mask": {"emial": "hash"}}, {"column.exclude.list": "mail"}]
)
def test_following_the_halt_for_a_misspelt_name_hides_the_column(options):
    lines = option_lines(sift(orders(options), creates(OLD)).halt)
    result = sift(orders(options | lines), creates(OLD))
    assert result.fates == ["forwarded"] and "secret" not in everything_in(result)


def test_a_null_that_was_left_out_of_a_row_with_a_schema_is_null():
    fields = [{"field": name, "type": "int32", "optional": True} for name in ("id", "zone")]
    event = record({"schema": {"type": "struct", "fields": fields}, "payload": {"id": 1}})
    for options in NAMING:
        assert sift(orders(options, "json"), [event]).fates == ["forwarded"]


def test_ignore_changes_says_once_that_it_lacks_old_rows():
    result = sift(orders({"ignore-changes": "qty"}), [change("u", None, OLD)] * 2)
    assert result.fates == ["forwarded"] * 2
    assert ["REPLICA IDENTITY FULL" in notice.text for notice in result.notices] == [True]
    (warning,) = sieve_for(orders({"ignore-changes": "qty"})).rules.warnings
    assert "no effect on an update with no old row" in warning.message
