import pytest

from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.sql.errors import SqlError
from cdc_sieve.sql.parsing import MAX_DEPTH, MAX_LENGTH
from cdc_sieve.sql.predicate import parse_predicate
from tests.sql.evaluating import evaluate


def refusal(where):
    with pytest.raises(SqlError) as caught:
        parse_predicate(where, {"is_vip": lambda customer: True})
    return where[caught.value.start : caught.value.end], caught.value.message


@pytest.mark.parametrize(
    ("where", "culprit", "advice"),
    [
        (" ", " ", "the predicate is empty"),
        ("a == 1", "==", "write ="),
        ("a = 1 && b = 2", "&&", "write AND"),
        ('status = "PAID"', '"', "'single quotes'"),
        ("status = 'PAID", "'", "never closed"),
        ("a = 1 ADN b = 2", "ADN", "did you mean AND?"),
        ("a BETWEN 1 AND 2", "BETWEN", "did you mean BETWEEN?"),
        ("a LIEK 'x%'", "LIEK", "did you mean LIKE?"),
        ("a IS NUL", "a IS NUL", "did you mean NULL?"),
        ("a BETWEEN 1 2", "2", "unexpected 2"),
        ("a IN (1,,2)", ",", "unexpected ,"),
        ("a = 1 b", "b", "unexpected b"),
        ("a = 1; DROP TABLE t", ";", "unexpected ;"),
        ("a = 1 AND", "AND", "ends after AND"),
        ("(a = 1", "1", "a closing )"),
        ("end > 1", "end", "`end`"),
        ("WHERE a = 1", "WHERE", "leave out"),
        ("a IN (SELECT id FROM t)", "SELECT", "no subqueries"),
        ("a ILIKE 'x'", "ILIKE", "LOWER"),
        ("LOWR(a) = 'x'", "LOWR", "did you mean LOWER?"),
        ("LENGTH(a) = 1", "LENGTH", "did you mean CHAR_LENGTH?"),
        ("is_vap(a)", "is_vap", "did you mean is_vip?"),
        ("is_vip(a, b)", "is_vip(a, b)", "too many positional arguments"),
        ("LEFT(a) = 'x'", "LEFT(a)", "expected LEFT(text, length)"),
        ("LEFT(a FROM 1) = 'x'", "LEFT(a FROM 1)", "expected LEFT(text, length)"),
        ("UPPER(1) = a", "UPPER(1)", "expected text, not INT"),
        ("a > NOW()", "NOW()", "reads the clock"),
        ("a > current_date", "current_date", "reads the clock"),
        ("a > UNIX_TIMESTAMP()", "UNIX_TIMESTAMP()", "reads the clock"),
        ("RAND() < 0.1", "RAND()", "is random"),
        ("a + 1", "a + 1", "expected a condition"),
        ("'yes'", "'yes'", "expected a condition"),
        ("a > DATE '2024-02-30'", "DATE '2024-02-30'", "no such day"),
        ("a > TIMESTMP '2024-01-01'", "TIMESTMP '2024-01-01'", "did you mean TIMESTAMP?"),
        ("a + INTERVAL '1 day' > b", "INTERVAL '1 day'", "INTERVAL '1' DAY"),
        ("a + INTERVAL '1' DAY TO HOUR > b", "INTERVAL '1' DAY TO HOUR", "'1 02'"),
        ("EXTRACT(YAER FROM a) = 1", "YAER", "did you mean YEAR?"),
        ("CAST(a AS INTEGR) = 1", "INTEGR", "did you mean INTEGER?"),
        ("a LIKE 'x!y' ESCAPE '!'", "'x!y'", "escape character"),
        ("REGEXP(a, '(?=x)')", "REGEXP(a, '(?=x)')", "lookaround"),
        ("REGEXP(a, '[a-z&&[^b]]')", "REGEXP(a, '[a-z&&[^b]]')", "not supported"),
        ("JSON_EXISTS(a, '$..b')", "JSON_EXISTS(a, '$..b')", "expected a path"),
        ("JSON_EXISTS(a, '$.b' NULL ON EMPTY)", "NULL ON EMPTY", "takes ON ERROR"),
        ("UPPER(a NULL ON EMPTY) = 'A'", "NULL ON EMPTY", "unexpected NULL"),
        ("a > 1 / 0", "1 / 0", "division by zero"),
        ("a > 1E999", "1E999", "out of range"),
        ("(a, b) IN ((1, 2), (3))", "(3)", "expected 2 values"),
    ],
)
def test_a_fault_is_pointed_at_and_explained(where, culprit, advice):
    found, message = refusal(where)
    assert found == culprit
    assert advice in message


@pytest.mark.parametrize(
    "where",
    [
        "(" * 200_000 + "a" + ")" * 200_000,
        "NOT " * 5000 + "a",
        "a" + " + 1" * 5000 + " > 0",
        "ABS(" * (MAX_DEPTH + 1) + "a" + ")" * (MAX_DEPTH + 1) + " > 0",
    ],
    ids=["parentheses", "negations", "sums", "calls"],
)
def test_nesting_past_the_limit_is_refused(where):
    assert "more than 100 levels" in refusal(where)[1]


def test_nesting_up_to_the_limit_works():
    levels = MAX_DEPTH - 2
    assert evaluate("ABS(" * levels + "a" + ")" * levels + " = 1", {"a": -1}) is True


def test_text_past_the_limit_is_refused():
    assert "longer than 1,000,000" in refusal("a = 1" + " " * MAX_LENGTH)[1]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("day > 5", "day > 5: cannot compare INT with DATE|day > 5: cannot compare DATE with INT"),
        ("qty LIKE '1%'", "expected text, not INT"),
        ("qty", "qty: expected a condition, not INT"),
        ("qty IN ('one')", "expected a number"),
        ("address.cty = 'x'", "did you mean city?"),
        ("COALESCE(qty, 'none') = 1", "INT and STRING have no common type"),
    ],
)
def test_types_that_do_not_fit_are_a_fault_of_the_rules(where, message):
    with pytest.raises(RulesMismatchError, match=message):
        evaluate(where, {}, "day DATE, qty INT, address ROW<city STRING>")
