"""What each producer leaves out, makes up or spells its own way. The events are model-written."""

import pytest

from tests.sieve.driving import (
    TOPIC,
    canal,
    change,
    orders,
    parsed,
    record,
    sieve_for,
    sift,
    tombstone,
)
from tests.sieve.following import everything_in, option_lines

P = "__debezium_unavailable_value"
FULL = {"before-image": "full"}


def cell(value):
    return {"value": value, "set": True}


def cells(op, before, after, connector="yugabytedb"):
    def spelt(row):
        return row and {name: None if of is ... else cell(of) for name, of in row.items()}

    value = parsed(change(op, spelt(before), spelt(after), connector).value)
    return record(value, {"id": 1})


@pytest.mark.parametrize(
    "old",
    [
        {"id": 1, "tenant": 0, "name": "", "note": None},
        {"id": 1, "tenant": 7, "name": "", "total": "AA=="},
        {"id": 1, "tenant": 7, "state": "NEW", "at": "1970-01-01T00:00:00.000000Z"},
        {"id": 1, "tenant": 0, "state": "NEW", "kind": "web"},
        {"id": 1, "tenant": 7, "total": "0.00", "bare": {"scale": 0, "value": "AA=="}},
        {"id": 1, "tenant": 7, "note": None},
        {"id": 1, "tenant": None},
        {"id": 1},
    ],
)
def test_a_delete_that_looks_like_filler_is_never_dropped(old):
    result = sift(orders({"where": "tenant = 1"} | FULL), [change("d", old), tombstone(1)])
    assert result.ops == ["d", None]
    assert result.values[0]["before"] == dict.fromkeys(old) | {"id": 1}


@pytest.mark.parametrize(
    ("old", "connector"),
    [
        ({"id": 1, "tenant": 7, "name": "Ann", "note": None}, "postgresql"),
        ({"id": 1, "tenant": 7, "name": "", "note": None}, "mysql"),
        ({"id": 1, "tenant": 0}, "mysql"),
    ],
)
def test_a_delete_of_a_real_row_outside_the_filter_is_dropped(old, connector):
    result = sift(orders({"where": "tenant = 1"} | FULL), [change("d", old, None, connector)])
    assert result.fates == ["where"]


@pytest.mark.parametrize(
    ("key", "before"),
    [
        (b"7", {"id": 7, "qty": None}),
        (b"[7]", {"id": 7, "qty": None}),
        (b"Struct{id=7}", {"id": 7, "qty": None}),
        (b'{"payload":{"id":7}}', {"id": 7, "qty": None}),
        (b'{"order":7}', {"id": 7, "qty": None}),
        (b"order-7", None),
        (b"\0\0\0\0\1\x0e", None),
    ],
)
def test_a_key_only_delete_has_its_key_or_is_a_tombstone_alone(key, before):
    event = record(change("u", None, {"id": 7, "qty": 1}).value, key)
    *deletes, last = sift(orders({"where": "qty > 5"}), [event]).values
    assert ([delete["before"] for delete in deletes], last) == ([before] if before else [], None)


@pytest.mark.parametrize(
    ("key", "halts"), [(b'["a"]', True), (b'{"k":"a"}', True), (b"[1]", False), (b"b", False)]
)
def test_a_key_that_names_no_column_halts_if_only_a_hidden_one_has_its_value(key, halts):
    row = {"id": 1, "pin": 1, "email": "a"}
    rules = orders({"column.exclude.list": "pin,email"})
    assert bool(sift(rules, [record(change("c", None, row).value, key)]).halt) is halts


def test_canals_primary_key_counts_as_a_key():
    update = canal("UPDATE", [{"id": "1", "zone": "b"}], [{}])
    (value,) = sift(orders({"where": "zone = 'a'"}, "canal-json"), [update]).values
    assert (value["type"], value["data"]) == ("DELETE", [{"id": "1", "zone": None}])


def test_a_partial_canal_update_halts_and_names_the_setting():
    update = canal("UPDATE", [{"id": "1", "qty": "2"}], [{"qty": "1"}])
    assert "binlog_row_image" in sift(orders({"where": "zone = 'a'"}, "canal-json"), [update]).said


