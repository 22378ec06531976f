from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import StrEnum

import pytest

from cdc_sieve.events.errors import RecordError
from cdc_sieve.sql.errors import SqlError
from tests.sql.evaluating import evaluate

Tier = StrEnum("Tier", ["gold"])


@pytest.mark.parametrize(
    ("column", "json", "expected"),
    [
        ("DECIMAL(10, 2)", "19.9", Decimal("19.90")),
        ("BYTES", "AQI=", b"\x01\x02"),
        ("DATE", "2024-01-31", date(2024, 1, 31)),
        ("DATE", "infinity", date.max),
        ("TIME(3)", "10:15:30.25", time(10, 15, 30, 250_000)),
        ("TIME(3)", "24:00:00", timedelta(hours=24)),
        ("TIMESTAMP(3)", "2024-01-31 10:15:30", datetime.fromisoformat("2024-01-31 10:15:30")),
        ("TIMESTAMP_LTZ(3)", "2024-01-31T10:00:00+02:00", datetime(2024, 1, 31, 8, tzinfo=UTC)),
        ("TIMESTAMP_LTZ(3)", "-infinity", datetime.min.replace(tzinfo=UTC)),
        ("ARRAY<ROW<day DATE>>", [{"day": "2024-01-31"}], [{"day": date(2024, 1, 31)}]),
        ("STRING", None, None),
    ],
)
def test_a_function_takes_and_returns_pythons_own_values(column, json, expected):
    given = []

    def echo(value):
        given.append(value)
        return value

    where = "echo(x)[1].day = x[1].day" if "ARRAY" in column else "echo(x) IS NOT DISTINCT FROM x"
    assert evaluate(where, {"x": json}, f"x {column}", {"echo": echo}) is True
    assert repr(given) == repr([expected])


@pytest.mark.parametrize(
    ("result", "where"),
    [
        (True, "F()"),
        (0.5, "f() < 1"),
        (Tier.gold, "f() = 'gold'"),
        ({1, 2}, "ARRAY_CONTAINS(f(), 2)"),
        (datetime(2024, 1, 1, 2, tzinfo=timezone(timedelta(hours=2))), "f() = DATE '2024-01-01'"),
    ],
)
def test_a_functions_result_is_used_like_any_value(result, where):
    assert evaluate(where, functions={"f": lambda: result}) is True


@pytest.mark.parametrize("failure", [KeyError, ValueError, SystemExit])
def test_a_function_that_raises_is_a_record_error_without_the_value(failure):
    def is_vip(email):
        raise failure(email)

    with pytest.raises(RecordError) as caught:
        evaluate("is_vip(email)", {"email": "mira@shop.example"}, functions={"is_vip": is_vip})
    assert str(caught.value) == f"the function is_vip raised {failure.__name__}"
    assert caught.value.__suppress_context__


@pytest.mark.parametrize("result", [object(), "yes", 1, Decimal("sNaN")])
def test_a_result_that_is_no_condition_is_a_record_error(result):
    with pytest.raises(RecordError, match=r"f\(\)"):
        evaluate("f()", functions={"f": lambda: result})


def test_a_function_is_called_once_for_a_row_and_never_on_load():
    calls = []
    functions = {"f": lambda: calls.append(1) or 5}
    assert evaluate("f() BETWEEN SYMMETRIC 9 AND 1", functions=functions) is True
    assert calls == [1]


def test_a_function_cannot_change_the_row():
    row = {"tags": ["a"]}
    functions = {"spoil": lambda tags: tags.clear() is None}
    assert evaluate("spoil(tags) AND tags[1] = 'a'", row, functions=functions) is True


def test_a_users_function_wins_over_a_built_in_one():
    assert evaluate("UPPER('a') = 'mine'", functions={"upper": lambda text: "mine"}) is True


def test_an_async_function_is_refused():
    async def look_up(value):
        return True

    with pytest.raises(SqlError, match="async"):
        evaluate("look_up(a)", functions={"look_up": look_up})
