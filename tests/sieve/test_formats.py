import json

import pytest

from cdc_sieve.events import wrapper
from tests.recorded import capture
from tests.sieve.driving import canal, change, orders, parsed, record, sift, sift_capture, unwrapped

ROW = {"id": 1, "qty": 3}
SCHEMA = {"type": "struct", "fields": []}


def envelope(source, op="c", **fields):
    return {"after": ROW, "source": source, "op": op} | fields


@pytest.mark.parametrize(
    ("format", "value", "table", "op"),
    [
        ("debezium-json", envelope({"db": "d", "table": "t"}), "d.t", "c"),
        ("debezium-json", envelope({"db": "d", "schema": "s", "table": "t"}, "u"), "d.s.t", "u"),
        ("debezium-json", envelope({"db": "d", "collection": "t"}, "u", after=None), "d.t", "u"),
        ("debezium-json", envelope({"db": "", "keyspace": "k", "table": "t"}, "i"), "k.t", "c"),
        ("debezium-json", envelope({"database_name": "d", "table_name": "t"}), "d.t", "c"),
        ("debezium-json", {"before": ROW, "op": "d"}, "public.orders", "d"),
        ("debezium-json", {"after": None, "updated": "1.0"}, "public.orders", "d"),
        ("debezium-json", {"after": ROW, "before": ROW, "key": [1]}, "public.orders", "u"),
        ("debezium-json", {"resolved": "1.0"}, "", "heartbeat"),
        ("debezium-json", {"source": {"db": "", "table": ""}, "op": "m"}, "", "m"),
        ("debezium-json", {"source": {"db": "d", "table": "t"}, "ddl": None}, "d.t", "ddl"),
        ("debezium-json", {"aggregate_type": "x", "additional_data": {}}, "", "unknown"),
        ("debezium-json", {"type": "execute-snapshot", "data": {}}, "", "unknown"),
        ("debezium-json", {"payload": envelope({"table": "t"})}, "t", "c"),
        ("debezium-json", {"payload": envelope({"table": "t"}), "schema": SCHEMA}, "t", "c"),
        ("canal-json", parsed(canal("INIT", [ROW]).value), "shop.orders", "r"),
        ("canal-json", parsed(canal("DELETE", None, [ROW]).value), "shop.orders", "d"),
        ("canal-json", parsed(canal("TRUNCATE", None).value), "shop.orders", "t"),
        ("canal-json", parsed(canal("ALTER", None).value), "shop.orders", "ddl"),
        ("canal-json", parsed(canal("TIDB_WATERMARK", None, table="").value), "", "heartbeat"),
        ("canal-json", {"data": [ROW], "type": "INSERT"}, "public.orders", "c"),
        ("json", ROW, "public.orders", "unknown"),
        ("json", ROW | {"__op": "r", "__table": "orders"}, "public.orders", "r"),
        ("json", ROW | {"__deleted": "true", "__table": "other"}, "other", "d"),
        ("json", b"null", "public.orders", "tombstone"),
        ("json", {"schema": SCHEMA, "payload": None}, "public.orders", "tombstone"),
        ("json", {"schema": "public", "payload": {"__op": "d"}}, "public.orders", "unknown"),
        ("json", {"payload": None}, "public.orders", "unknown"),
        ("json", ROW | {"op": "d", "ts_ms": 1, "source": "web"}, "public.orders", "unknown"),
        ("json", {"ts_ms": 1}, "", "heartbeat"),
    ],
)
def test_table_and_operation(format, value, table, op):
    twice = [record(value), record(value)]
    result = sift({"defaults": {"format": format}}, twice)
    assert [(outcome.table, outcome.op) for outcome in result.outcomes] == [(table, op)] * 2
    assert [written.record for written in result.written] == twice


def test_spacing_and_a_byte_order_mark_make_no_difference():
    value = {"schema": SCHEMA, "payload": envelope({"table": "orders"}, "d", before=ROW)}
    text = "\ufeff" + json.dumps(value, indent=2).replace("\n", "\r\n")
    assert sift(orders({"skipped.operations": "d"}), [record(text.encode())]).fates == ["skipped"]


@pytest.mark.parametrize("stream", ["postgres-schema", "mysql-schema"])
def test_removing_the_wrapper_leaves_all_but_the_rows_as_it_was(stream):
    def outside_rows(value):
        return value and {
            name: part for name, part in value.items() if name not in ("before", "after")
        }

    result = sift_capture({"defaults": {"schema-include": False}}, stream)
    assert [outside_rows(parsed(written.record.value)) for written in result.written] == [
        outside_rows(unwrapped(line["payload"])) for line in capture(stream)
    ]


def test_a_schema_is_followed_when_it_changes_or_was_forgotten(monkeypatch):
    monkeypatch.setattr(wrapper, "SCHEMA_CACHE_BYTES", 1)

    def at_scale(scale):
        price = {"field": "price", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal"}
        after = {"field": "after", "fields": [price | {"parameters": {"scale": str(scale)}}]}
        payload = parsed(change("c", None, {"id": 1, "price": "ew=="}).value)
        return record({"schema": {"fields": [after]}, "payload": payload})

    result = sift(orders({"schema-include": False}), [at_scale(scale) for scale in (2, 2, 1, 2)])
    assert [str(value["after"]["price"]) for value in result.values] == [
        "1.23",
        "1.23",
        "12.3",
        "1.23",
    ]


def test_a_required_wrapper_that_is_missing_is_a_parse_error():
    rules = orders({"schema-include": True, "ignore-parse-errors": True})
    assert sift(rules, [change("c", None, ROW)]).fates == ["skip"]


def test_rows_alone_drop_what_they_cannot_hold():
    rules = {"tables": {"order_items": {"output.format": "json", "to": "rows"}}}
    result = sift_capture(rules, "postgres-plain")
    assert [o.op for o in result.outcomes if o.fates[0][1] == "format"] == ["t"]
    assert {notice.event for notice in result.notices} == {"no_column_types", "truncate_dropped"}
    assert result.on("rows")[0].value == {"order_id": 1, "line": 1, "product_id": 2, "quantity": 1}


def test_canal_rows_alone_are_typed():
    types = {"id": "bigint", "price": "decimal(5,2)", "name": "text"}
    rows = [{"id": "9007199254740993", "price": "1.50", "name": "7"}] * 2
    result = sift(
        orders({"output.format": "json"}, "canal-json"), [canal("INSERT", rows, mysqlType=types)]
    )
    expected = b'{"id":9007199254740993,"price":1.50,"name":"7"}'
    assert [written.record.value for written in result.written] == [expected] * 2


def test_canals_old_keeps_its_nulls_when_rows_lose_theirs():
    message = canal("UPDATE", [{"id": "1", "a": None, "b": "2"}], [{"b": None}])
    (value,) = sift(orders({"encode.ignore-null-fields": True}, "canal-json"), [message]).values
    assert (value["data"], value["old"]) == ([{"id": "1", "b": "2"}], [{"b": None}])


def test_fail_on_missing_field_takes_null_but_not_absence():
    rules = orders({"fail-on-missing-field": True, "columns": {"v": "ROW<a INT>"}}, "json")
    result = sift(rules, [record({"v": None}), record({"v": {"a": None}}), record({"v": {}})])
    assert (result.halt.offset, "`v.a`" in result.halt.cause) == (2, True)