@pytest.mark.parametrize(
    "event",
    [
        change("u", {"id": 1, "at": 1, "doc": P}, {"id": 1, "at": 2, "doc": P}, "oracle"),
        change("u", {"id": 1, "at": 1, "doc": [P]}, {"id": 1, "at": 2, "doc": [P]}),
        change("u", {"id": 1, "at": 1, "doc": None}, {"id": 1, "at": 2, "doc": None}, "spanner"),
        cells("u", {"id": 1, "at": 1, "doc": ...}, {"id": 1, "at": 2, "doc": ...}),
    ],
)
def test_a_value_that_was_not_sent_does_not_make_an_update_empty(event):
    assert sift(orders({"ignore-changes": "at"}), [event]).fates == ["forwarded"]
    assert sift(orders({"ignore-changes": "at,doc"}), [event]).fates == ["unchanged"]


@pytest.mark.parametrize(
    "value",
    [
        P,
        "__cflt_unavailable_value",
        [P],
        {P: P},
        f'{{"{P}":"{P}"}}',
        list(P.encode()),
        ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"],
        "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==",
    ],
)
def test_each_form_of_the_placeholder_passes_a_mask_and_decides_no_filter(value):
    event = change("u", None, {"id": 1, "doc": value})
    assert (
        sift(orders({"column.mask": {"doc": "hash"}}), [event]).values[0]["after"]["doc"] == value
    )
    result = sift(orders({"where": "doc IS NULL"}), [event])
    assert result.written == [] and "REPLICA IDENTITY FULL" in result.halt.fix


def test_a_placeholder_may_be_given_in_hex():
    rules = orders({"column.mask": {"doc": "stars"}, "unavailable.value.placeholder": "hex:3f3f"})
    events = [change("u", None, {"id": 1, "doc": doc}) for doc in (["??"], "Pz8=", "?")]
    assert [value["after"]["doc"] for value in sift(rules, events).values] == [
        ["??"],
        "Pz8=",
        "*" * 8,
    ]


@pytest.mark.parametrize("connector", ["yugabytedb", "scylla", "cassandra"])
def test_cells_are_judged_by_their_values_and_never_by_what_was_not_sent(connector):
    rules = orders({"where": "zone = 'a'"})
    inserts = [cells("c", None, {"id": 1, "zone": zone}, connector) for zone in ("a", "b", None)]
    assert sift(rules, inserts).fates == ["forwarded", "where", "where"]
    result = sift(rules, [cells("u", None, {"id": 1, "zone": ..., "qty": 2}, connector)])
    assert result.written == [] and "partial" in result.said
    entering = cells("u", None, {"id": 1, "zone": "a", "qty": ...}, connector)
    assert "a sink would lack its other columns" in sift(rules, [entering]).said
    delete, last = sift(rules, [cells("u", None, {"id": 1, "zone": "b"}, connector)]).values
    image = delete["after" if connector == "cassandra" else "before"]
    assert (delete["op"], image, last) == ("d", {"id": cell(1), "zone": None}, None)


def test_a_mask_keeps_a_cell_and_leaves_what_was_not_sent():
    events = [cells("u", None, {"id": 1, "pin": pin}) for pin in (1234, ...)]
    values = sift(orders({"column.mask": {"pin": "stars"}}), events).values
    assert [value["after"]["pin"] for value in values] == [cell("********"), None]


def test_rows_of_cells_are_not_written_as_flat_rows():
    options, events = {"output.format": "json"}, [cells("u", None, {"id": 1, "zone": ...})]
    lines = option_lines(sift(orders(options), events).halt)
    assert sift(orders(options | lines), events).written[0].record is events[0]


@pytest.mark.parametrize(
    ("old", "mode"), [({"id": 1, "zone": "a"}, "OLD_AND_NEW_VALUES"), (None, "NEW_ROW")]
)
def test_a_null_that_spanner_did_send_makes_the_row_leave(old, mode):
    event = change("u", old, {"id": 1, "zone": None}, "spanner", value_capture_type=mode)
    assert sift(orders({"where": "zone = 'a'"}), [event]).ops == ["d", None]


