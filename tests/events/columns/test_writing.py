import pytest
from msgspec import Raw

from cdc_sieve.events.columns.types import EXTENDED_JSON, UNTYPED
from cdc_sieve.events.columns.writing import Style, rewriter
from cdc_sieve.events.errors import FieldError
from cdc_sieve.events.formats import Format
from tests.events.columns.spelling import READABLE, declared, rewrite


@pytest.mark.parametrize(
    ("column", "text", "plain", "shortest"),
    [
        ("DECIMAL(10,2)", '"B8Y="', "19.90", "19.9"),
        ("DECIMAL(10,2)", "20", "20.00", "2E+1"),
        ("DECIMAL(10,0)", "1.2e4", "12000", "1.2E+4"),
        ("DECIMAL(20,10)", '"AA=="', "0.0000000000", "0"),
        ("DECIMAL(20,10)", "0.00000012", "0.0000001200", "1.2E-7"),
        ("DECIMAL(5,2)", "12345.675", "12345.675", "12345.675"),
        ("DECIMAL(5,0)", '{"scale":-2,"value":"Dw=="}', "1500", "1.5E+3"),
        (declared("DECIMAL(5,2)", as_strings=True), '"NAN"', '"NaN"', '"NaN"'),
    ],
)
def test_decimals_are_written_in_flinks_two_ways_with_no_digit_lost(column, text, plain, shortest):
    assert rewrite(column, text, Style(decimal_as_plain_number=True)) == plain
    assert rewrite(column, text, Style(decimal_as_plain_number=False)) == shortest


def test_an_infinite_decimal_is_refused_where_a_schema_would_call_it_base64():
    style = Style(decimal_as_plain_number=True, finite_decimals=True)
    with pytest.raises(FieldError, match="cannot be NaN or infinite"):
        rewrite(declared("DECIMAL(5,2)", as_strings=True), '"POSITIVE_INFINITY"', style)


@pytest.mark.parametrize(
    ("column", "text", "sql"),
    [
        ("DATE", "-719162", "0001-01-01"),
        ("TIME(6)", "86400000000", "24:00:00"),
        ("TIME(6)", "-3020399000000", "-838:59:59"),
        ("TIME(9)", "1", "00:00:00.000000001"),
        ("TIME WITH TIME ZONE", '"13:14:15+02:00"', "11:14:15Z"),
        ("TIMESTAMP(3)", "-1", "1969-12-31 23:59:59.999"),
        ("TIMESTAMP(6)", "1772600767120000", "2026-03-04 05:06:07.12"),
        ("TIMESTAMP(6)", "9223372036854775807", "infinity"),
        ("TIMESTAMP_LTZ(6)", '"2026-03-04T03:06:10.000Z"', "2026-03-04 03:06:10Z"),
        ("TIMESTAMP_LTZ(6)", '"2026-03-04T00:06:07.1+02:00"', "2026-03-03 22:06:07.1Z"),
        ("TIMESTAMP_LTZ(6)", '"-infinity"', "-infinity"),
    ],
)
def test_times_are_written_as_sql_or_iso_text(column, text, sql):
    assert rewrite(column, text, Style("SQL")) == f'"{sql}"'
    assert rewrite(column, text, Style("ISO-8601")) == f'"{sql.replace(" ", "T")}"'


@pytest.mark.parametrize(
    ("column", "text", "typed"),
    [
        ("BIGINT", '"9007199254740993"', "9007199254740993"),
        ("INT", '"00041"', "41"),
        ("BOOLEAN", '"1"', "true"),
        ("FLOAT", '"0.1"', "0.1"),
        ("DOUBLE", '"1.0E-300"', "1.0E-300"),
        ("DOUBLE", '"0003.50"', "3.50"),
        ("DOUBLE", '"NaN"', '"NaN"'),
    ],
)
def test_canals_text_becomes_numbers_and_booleans(column, text, typed):
    assert rewrite(declared(column, Format.CANAL), text, Style(typed_scalars=True)) == typed


