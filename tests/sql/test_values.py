from decimal import Decimal

import pytest

from cdc_sieve.events.columns.types import EXTENDED_JSON, ColumnType, Kind, Spelling
from cdc_sieve.events.errors import RecordError
from cdc_sieve.sql.predicate import parse_predicate
from tests.sql.evaluating import evaluate

PLACEHOLDER = "__debezium_unavailable_value"
SECRET = "s3cret"


def test_columns_are_listed_once_in_order_and_in_their_own_case():
    where = "b.c = `a``x` AND EXTRACT(YEAR FROM date) = value -- skipped\n AND /* so */ B[b] = 1"
    assert parse_predicate(where, {}).columns == ("b", "a`x", "date", "value", "B")


def test_a_column_is_read_only_when_the_answer_needs_it():
    total = ColumnType(Kind.DECIMAL, 12, 2, spelling=Spelling.BASE64)
    where, types = "status = 'PAID' AND total >= 1000", {"total": total}
    assert evaluate(where, {"status": "NEW", "total": "not base64"}, types) is False
    assert evaluate(where, {"status": "PAID", "total": "AYag"}, types) is True
    assert evaluate(where, {"status": "PAID", "total": "AYaf"}, types) is False


@pytest.mark.parametrize(
    "where",
    [
        "price = 19.90 AND price > 19 AND price < 2E1 AND price IN (19.9, 3)",
        "count / 2 = 3 AND count = 7.0",
        "doc.tags[2] = 'b' AND doc['inner'].n + 1 = 2 AND doc.absent.deeper IS NULL",
        "ARRAY_CONTAINS(doc.tags, 'a') AND CARDINALITY(doc) = 2 AND doc.tags = ARRAY['a', 'b']",
        "JSON_VALUE(doc, '$.inner.n' RETURNING INTEGER) = 1",
        "CAST(at AS TIMESTAMP) > TIMESTAMP '2024-01-01 00:00:00' AND at > '2024'",
        "flag AND COALESCE(absent, count) BETWEEN 7 AND 8",
    ],
)
def test_untyped_values_are_what_they_look_like(where):
    doc = {"tags": ["a", "b"], "inner": {"n": 1}}
    row = {"price": Decimal("19.9"), "count": 7, "doc": doc, "at": "2024-03-05T10:00:00Z"}
    assert evaluate(where, {**row, "flag": True}) is True


@pytest.mark.parametrize(
    ("where", "value"),
    [
        ("x >= 1000", "1234"),
        ("x IN (1, 2)", "1"),
        ("x = '1'", 1),
        ("x = TRUE", 1),
        ("x", 1),
        ("x + 1 > 0", "1"),
        ("x > DATE '2024-01-01'", 19800),
        ("x > TIMESTAMP '2024-01-01 00:00:00'", "2024-03-05 10:00:00"),
        ("x LIKE '1%'", 1),
        ("x.y = 1", "text"),
        ("ARRAY_CONTAINS(x, 1)", ["1"]),
        ("COALESCE(x, 0) > 5", "1234"),
    ],
)
def test_untyped_values_of_another_kind_are_never_guessed_at(where, value):
    with pytest.raises(RecordError, match="declare its type in `columns`"):
        evaluate(where, {"x": value})


def test_one_bound_predicate_follows_each_rows_kind_of_value():
    test = parse_predicate("x > 1", {}).bind({"x": ColumnType(Kind.ANY)})
    assert [test([value]) for value in (2, Decimal("0.5"), None, 1)] == [True, False, None, False]
    with pytest.raises(RecordError):
        test(["2"])


def test_mongodb_fields_are_read_through_their_wrappers():
    row = {
        "_id": {"$oid": "65f1"},
        "n": {"$numberLong": "9007199254740993"},
        "order": {"at": {"$date": 1706696130250}, "total": {"$numberDecimal": "10.50"}},
    }
    where = (
        "_id = '65f1' AND n > 9007199254740992 AND order.total = 10.5"
        " AND order.at > '2024-01-31' AND YEAR(order.at + INTERVAL '1' YEAR) = 2025"
    )
    assert evaluate(where, row, dict.fromkeys(row, EXTENDED_JSON)) is True