@pytest.mark.parametrize(("version", "ops"), [("2.7.3.Final", ["d", None]), ("3.6.0.Final", [])])
def test_sql_servers_old_null_is_trusted_once_it_has_placeholders(version, ops):
    rows = {"id": 1, "doc": None, "qty": 1}, {"id": 1, "doc": "x", "qty": 9}
    event = change("u", *rows, "sqlserver", version=version)
    assert sift(orders({"where": "doc IS NOT NULL AND qty < 5"}), [event]).ops == ops


@pytest.mark.parametrize(
    ("options", "connector", "count"),
    [
        ({}, "postgresql", 1_000_000),
        ({}, "informix", 1000),
        ({"time.precision.mode": "connect"}, "postgresql", 1000),
        ({"time.precision.mode": "nanoseconds"}, "mysql", 10**9),
    ],
)
def test_a_declared_times_unit_is_the_connectors(options, connector, count):
    options = options | {"columns": {"t": "TIMESTAMP(6)"}, "timestamp-format.standard": "SQL"}
    (value,) = sift(orders(options), [change("c", None, {"id": 1, "t": count}, connector)]).values
    assert value["after"]["t"] == "1970-01-01 00:00:01"


FOREIGN = {
    "Maxwell": {"database": "shop", "table": "orders", "type": "delete", "data": {"id": 1}},
    "GoldenGate": {"table": "SHOP.ORDERS", "op_type": "D", "before": {"id": 1}},
    "DMS": {
        "data": {"id": 1},
        "metadata": {"record-type": "data", "operation": "delete", "table-name": "orders"},
    },
    "CloudEvents": {"specversion": "1.0", "id": "1", "type": "x", "source": "/", "data": {}},
}


@pytest.mark.parametrize("name", FOREIGN)
def test_another_tools_envelope_halts_under_any_option_that_reads_it(name):
    event = record(FOREIGN[name])
    for options in {"skipped.operations": "d"}, {"where": "id = 1"}, {"column.exclude.list": "a"}:
        assert name in sift({"defaults": options | {"format": "json"}}, [event]).halt.cause
    assert sift({"defaults": {"format": "json"}}, [event]).written[0].record is event
    assert name in sift({"defaults": {}}, [event]).halt.cause


@pytest.mark.parametrize(
    ("topic", "format"), [("outbox.event.order", "debezium-json"), ("events", "json")]
)
@pytest.mark.parametrize("value", [b'"{\\"pin\\":1}"', b"plain", b"\0\0\0\0\1binary", b"[1]", b""])
def test_an_outbox_passes_unless_a_rule_needs_its_fields(topic, format, value):
    event = record(value, b"7", {"id": "1"})
    harmless = {"format": format, "skipped.operations": "u,d", "output.format": "json"}
    assert sift({"defaults": harmless}, [event], topic).written[0].record is event
    for options in {"where": "pin = 1"}, {"column.mask": {"pin": "stars"}}:
        result = sift({"defaults": harmless | options}, [event], topic)
        assert result.written == [] and "table.expand.json.payload" in result.said


def test_the_text_null_goes_where_its_delete_went():
    events = [change("d", {"id": 1, "qty": 3}, None, "mysql"), record(b"null", {"id": 1})]
    assert (
        sift(orders({"where": "qty > 5"}), events, cuts=[1], restarts=True).fates == ["where"] * 2
    )


@pytest.mark.parametrize("spelling", ["{}", '"{}"', '{{"schema":null,"payload":"{}"}}'])
def test_a_rewritten_op_header_keeps_its_spelling(spelling):
    event = record({"id": 1, "qty": 3}, {"id": 1}, {"__op": spelling.format("u")})
    (written,) = sift(orders({"where": "qty > 5"}, "json"), [event]).written
    assert written.headers == {"__op": spelling.format("d").encode()}


def test_statements_are_blanked_only_once_something_is_hidden_or_filtered():
    event = change("c", None, {"id": 1}, "mysql", table="audit", query="UPDATE orders SET secret")
    assert "secret" in everything_in(sift(orders({"skipped.operations": "d"}), [event], "audit"))
    (value,) = sift(orders({"where": "id = 1"}), [event], "audit").values
    assert (value["after"], value["source"]["query"]) == ({"id": 1}, None)


def test_with_no_old_row_the_offered_setting_loses_no_delete():
    options = {"where": "qty > 5"} | FULL
    events = [change("c", None, {"id": 1, "qty": 9}), change("u", None, {"id": 1, "qty": 1})]
    lines = option_lines(sift(orders(options), events).halt)
    assert sift(orders(options | lines), events).ops == ["c", "d", None]