@pytest.mark.parametrize(
    ("column", "style"),
    [
        (UNTYPED, Style("SQL", True, True, True)),
        (declared("ROW<a ARRAY<INT>, b MAP<STRING,DOUBLE>, c STRING>"), READABLE),
        (declared("DECIMAL(5,2)"), Style("SQL")),
        (declared("DATE"), Style(decimal_as_plain_number=True)),
        (EXTENDED_JSON, Style(ignore_null_fields=True)),
    ],
)
def test_a_type_that_the_style_does_not_touch_has_no_rewriter(column, style):
    assert rewriter(column, style, pytest.fail) is None


def test_what_lies_beside_a_rewritten_value_keeps_its_bytes():
    column = "ROW<days MAP<INT, DATE>, ratio DOUBLE>"
    text = '{"ratio":1.0E7,"days":[[1.0,0]],"more":"\\u00e9"}'
    assert rewrite(column, text) == '{"ratio":1.0E7,"days":[[1.0,"1970-01-01"]],"more":"\\u00e9"}'


def test_null_fields_are_left_out_of_rows_but_not_of_arrays_or_maps():
    column = "ARRAY<ROW<a INT, m MAP<STRING,INT>>>"
    text = '[null,{"a": null ,"m":{"k":null}}]'
    assert rewrite(column, text, Style(ignore_null_fields=True)) == '[null,{"m":{"k":null}}]'


def test_a_bad_value_is_reported_and_nulled_where_it_lies():
    errors = []
    column = "ROW<days ARRAY<DATE>, inner ROW<day DATE>>"
    written = rewrite(column, '{"days":[0,"x"],"inner":7}', on_error=errors.append)
    assert written == '{"days":["1970-01-01",null],"inner":null}'
    assert [str(error) for error in errors] == [
        "expected a date such as 2024-03-05",
        "expected an object, found an integer",
    ]


@pytest.mark.parametrize(
    "text",
    [b'"\xff"', b"1e" + b"9" * 30, b"9" * 5000, b"[" * 100_000 + b"]" * 100_000],
    ids=["not UTF-8", "exponent", "digits", "depth"],
)
@pytest.mark.parametrize("column", ["DECIMAL(5,2)", "ARRAY<DATE>", "TIMESTAMP_LTZ(6)"])
def test_json_that_python_cannot_decode_is_a_bad_value(column, text):
    with pytest.raises(FieldError):
        rewrite(column, text)


@pytest.mark.parametrize("column", ["DECIMAL(38,2)", "ARRAY<DATE>", "TIMESTAMP_LTZ(6)"])
def test_the_unavailable_placeholder_stays_as_it_is(column):
    assert rewrite(column, '"__debezium_unavailable_value"') == '"__debezium_unavailable_value"'


def test_a_null_is_none_so_that_the_row_can_leave_it_out():
    for column in (declared("DATE"), declared("ARRAY<DATE>"), EXTENDED_JSON):
        assert rewriter(column, READABLE, pytest.fail)(Raw(b"null")) is None


DOCUMENT = (
    '{"at":[{"$date":1500}],"total":{"$numberDecimal":"1.10"},'
    '"n":{"$numberLong":"9007199254740993"},"id":{"$oid":"65e6"}}'
)


def test_a_documents_dates_and_decimals_are_rewritten_at_any_depth():
    assert rewrite(EXTENDED_JSON, DOCUMENT) == (
        '{"at":["1970-01-01 00:00:01.5Z"],"total":1.10,'
        '"n":{"$numberLong":"9007199254740993"},"id":{"$oid":"65e6"}}'
    )


def test_typed_scalars_unwraps_a_documents_numbers_and_ids():
    assert rewrite(EXTENDED_JSON, DOCUMENT, Style("SQL", True, typed_scalars=True)) == (
        '{"at":["1970-01-01 00:00:01.5Z"],"total":1.10,"n":9007199254740993,"id":"65e6"}'
    )


def test_a_bad_wrapper_is_reported_once_and_nulled():
    errors = []
    written = rewrite(EXTENDED_JSON, '[{"$date":"x"},1]', on_error=errors.append)
    assert (written, len(errors)) == ("[null,1]", 1)