@pytest.mark.parametrize("column", ["BOOLEAN", "TINYINT", "SMALLINT"])
@pytest.mark.parametrize(
    "where",
    ["x", "x = TRUE", "x = 1", "x IS TRUE", "NOT x IS FALSE", "x IN (TRUE)", "COALESCE(x, FALSE)"],
)
def test_mysqls_one_and_zero_are_booleans(where, column):
    assert [evaluate(where, {"x": value}, f"x {column}") for value in (1, 0)] == [True, False]


@pytest.mark.parametrize(
    ("column", "value", "where"),
    [
        ("TIMESTAMP(6)", "infinity", "x > TIMESTAMP '9999-12-31 23:59:59'"),
        ("TIMESTAMP(6)", "infinity", "x - INTERVAL '1' YEAR = TIMESTAMP 'infinity'"),
        ("TIMESTAMP(6)", "-infinity", "x < DATE '0001-01-01' AND CAST(x AS STRING) = '-infinity'"),
        ("DATE", "infinity", "x = TIMESTAMP 'infinity' AND FLOOR(x TO MONTH) = x"),
        ("TIME(6)", "24:00:00", "x > TIME '23:59:59.999999' AND HOUR(x) = 24"),
        ("TIME(6)", "-838:59:59", "x < TIME '00:00:00' AND HOUR(x) = -838"),
        ("TIMESTAMP(9)", "2024-01-01 00:00:00.000000001", "x > TIMESTAMP '2024-01-01 00:00:00'"),
        ("DECIMAL(10, 2)", "NaN", "x > 1000 AND x = x AND x NOT IN (1, 2) AND x + 1 = x"),
        ("DECIMAL(10, 2)", "-Infinity", "x < -1000 AND ROUND(x) = x AND ABS(x) > 1000"),
        ("DOUBLE", "NaN", "x = x AND x <> 1 AND NOT x > 1 AND NOT x < 1"),
        ("DOUBLE", "Infinity", "x > 1E308 AND FLOOR(x) = x"),
    ],
)
def test_the_databases_odd_values_compare_in_order(column, value, where):
    assert evaluate(where, {"x": value}, f"x {column}") is True


@pytest.mark.parametrize(
    ("column", "value", "where"),
    [
        ("DECIMAL(4, 2)", "123456789012345.678", "x + 1 > x AND COALESCE(x, 0) = x AND x / 1 = x"),
        ("INT", 2**31 - 1, "COALESCE(x * x, 0) / 2.0 > x"),
        (
            "TIMESTAMP_LTZ",
            "2024-01-01T00:00:00.5Z",
            "IFNULL(x, TIMESTAMP '2000-01-01 00:00:00') = x",
        ),
    ],
)
def test_a_value_wider_than_its_type_is_neither_cut_nor_nulled(column, value, where):
    assert evaluate(where, {"x": value}, f"x {column}") is True


def test_decimals_wider_than_flinks_lose_no_digit():
    digits = "9" * 500 + "." + "0" * 399 + "1"
    where = f"x = {digits} AND x > {digits[:-1]} AND x + 1 - x = 1 AND -x * 2 / 2 = -{digits}"
    assert evaluate(where, {"x": digits}, "x DECIMAL(900, 400)") is True


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("n = 2 AND body = 'x'", False),
        ("body = 'x' AND n = 2", False),
        ("body LIKE 'x%' OR n = 1", True),
        ("NOT (UPPER(body) = 'X' AND n = 2)", True),
        ("body = 'x' AND absent = 1", None),
        ("body = absent", None),
        ("CASE WHEN n = 1 THEN TRUE ELSE body = 'x' END", True),
        ("COALESCE('x', body) = 'x'", True),
    ],
)
def test_an_answer_that_does_not_hang_on_the_placeholder_is_given(where, expected):
    assert evaluate(where, {"n": 1, "body": PLACEHOLDER}) is expected


