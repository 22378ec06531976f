import copy

import pytest

from cdc_sieve.events.columns.connect import restyled_field, struct_columns
from cdc_sieve.events.columns.writing import Style
from cdc_sieve.events.decoding import encode
from cdc_sieve.events.errors import UnreadableRecordError
from tests.events.columns.spelling import READABLE, declared, decode, rewrite

CONNECT = "org.apache.kafka.connect.data."
DECIMAL = {"type": "bytes", "name": CONNECT + "Decimal", "parameters": {"scale": "2"}}
MICROS = {"type": "int64", "name": "io.debezium.time.MicroTimestamp", "version": 1}
ZONED = {"type": "string", "name": "io.debezium.time.ZonedTimestamp", "version": 1}


def column(schema, as_strings=False):
    return struct_columns({"fields": [schema | {"field": "v"}]}, as_strings)["v"]


def restyled(schema, style=READABLE, **options):
    return decode(encode(restyled_field(schema, style, False, **options)))


@pytest.mark.parametrize(
    ("name", "base", "text", "written"),
    [
        (CONNECT + "Date", "int32", "1", "1970-01-02"),
        (CONNECT + "Time", "int32", "1", "00:00:00.001"),
        (CONNECT + "Timestamp", "int64", "1", "1970-01-01 00:00:00.001"),
        ("Time", "int32", "1", "00:00:00.001"),
        ("NanoTime", "int64", "1", "00:00:00.000000001"),
        ("NanoTimestamp", "int64", "1", "1970-01-01 00:00:00.000000001"),
        ("IsoDate", "string", '"1970-01-02Z"', "1970-01-02"),
        ("IsoTime", "string", '"04:05:06.789Z"', "04:05:06.789"),
        ("IsoTimestamp", "string", '"2019-07-09T02:28:57.1Z"', "2019-07-09 02:28:57.1"),
        ("StructuredDate", "struct", '{"specialValue":"POSITIVE_INFINITY"}', "infinity"),
        (
            "StructuredZonedTime",
            "struct",
            '{"hour":1,"minute":0,"second":0,"nanos":0,"offsetSeconds":7200}',
            "23:00:00Z",
        ),
    ],
)
def test_each_time_precision_mode_has_its_unit(name, base, text, written):
    name = name if "." in name else f"io.debezium.time.{name}"
    assert rewrite(column({"type": base, "name": name}), text) == f'"{written}"'


def test_another_logical_type_is_the_type_under_it():
    assert str(column({"type": "int64", "name": "io.debezium.time.MicroDuration"})) == "BIGINT"
    assert str(column({"type": "string", "name": "com.example.Colour"})) == "STRING"


def test_a_decimal_in_the_schema_is_base64_whatever_the_rules_say():
    assert rewrite(column(DECIMAL, as_strings=True), '"1234"') == "-26588.24"


def test_a_propagated_source_type_marks_a_decimal_in_string_mode():
    schema = {"type": "string", "parameters": {"__debezium.source.column.type": "NUMERIC"}}
    assert rewrite(column(schema, as_strings=True), '"19.90"') == "19.90"
    assert str(column(schema)) == "STRING"


def nested(depth):
    return {"type": "array", "items": nested(depth - 1)} if depth else {"type": "int32"}


@pytest.mark.parametrize(
    "schema",
    [
        {},
        {"type": ["string"]},
        {"type": "array"},
        {"type": "struct", "fields": [{"type": "int32"}]},
        {"type": "struct", "fields": 7},
        DECIMAL | {"parameters": None},
        DECIMAL | {"parameters": {"scale": "999999999"}},
        nested(100),
    ],
)
def test_a_damaged_schema_is_an_unreadable_record(schema):
    with pytest.raises(UnreadableRecordError, match="schema"):
        column(schema)


def test_a_time_becomes_a_string_and_so_does_its_default():
    schema = MICROS | {"field": "at", "optional": False, "default": 0}
    assert restyled(schema) == {
        "type": "string",
        "field": "at",
        "optional": False,
        "default": "1970-01-01 00:00:00",
    }


def test_a_zoned_timestamp_keeps_its_name_only_as_iso_text():
    assert restyled(ZONED, Style("ISO-8601")) == ZONED
    assert restyled(ZONED, Style("SQL")) == {"type": "string"}


def test_a_decimal_keeps_its_schema_and_its_default_becomes_a_number():
    assert restyled(DECIMAL | {"default": "B8Y="}) == DECIMAL | {"default": decode("19.90")}


def test_a_variable_scale_decimal_becomes_connects():
    schema = {"type": "struct", "name": "io.debezium.data.VariableScaleDecimal", "fields": []}
    assert restyled(schema) == DECIMAL | {"version": 1, "parameters": {"scale": "18"}}


def test_a_declared_type_overrides_the_schemas():
    assert restyled({"type": "int32"}, column=declared("DATE")) == {"type": "string"}


def test_nested_schemas_are_restyled_without_changing_the_original():
    times = {"type": "map", "keys": MICROS, "values": {"type": "array", "items": MICROS}}
    schema = {"type": "struct", "fields": [times | {"field": "m"}, {"type": "int8", "field": "n"}]}
    original = copy.deepcopy(schema)
    changed, untouched = restyled(schema)["fields"]
    assert (changed["keys"], changed["values"]["items"]) == (MICROS, {"type": "string"})
    assert untouched == {"type": "int8", "field": "n"}
    assert schema == original


def test_where_a_bad_value_may_be_nulled_the_schema_allows_null():
    schema = {"type": "array", "items": MICROS | {"optional": False, "default": 0}, "default": []}
    assert restyled(schema, nullable=True) == {
        "type": "array",
        "optional": True,
        "items": {"type": "string", "optional": True},
    }
