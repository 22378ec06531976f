import math
from base64 import b64encode
from decimal import Decimal

import pytest

from cdc_sieve.events.columns.reading import UnavailableValueError
from cdc_sieve.events.columns.types import EXTENDED_JSON, UNTYPED
from cdc_sieve.events.columns.values import INFINITY, Date, Time, Timestamp
from cdc_sieve.events.errors import FieldError, RulesMismatchError
from cdc_sieve.events.formats import Format
from tests.events.columns.spelling import declared, read

MOMENT = Timestamp(1_709_634_030_123_000_000)
TEXT_DECIMAL = declared("DECIMAL(10,2)", as_strings=True)
PLACEHOLDER = '"__debezium_unavailable_value"'
PLACEHOLDER_BYTES = '"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="'


@pytest.mark.parametrize(
    ("column", "text", "expected"),
    [
        ("BOOLEAN", "1", True),
        ("BOOLEAN", '" FALSE "', False),
        ("TINYINT", "true", 1),
        ("INT", '"00041"', 41),
        ("INT", "1e3", 1000),
        ("BIGINT", "9007199254740993", 2**53 + 1),
        ("BIGINT", '"-9223372036854775808"', -(2**63)),
        ("DOUBLE", "0.1", 0.1),
        ("DOUBLE", '"-Infinity"', -math.inf),
        ("FLOAT", "16777217", 16777216.0),
        ("FLOAT", "1e39", math.inf),
        ("DECIMAL(12,4)", '"EtaH"', Decimal("123.4567")),
        ("DECIMAL(10,2)", '"/x8="', Decimal("-2.25")),
        ("DECIMAL(20,0)", '"AP//////////"', Decimal(2**64 - 1)),
        ("DECIMAL(10,2)", "19.9", Decimal("19.90")),
        ("DECIMAL(10,2)", "2.3450", Decimal("2.345")),
        ("DECIMAL(10,2)", "-0.0", Decimal("0.00")),
        ("DECIMAL(10,2)", '{"scale":1,"value":"Dw=="}', Decimal("1.50")),
        (TEXT_DECIMAL, '"1234"', Decimal("1234.00")),
        (TEXT_DECIMAL, '"NAN"', Decimal("NaN")),
        (TEXT_DECIMAL, '"NEGATIVE_INFINITY"', Decimal("-Infinity")),
        ("STRING", "12345678901234567.891", "12345678901234567.891"),
        ("STRING", '{ "b": 1.50 }', '{"b":1.50}'),
        ("BYTES", '"AP8Q"', b"\x00\xff\x10"),
        (declared("BYTES", Format.CANAL), '"\\u0000ÿ"', b"\x00\xff"),
        ("DATE", "19787", Date(19787)),
        ("DATE", '"2024-03-05Z"', Date(19787)),
        ("DATE", '{"year":2024,"month":3,"day":5,"specialValue":null}', Date(19787)),
        ("DATE", "2146033979", Date(INFINITY)),
        ("DATE", "-2147472692", Date(INFINITY)),
        ("DATE", "-2147472691", Date(-INFINITY)),
        ("TIME(0)", "1000", Time(10**9)),
        (declared("TIME(0)", connector="mysql"), "1000", Time(10**6)),
        ("TIME", '{"hour":0,"minute":0,"second":1,"nanos":5}', Time(10**9 + 5)),
        ("TIMESTAMP(0)", "1709634030123", MOMENT),
        ("TIMESTAMP(4)", "1709634030123000", MOMENT),
        ("TIMESTAMP(7)", "1709634030123000000", MOMENT),
        ("TIMESTAMP", '"2024-03-05T10:20:30.123Z"', MOMENT),
        ("TIMESTAMP_LTZ", '"2024-03-05 12:20:30.123+02:00"', MOMENT),
        (
            "TIMESTAMP_LTZ",
            '{"year":2024,"month":3,"day":5,"hour":11,"minute":20,"second":30,'
            '"nanos":123000000,"offsetSeconds":3600,"zoneId":"Europe/Paris"}',
            MOMENT,
        ),
        ("TIMESTAMP", '{"year":null,"specialValue":"NEGATIVE_INFINITY"}', Timestamp(-INFINITY)),
        ("TIMESTAMP(3)", "9223372036825200000", Timestamp(INFINITY)),
        ("TIMESTAMP(6)", "-9223372036854775808", Timestamp(-INFINITY)),
        ("ARRAY<DECIMAL(6,2)>", '["AJY=",null]', [Decimal("1.50"), None]),
        ("MAP<STRING,INT>", '{"a":"1","b":null}', {"a": 1, "b": None}),
        ("MAP<INT,DATE>", "[[1,2]]", {1: Date(2)}),
        ("ROW<a INT, b INT>", '{"b":2,"c":3}', {"a": None, "b": 2}),
        (UNTYPED, '{"a":[1.10]}', {"a": [Decimal("1.10")]}),
        (EXTENDED_JSON, '{"$oid":"65e6"}', "65e6"),
        (EXTENDED_JSON, '{"n":[{"$numberLong":"9007199254740993"}]}', {"n": [2**53 + 1]}),
        (EXTENDED_JSON, '{"$numberDecimal":"1.10"}', Decimal("1.10")),
        (EXTENDED_JSON, '{"$date":1709634030123}', MOMENT),
        (EXTENDED_JSON, '{"$date":{"$numberLong":"1709634030123"}}', MOMENT),
        (EXTENDED_JSON, '{"$date":"2024-03-05T10:20:30.123Z"}', MOMENT),
        (EXTENDED_JSON, '{"$binary":"AP8Q","$type":"00"}', b"\x00\xff\x10"),
        (EXTENDED_JSON, '{"$binary":{"base64":"AP8Q","subType":"00"}}', b"\x00\xff\x10"),
        (EXTENDED_JSON, '{"$oid":"65e6","more":1}', {"$oid": "65e6", "more": 1}),
        (declared("ARRAY<BIGINT>", connector="mongodb"), '[{"$numberLong":"7"}]', [7]),
        (declared("DATE", connector="mongodb"), '{"$date":86400000}', Date(1)),
    ],
)
def test_values_are_read_exactly(column, text, expected):
    value = read(column, text)
    assert (type(value), repr(value)) == (type(expected), repr(expected))
    assert read(column, "null") is None


