"""Reading a date or time column, whether it holds a count, text or Debezium's structure."""

from collections.abc import Callable
from typing import Final

from cdc_sieve.events.columns import temporal
from cdc_sieve.events.columns.types import ColumnType, Kind
from cdc_sieve.events.columns.unavailable import is_placeholder, misfit
from cdc_sieve.events.columns.values import (
    INFINITY,
    NS_PER_DAY,
    NS_PER_SECOND,
    Date,
    Json,
    Reader,
    Time,
    Timestamp,
    Value,
)
from cdc_sieve.events.errors import FieldError, RulesMismatchError

# What Debezium makes of PostgreSQL's infinities. They differ by unit, version and snapshot.
_INFINITE_DAYS: Final = {2146033979: INFINITY, -2147472692: INFINITY, -2147472691: -INFINITY}
_INFINITE_COUNTS: Final = {
    9223372036825200000: INFINITY,
    -9223372036832400000: -INFINITY,
    2**63 - 1: INFINITY,
    -(2**63): -INFINITY,
}
_SPECIAL_VALUES: Final = {"POSITIVE_INFINITY": INFINITY, "NEGATIVE_INFINITY": -INFINITY}

# The largest count of each kind whose text can be read back: 9 digits of year, 3 of hours.
_MAX_DAYS: Final = 2**31
_MAX_TIME_NS: Final = 1000 * 3600 * NS_PER_SECOND - 1
_MAX_COUNT: Final = 9223372036825200000 - 1

# These give a Value, not an int: compiled code turns whatever it holds as `int` into a plain one.
_CLASSES: Final[dict[Kind, Callable[[int], Value]]] = {
    Kind.DATE: Date,
    Kind.TIME: Time,
    Kind.TIMESTAMP: Timestamp,
    Kind.TIMESTAMP_LTZ: Timestamp,
}


def temporal_reader(column: ColumnType) -> Reader:
    count, as_value = count_reader(column), _CLASSES[column.kind]

    def read(value: Json) -> Value:
        return None if value is None else as_value(count(value))

    return read


def count_reader(column: ColumnType) -> Callable[[Json], int]:
    """Give days for a DATE and nanoseconds otherwise. The value is not null."""
    kind = column.kind
    unit = 1 if kind is Kind.DATE else column.unit_ns or 0
    infinities = {Kind.DATE: _INFINITE_DAYS, Kind.TIME: {}}.get(kind, _INFINITE_COUNTS)
    limit = {Kind.DATE: _MAX_DAYS, Kind.TIME: _MAX_TIME_NS // (unit or 1)}.get(kind, _MAX_COUNT)
    ordinary = limit // 4
    zoned = column.zoned or kind is Kind.TIMESTAMP_LTZ
    is_date, is_time = kind is Kind.DATE, kind is Kind.TIME

    def read(value: Json) -> int:
        if type(value) is str and not is_placeholder(value):
            if is_date:
                return temporal.parse_date(value)
            if is_time:
                return temporal.parse_time(value, zoned)
            return temporal.parse_timestamp(value, zoned)
        if type(value) is not int:
            return _neither_text_nor_count(value, kind)
        if not unit:
            raise RulesMismatchError(
                f"a {kind.value} is a number of unknown unit; declare its precision in "
                f"`columns`: {kind.value}(3) for milliseconds, {kind.value}(6) for microseconds"
            )
        count: int = value
        # Compiled code compares and hashes the limits slowly, as they are over a machine word.
        if not -ordinary <= count <= ordinary:
            if count in infinities:
                return infinities[count]
            if not -limit <= count <= limit:
                raise FieldError(f"the number is out of range for a {kind.value}")
        return count * unit

    return read


def _neither_text_nor_count(value: Json, kind: Kind) -> int:
    if type(value) is dict:
        return _structured(value, kind)
    # MongoDB's `$date`, its only type for dates too.
    if type(value) is Timestamp and kind is not Kind.TIME:
        if kind is not Kind.DATE:
            return value
        if value % NS_PER_DAY == 0:
            return value // NS_PER_DAY
    raise misfit(value, f"a {kind.value}")


def _structured(parts: dict[str, Json], kind: Kind) -> int:
    """Debezium's `time.precision.mode=structured`."""
    special = parts.get("specialValue")
    if kind is not Kind.TIME and type(special) is str and special in _SPECIAL_VALUES:
        return _SPECIAL_VALUES[special]

    def part(name: str, low: int, high: int, default: int | None = None) -> int:
        number = parts.get(name)
        number = default if number is None else number
        if type(number) is not int or not low <= number <= high:
            raise FieldError(f"expected a {kind.value}, found an object with no valid `{name}`")
        return number

    days = 0
    if kind is not Kind.TIME:
        year = part("year", -999_999_999, 999_999_999)
        days = temporal.days_from_civil(year, part("month", 1, 12), part("day", 1, 31))
    if kind is Kind.DATE:
        return days
    seconds = part("hour", 0, 24) * 3600 + part("minute", 0, 59) * 60 + part("second", 0, 59)
    clock = seconds * NS_PER_SECOND + part("nanos", 0, NS_PER_SECOND - 1, 0)
    offset = part("offsetSeconds", -64_800, 64_800, 0) * NS_PER_SECOND
    if kind is Kind.TIME:
        return temporal.time_in_utc(clock, offset)
    return days * NS_PER_DAY + clock - offset