def test_an_outboxs_fields_come_and_go():
    headers = {"id": "1", "__debezium.context.connectorName": "postgresql"}
    events = [record(row, b"7", headers) for row in ({"n": 1, "card": "secret"}, {"town": "Oslo"})]
    options = {"format": "json", "column.mask": {"card": "stars"}, "where": "n IS NULL OR n = 1"}
    result = sift({"defaults": options}, events, "events")
    assert result.values == [{"n": 1, "card": "********"}, {"town": "Oslo"}]


@pytest.mark.parametrize("payload", [{"card": "secret", "n": 1}, '{"card": "secret", "n": 1}'])
def test_rules_reach_an_outboxs_event_among_further_fields(payload):
    def run(options):
        event = record({"payload": payload, "eventType": "Paid"}, b"7")
        return sift({"defaults": options | {"format": "json"}}, [event], "outbox.event.order")

    masked = run({"column.mask": {"card": "stars"}})
    assert masked.fates == ["forwarded"] and "secret" not in everything_in(masked)
    expression = run({"where": "n = '1'"}).halt.fix.split("`")[1]
    assert run({"where": f"{expression} = '1'"}).fates == ["forwarded"]


@pytest.mark.parametrize(
    ("added", "is_blanked"),
    [
        ({"cdc_op": "c", "cdc_query": "INSERT INTO t VALUES ('secret')"}, True),
        ({"__stmt": "-- why\nUPDATE t SET a = 'secret'"}, True),
        ({"slow_query": "UPDATE t SET a = 'secret'"}, False),
    ],
)
def test_a_flat_rows_statement_is_told_from_a_column_that_holds_one(added, is_blanked):
    result = sift(orders({"where": "id = 1"}, "json"), [record({"id": 1} | added)])
    assert result.fates == ["forwarded"]
    assert ("secret" not in everything_in(result)) is is_blanked


def test_a_tombstone_halts_once_its_tables_keys_have_shown_a_hidden_column():
    sieve, key = sieve_for(orders({"column.exclude.list": "email"})), b'["a"]'
    assert sieve.sift(
        TOPIC, 0, [record(change("c", None, {"id": 1, "email": "a"}).value, key)]
    ).halt
    assert sieve.sift(TOPIC, 1, [record(None, key)]).halt


def test_a_range_delete_that_is_bounded_by_a_hidden_column_halts():
    bound = {"method": "INCL_START_BOUND", "values": [{"name": "day", "value": "secret"}]}
    event = change("r", None, {"id": 1, "day": None, "_range_start": bound}, "cassandra")
    assert "hidden column `day`" in sift(orders({"column.mask": {"day": None}}), [event]).said


@pytest.mark.parametrize("zone", [cell(None), None])
def test_yugabytedb_is_known_under_postgresqls_name(zone):
    event = change("c", None, {"id": 1, "zone": zone}, version="dz.2.5.2.yb.2026.1")
    assert sift(orders({"where": "zone IS NULL"}), [event]).fates == ["forwarded"]


@pytest.mark.parametrize("earlier", [0, 100])
@pytest.mark.parametrize(
    ("at", "fate"),
    [
        (1772323332902249, "where"),
        ("2026-03-01T00:02:12.902249Z", "where"),
        (1772323200000000, "forwarded"),
        ("2026-12-31T23:59:59.999999Z", "forwarded"),
        (2**63 - 1, "forwarded"),
        (0, "forwarded"),
    ],
)
def test_a_clock_reading_shows_a_row_to_be_real_unless_it_is_the_key(at, fate, earlier):
    row = {"id": 1, "tenant": 7, "a": None, "b": None, "c": None, "at": 1772323332902249}
    last = change("d", row | {"at": at})
    keyed = [record(last.value, key) for key in ({"id": 1, "at": at}, {"id": 1, "when": at})]
    events = [change("d", row) for _ in range(earlier)] + [last, *keyed]
    fates = sift(orders({"where": "tenant = 1"} | FULL), events).fates
    assert fates == ["where"] * earlier + [fate, "forwarded", "forwarded"]