@pytest.mark.parametrize("columns", ["", "body STRING"])
@pytest.mark.parametrize(
    "where",
    [
        "body = 'x'",
        "body IS NULL",
        "body <> 'x' AND n = 1",
        "body = 'x' OR n = 2",
        "body = 'x' OR absent = 1",
        "NOT (body = 'x' AND absent = 1)",
        "TRY_CAST(body AS INT) IS NULL",
        "(body = 'x') IS NOT TRUE",
    ],
)
def test_an_answer_that_hangs_on_the_placeholder_is_an_error(where, columns):
    with pytest.raises(RecordError, match="did not send the value"):
        evaluate(where, {"n": 1, "body": PLACEHOLDER}, columns)


def test_another_failure_is_not_excused_by_a_later_operand():
    with pytest.raises(RecordError, match="1 / n: division by zero"):
        evaluate("1 / n > 0 AND n <> 0", {"n": 0})


@pytest.mark.parametrize(
    "where",
    [
        "CAST(x AS INT) = 1",
        "CAST(x AS DATE) IS NULL",
        "CAST(x AS BOOLEAN)",
        "REGEXP('a', '(' || x)",
        "'a' LIKE x ESCAPE 's'",
        "JSON_EXISTS('{}', x)",
        "JSON_VALUE('{}', '$.' || x ERROR ON ERROR) = ''",
        "DATE_FORMAT(DATE '2024-01-01', x) = ''",
        "CONVERT_TZ('2024-01-01 00:00:00', x, 'UTC') = ''",
        "DECODE(X'00', x) = ''",
        "FROM_BASE64(x || '!') = ''",
        "x > 1",
    ],
)
def test_a_failure_does_not_quote_the_row(where):
    with pytest.raises(RecordError) as caught:
        evaluate(where, {"x": SECRET})
    assert SECRET not in str(caught.value)
    assert caught.value.__suppress_context__


@pytest.mark.parametrize(
    ("where", "value"),
    [
        ("REPEAT('ab', x) = ''", 10**12),
        ("LPAD('a', x, 'b') = ''", 10**12),
        ("REPLACE(x, 'a', x) = ''", "a" * 10_000),
        ("REGEXP_REPLACE(x, 'a', x) = ''", "a" * 6000),
        ("x + 1 > 0", Decimal("1e999999999")),
        ("x % 7 > 0", Decimal("1e999999999")),
        ("CAST(x AS BIGINT) > 0", Decimal("1e999999999")),
        ("CAST(x AS STRING) = ''", Decimal("1e-999999999")),
        ("x * x * x > 0", 10**4000),
        ("TIMESTAMPADD(YEAR, x, DATE '2024-01-01') IS NULL", 10**18),
    ],
    ids=lambda item: str(item)[:30],
)
def test_a_result_that_would_explode_is_an_error(where, value):
    with pytest.raises(RecordError, match=r"over 32 MiB|out of range"):
        evaluate(where, {"x": value})


def test_huge_exponents_compare_and_round_without_being_spelt_out():
    row = {"x": Decimal("1e999999999"), "n": 10**18}
    assert evaluate("x > 1 AND ROUND(x, n) = x AND ROUND(5, -n) = 0 AND POWER(n, n) > 1", row)


@pytest.mark.parametrize(
    "where", ["x LIKE '" + "%a" * 40 + "%b'", "REGEXP(x, '(a+)+b')", "x SIMILAR TO '(a|aa)*b'"]
)
def test_patterns_that_would_backtrack_for_ever_finish(where):
    assert evaluate(where, {"x": "a" * 100_000}) is False


@pytest.mark.parametrize(
    "where",
    [
        f"x IN ({', '.join(map(str, range(3000)))})",
        " OR ".join(f"x = {n}" for n in range(3000)),
        "NOT (" + " AND ".join(f"x + 0 <> {n}" for n in range(1500, 3000)) + ")",
    ],
    ids=["in", "or", "and"],
)
def test_thousands_of_alternatives_work(where):
    test = parse_predicate(where, {}).bind({"x": ColumnType(Kind.INT)})
    assert [test([value]) for value in (2999, 3000, None)] == [True, False, None]
