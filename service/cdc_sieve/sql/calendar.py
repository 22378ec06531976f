"""Counting in years, days and hours: the fields of a moment, adding to it and rounding it."""

from collections.abc import Callable
from typing import Final

from cdc_sieve.events.columns.temporal import civil_from_days, days_from_civil
from cdc_sieve.events.columns.types import ColumnType, Kind
from cdc_sieve.events.columns.values import (
    INFINITY,
    NS_PER_DAY,
    NS_PER_MS,
    NS_PER_SECOND,
    NS_PER_US,
    Time,
    Timestamp,
)
from cdc_sieve.sql.arithmetic import cut_quotient
from cdc_sieve.sql.casts import day_of, midnight, on_calendar
from cdc_sieve.sql.errors import WrongTypeError
from cdc_sieve.sql.expressions import Convert, Operation, unchanged
from cdc_sieve.sql.types import BIGINT, INT, INTEGERS, TEMPORALS, require

MONTHS_IN: Final = {
    "MILLENNIUM": 12_000,
    "CENTURY": 1_200,
    "DECADE": 120,
    "YEAR": 12,
    "QUARTER": 3,
    "MONTH": 1,
}
NANOS_IN: Final = {
    "WEEK": 7 * NS_PER_DAY,
    "DAY": NS_PER_DAY,
    "HOUR": 3600 * NS_PER_SECOND,
    "MINUTE": 60 * NS_PER_SECOND,
    "SECOND": NS_PER_SECOND,
    "MILLISECOND": NS_PER_MS,
    "MICROSECOND": NS_PER_US,
    "NANOSECOND": 1,
}
_MAX_NANOS: Final = 999_999_999 * 365 * NS_PER_DAY
# 1970-01-01 was a Thursday, this many days after a Monday.
_EPOCH_WEEKDAY: Final = 3


