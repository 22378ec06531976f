"""No row can make a predicate take unbounded time or memory."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from itertools import product

import pytest

from cdc_sieve.events.columns.types import UNTYPED
from cdc_sieve.events.errors import RecordError
from cdc_sieve.sql import limits
from cdc_sieve.sql.errors import SqlError
from cdc_sieve.sql.predicate import parse_predicate
from tests.sql.evaluating import evaluate

MB = 1 << 20
HUGE = Decimal("1e30000000")
# They all have one hash.
COLLIDING = range(0, 200_000 * (2**61 - 1), 2**61 - 1)


def nested(function, depth, inner="s"):
    return f"{function}(" * depth + inner + ")" * depth


def listed(expression, count):
    return ", ".join([expression] * count)


def peak_bytes(run):
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


TOO_LARGE = {
    f"ARRAY[{listed('REPEAT(s, n)', 20)}]": lambda: {"s": "🙂", "n": 33_000_000},
    f"ROW({listed('REPEAT(s, n)', 20)})": lambda: {"s": "🙂", "n": 3_000_000},
    "SPLIT(REPEAT('ab,', n), ',')": lambda: {"n": 11_000_000},
    "SPLIT(s, '')": lambda: {"s": "a" * MB},
    "SPLIT_INDEX(s, ',', n)": lambda: {"s": "ab," * 5 * MB, "n": 4 * MB},
    nested("HEX", 40): lambda: {"s": "a"},
    nested("JSON_QUOTE", 40): lambda: {"s": "a"},
    nested("TO_BASE64", 80): lambda: {"s": "a"},
    f"CONCAT({listed('s', 500)})": lambda: {"s": "a" * MB},
    f"CONCAT({listed('d', 20)})": lambda: {"d": HUGE},
    f"ARRAY_CONCAT({listed('a', 500)})": lambda: {"a": [None] * 200_000},
    "ARRAY_JOIN(a, s)": lambda: {"a": [""] * 1000, "s": "a" * MB},
    "TRY_CAST(a AS STRING)": lambda: {"a": [HUGE] * 1000},
    "TRY_CAST(a AS ARRAY<STRING>)": lambda: {"a": [HUGE] * 1000},
    "JSON_VALUE(s, '$[0]' NULL ON ERROR)": lambda: {"s": f"[{'1.5,' * 3 * MB}1]"},
    "INITCAP(s)": lambda: {"s": "ab " * 5 * MB},
    "URL_ENCODE(s)": lambda: {"s": "é" * 5 * MB},
    "TRANSLATE('a', s, s)": lambda: {"s": "a" * 5 * MB},
    "REGEXP_REPLACE(s, '.+', r)": lambda: {"s": "a" * MB, "r": "$0" * 1000},
}


@pytest.mark.parametrize("expression", TOO_LARGE, ids=lambda text: text[:30])
def test_values_that_would_take_too_much_memory_are_never_made(expression):
    row = TOO_LARGE[expression]()

    def run():
        with pytest.raises(RecordError, match="over 32 MiB at once"):
            evaluate(f"{expression} IS NULL", row)

    assert peak_bytes(run) < 5 * limits.MAX_BYTES


def test_each_decoded_copy_of_a_column_counts():
    row = {"a": ["a" * 1000] * 1000}
    assert evaluate(f"ROW({listed('a', 20)}) IS NOT NULL", row, "a ARRAY<STRING>")
    with pytest.raises(RecordError, match=r"^a: .*32 MiB"):
        evaluate(f"ROW({listed('a', 40)}) IS NOT NULL", row, "a ARRAY<STRING>")


def test_values_that_are_done_with_do_not_count_and_nor_do_earlier_rows():
    where = " OR ".join(f"LOWER(s) = '{number}'" for number in range(10))
    test = parse_predicate(f"{where} OR UPPER(LOWER(UPPER(s))) LIKE 'A%'", {}).bind({"s": UNTYPED})
    assert [test(["a" * 10 * MB]) for _ in range(4)] == [True] * 4


def test_a_predicate_in_another_thread_takes_nothing_from_this_rows_budget():
    def elsewhere():
        with ThreadPoolExecutor() as pool:
            return pool.submit(parse_predicate, f"s = REPEAT('a', {30 * MB})", {}).result().text

    assert evaluate("f() <> '' AND REPEAT('a', n) <> ''", {"n": 10 * MB}, "", {"f": elsewhere})


TOO_SLOW = {
    "REGEXP_COUNT(s, 'a.*b|a')": lambda: {"s": "a" * 2 * MB},
    "REGEXP_REPLACE(s, 'a.*b|a', '')": lambda: {"s": "a" * 2 * MB},
    "REGEXP_EXTRACT_ALL(s, '(a).*b|a')": lambda: {"s": "a" * 2 * MB},
    "STR_TO_MAP(s, 'a.*b|a', '=')": lambda: {"s": "a" * 2 * MB},
    "INSTR(s, p, 1, n)": lambda: {"s": "a" * 4 * MB, "p": "a" * MB, "n": MB},
    "ARRAY_DISTINCT(a)": lambda: {"a": [*COLLIDING]},
    "ARRAY_EXCEPT(ARRAY[1], a)": lambda: {"a": [*COLLIDING]},
    "MAP_FROM_ARRAYS(a, a)": lambda: {"a": [*COLLIDING]},
    f"CONCAT({listed('MD5(s)', 2000)})": lambda: {"s": "a" * 10 * MB},
}


@pytest.mark.parametrize("expression", TOO_SLOW, ids=lambda text: text[:30])
def test_work_that_would_take_minutes_is_cut_off(expression, monkeypatch):
    cpu_seconds = iter(range(1000))
    monkeypatch.setattr(limits, "thread_time", lambda: next(cpu_seconds))
    with pytest.raises(RecordError, match="over 2 s of CPU time"):
        evaluate(f"{expression} IS NULL", TOO_SLOW[expression]())


@pytest.mark.parametrize(
    "where",
    [
        "REGEXP(s, 'a[ab]{1000}c')",
        "REGEXP_EXTRACT(s, '(a[ab]{30}){30}c') = ''",
        f"s LIKE '%a{'_' * 1000}c'",
        f"s SIMILAR TO '%{'a' * 1000}(b|c)%'",
        "BTRIM(s, s) = ''",
    ],
    ids=lambda text: text[:30],
)
def test_a_search_that_could_not_be_interrupted_is_not_begun(where):
    with pytest.raises(RecordError, match="could take 268,435,456 steps"):
        evaluate(where, {"s": "a" * MB})


def test_ordinary_patterns_work_on_a_large_text():
    row = {"s": "Dear Zoë,\n" + ("lorem ipsum " * 100 + "ann@example.com\n") * 800}
    words = "|".join("".join(letters) + "word" for letters in product("xyz", repeat=4))
    assert evaluate(r"REGEXP_COUNT(s, '[\w.+-]+@[a-z0-9.-]+\.[a-z]{2,}') = 800", row)
    assert evaluate(r"REGEXP(s, '\p{L}+,') AND NOT REGEXP(s, '^.{1,255}$')", row)
    assert evaluate(f"s LIKE '%lorem%example%' AND NOT REGEXP(s, '{words}')", row)


def test_a_bounded_part_of_the_text_stays_within_the_limits():
    assert evaluate("REGEXP_COUNT(LEFT(note, 10000), 'a.*b|a') = 10000", {"note": "a" * 2 * MB})


@pytest.mark.parametrize("where", ["REGEXP('a', s)", "TO_DATE('a', s)", "JSON_EXISTS('1', s)"])
def test_a_pattern_format_or_path_from_a_column_has_a_limit(where):
    with pytest.raises(RecordError, match="is longer than"):
        evaluate(f"{where} IS NULL", {"s": "a" * 60_000})


def test_a_date_format_does_not_backtrack():
    assert evaluate("TO_DATE(s, f) IS NULL", {"s": "+010000" * 200, "f": "Xy" * 200 + "?"})


def test_mixes_of_null_and_untyped_operands_are_not_all_remembered():
    names = [f"c{number}" for number in range(13)]
    predicate = parse_predicate(f"CONCAT_WS('', {', '.join(names)}) = ''", {})
    test = predicate.bind(dict.fromkeys(names, UNTYPED))
    assert peak_bytes(lambda: sum(map(test, product([None, "a"], repeat=13)))) < 2 * MB


@pytest.mark.parametrize(
    ("where", "message"),
    [
        (nested("HEX", 40, "'a'") + " = s", "32 MiB"),
        (f"s IN ({listed(f"REPEAT('a', {MB})", 40)})", "32 MiB"),
        ("a BETWEEN SYMMETRIC (" * 30 + "a" + ") AND a" * 30, "1,000,000 operations"),
        ("((" * 20 + "a" + ", 1) IN ((a, 1), (a, 2), (a, 3)))" * 20, "1,000,000 operations"),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_too_much_for_any_row_is_refused_on_load(where, message):
    with pytest.raises(SqlError, match=message):
        parse_predicate(where, {})