@pytest.mark.parametrize(
    ("column", "text", "message"),
    [
        ("BOOLEAN", "7777", "expected true, false, 1 or 0, found an integer"),
        ("INT", "7777.5", "found a number with a fraction"),
        ("INT", '"7777_0"', "expected an integer, found other text"),
        ("INT", "true", "found a boolean"),
        ("TINYINT", "7777", "out of range for TINYINT"),
        ("BIGINT", "7777e999999999", "out of range for BIGINT"),
        ("DECIMAL(10,2)", '"7777.50"', "set `decimal.handling.mode: string`"),
        ("DECIMAL(10,2)", '""', "expected a decimal in base64"),
        ("DECIMAL(10,2)", "7777e999999999", "over 1000 digits"),
        ("DECIMAL(10,2)", "7777e-999999999", "over 1000 digits"),
        ("DECIMAL(10,2)", '{"scale":777777777,"value":"Dw=="}', "over 1000 digits"),
        pytest.param(
            "DECIMAL(10,2)",
            f'"{b64encode(b"7" * 3_000_000).decode()}"',
            "over 1000 digits",
            id="long base64",
        ),
        pytest.param(TEXT_DECIMAL, f'"{"7" * 1001}"', "over 1000 digits", id="long text"),
        ("BYTES", '"7777!"', "expected bytes in base64"),
        ("DATE", '"7777-02-30"', "no such day"),
        ("DATE", "777777777777", "out of range for a DATE"),
        ("TIME(3)", "777777777777", "out of range for a TIME"),
        ("TIMESTAMP(3)", "7777.5", "expected a TIMESTAMP"),
        ("TIMESTAMP(3)", '"7777-03-05T10:20:30+02:00"', "the type has none"),
        ("TIMESTAMP_LTZ(3)", '"7777-03-05 10:20:30"', "the text has none"),
        ("TIMESTAMP(3)", '{"year":7777}', "no valid `month`"),
        ("ARRAY<INT>", '{"7777":1}', "expected an array, found an object"),
        ("MAP<STRING,INT>", "[7777]", "expected a map"),
        ("ROW<a INT>", "[7777]", "expected an object"),
        (EXTENDED_JSON, '{"$numberLong":"x7777"}', "expected an integer"),
    ],
)
def test_a_bad_value_is_refused_without_being_quoted(column, text, message):
    with pytest.raises(FieldError, match=message) as refusal:
        read(column, text)
    assert "7777" not in str(refusal.value)


def test_a_number_in_a_timestamp_of_unknown_unit_is_a_fault_of_the_rules():
    with pytest.raises(RulesMismatchError, match=r"TIMESTAMP\(6\) for microseconds"):
        read("TIMESTAMP", "1709634030123")


@pytest.mark.parametrize(
    ("column", "text"),
    [
        ("STRING", PLACEHOLDER),
        ("STRING", f'"{b"__debezium_unavailable_value".hex()}"'),
        ("BYTES", PLACEHOLDER_BYTES),
        ("DECIMAL(38,2)", PLACEHOLDER_BYTES),
        ("ARRAY<STRING>", f"[{PLACEHOLDER}]"),
        ("ARRAY<BYTES>", f"[{PLACEHOLDER_BYTES}]"),
        ("ARRAY<INT>", str(list(b"__debezium_unavailable_value"))),
        ("ARRAY<STRING>", '["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]'),
        ("MAP<STRING,STRING>", f"{{{PLACEHOLDER}:{PLACEHOLDER}}}"),
        (UNTYPED, PLACEHOLDER),
        (UNTYPED, PLACEHOLDER_BYTES),
    ],
)
def test_each_form_of_the_unavailable_placeholder_is_no_value(column, text):
    with pytest.raises(UnavailableValueError):
        read(column, text)