def _civil(nanos: int) -> tuple[int, int, int]:
    return civil_from_days(nanos // NS_PER_DAY)


def _month_number(nanos: int) -> int:
    year, month, _ = _civil(nanos)
    return year * 12 + month - 1


def _month_start(month_number: int) -> int:
    return days_from_civil(month_number // 12, month_number % 12 + 1, 1) * NS_PER_DAY


def last_day(nanos: int) -> int:
    return _month_start(_month_number(on_calendar(nanos)) + 1) - NS_PER_DAY


def _weekday(nanos: int) -> int:
    """0 is Monday."""
    return (nanos // NS_PER_DAY + _EPOCH_WEEKDAY) % 7


def _day_of_year(nanos: int) -> int:
    return nanos // NS_PER_DAY - days_from_civil(_civil(nanos)[0], 1, 1) + 1


def _thursday(nanos: int) -> int:
    """An ISO week belongs to the year that its Thursday is in."""
    return nanos + (3 - _weekday(nanos)) * NS_PER_DAY


DATE_FIELDS: Final[dict[str, Callable[[int], int]]] = {
    "MILLENNIUM": lambda nanos: (_civil(nanos)[0] + 999) // 1000,
    "CENTURY": lambda nanos: (_civil(nanos)[0] + 99) // 100,
    "DECADE": lambda nanos: _civil(nanos)[0] // 10,
    "YEAR": lambda nanos: _civil(nanos)[0],
    "ISOYEAR": lambda nanos: _civil(_thursday(nanos))[0],
    "QUARTER": lambda nanos: (_civil(nanos)[1] + 2) // 3,
    "MONTH": lambda nanos: _civil(nanos)[1],
    "WEEK": lambda nanos: (_day_of_year(_thursday(nanos)) + 6) // 7,
    "DAY": lambda nanos: _civil(nanos)[2],
    "DOY": _day_of_year,
    "DOW": lambda nanos: (_weekday(nanos) + 1) % 7 + 1,
    "ISODOW": lambda nanos: _weekday(nanos) + 1,
}
CLOCK_FIELDS: Final[dict[str, Callable[[int], int]]] = {
    "HOUR": lambda nanos: nanos // NANOS_IN["HOUR"],
    "MINUTE": lambda nanos: nanos // NANOS_IN["MINUTE"] % 60,
    "SECOND": lambda nanos: nanos // NS_PER_SECOND % 60,
    "MILLISECOND": lambda nanos: nanos % NS_PER_SECOND // NS_PER_MS,
    "MICROSECOND": lambda nanos: nanos % NS_PER_SECOND // NS_PER_US,
    "NANOSECOND": lambda nanos: nanos % NS_PER_SECOND,
}
UNITS: Final = (*DATE_FIELDS, *CLOCK_FIELDS, "EPOCH")


def _to_nanos(moment: ColumnType, unit: str) -> Convert | None:
    require(moment, TEMPORALS, "a date, time or timestamp")
    if moment.kind is Kind.TIME and unit in DATE_FIELDS:
        raise WrongTypeError(f"a TIME has no {unit}")
    return midnight if moment.kind is Kind.DATE else None


def _from_nanos(moment: ColumnType) -> Convert:
    makers: dict[Kind, Convert] = {Kind.DATE: day_of, Kind.TIME: Time, Kind.ANY: unchanged}
    return makers.get(moment.kind, Timestamp)


def _require_length(unit: str) -> None:
    if unit not in MONTHS_IN and unit not in NANOS_IN:
        raise WrongTypeError(f"{unit} is not a length of time")


def extract(unit: str, moment: ColumnType) -> Operation:
    def field(nanos: int) -> int:
        on_calendar(nanos)
        if unit == "EPOCH":
            return cut_quotient(nanos, NS_PER_SECOND)
        if unit in DATE_FIELDS:
            return DATE_FIELDS[unit](nanos)
        # A TIME may be negative or past 24:00:00.
        if moment.kind is Kind.TIME:
            return CLOCK_FIELDS[unit](abs(nanos)) * (-1 if nanos < 0 else 1)
        return CLOCK_FIELDS[unit](nanos % NS_PER_DAY)

    return Operation(BIGINT, field, [_to_nanos(moment, unit)])


def _plus_months(nanos: int, months: int) -> int:
    """The day of the month stays, or becomes the month's last."""
    month = _month_number(nanos)
    start, end = _month_start(month + months), _month_start(month + months + 1)
    clock = nanos % NS_PER_DAY
    return min(start + nanos - _month_start(month), end - NS_PER_DAY + clock)


def add(unit: str, amount: ColumnType, moment: ColumnType) -> Operation:
    _require_length(unit)
    require(amount, INTEGERS, "a whole number of units")
    result = moment
    if moment.kind is Kind.DATE and unit in CLOCK_FIELDS:
        result = ColumnType(Kind.TIMESTAMP, 6)
    make = _from_nanos(result)
    is_time = moment.kind is Kind.TIME

    def plus(count: int, nanos: int) -> object:
        if abs(nanos) >= INFINITY:
            return make(nanos)
        if unit in MONTHS_IN:
            moved = _plus_months(nanos, count * MONTHS_IN[unit])
        else:
            moved = nanos + count * NANOS_IN[unit]
        if abs(moved) > _MAX_NANOS:
            raise OverflowError
        return make(moved % NS_PER_DAY if is_time and 0 <= nanos < NS_PER_DAY else moved)

    return Operation(result, plus, (None, _to_nanos(moment, "HOUR" if unit == "DAY" else unit)))


def add_interval(unit: str, amount: ColumnType, moment: ColumnType) -> Operation:
    """Unlike TIMESTAMPADD, `+` leaves a date a date: only the interval's whole days count."""
    if moment.kind is not Kind.DATE or unit != "NANOSECOND":
        return add(unit, amount, moment)
    in_days = (lambda nanos: cut_quotient(nanos, NS_PER_DAY), midnight)
    return Operation(moment, add("DAY", amount, moment).compute, in_days)


def difference(unit: str, start: ColumnType, end: ColumnType) -> Operation:
    """How many whole units lie between two moments."""
    _require_length(unit)
    kinds = {start.kind, end.kind} - {Kind.ANY}
    if Kind.TIME in kinds and len(kinds) > 1:
        raise WrongTypeError("cannot count between a TIME and a date")

    def count(first: int, second: int) -> int:
        if on_calendar(first) > on_calendar(second):
            return -count(second, first)
        if unit in NANOS_IN:
            return (second - first) // NANOS_IN[unit]
        months = _month_number(second) - _month_number(first)
        return (months - (_plus_months(first, months) > second)) // MONTHS_IN[unit]

    return Operation(INT, count, (_to_nanos(start, unit), _to_nanos(end, unit)))


def _floor(unit: str, nanos: int) -> int:
    if unit in NANOS_IN:
        # Flink's weeks are floored to Sunday.
        shift = (_EPOCH_WEEKDAY + 1) * NS_PER_DAY if unit == "WEEK" else 0
        return nanos - (nanos + shift) % NANOS_IN[unit]
    month = _month_number(nanos)
    first_year = 12 if unit in ("CENTURY", "MILLENNIUM") else 0
    return _month_start(month - (month - first_year) % MONTHS_IN[unit])


def round_to(is_up: bool, unit: str, moment: ColumnType) -> Operation:
    _require_length(unit)
    make = _from_nanos(moment)

    def rounded(nanos: int) -> object:
        floor = _floor(unit, nanos) if abs(nanos) < INFINITY else nanos
        if not is_up or floor == nanos:
            return make(floor)
        if unit in NANOS_IN:
            return make(floor + NANOS_IN[unit])
        return make(_plus_months(floor, MONTHS_IN[unit]))

    return Operation(moment, rounded, [_to_nanos(moment, unit)])
