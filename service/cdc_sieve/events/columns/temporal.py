"""Dates and times as text, and the calendar behind them.

The calendar is Java's: proleptic Gregorian with a year 0, and a sign on a year outside 0 to 9999.
Text that is not a value raises FieldError. The host's time zone plays no part.
"""

import re
from datetime import date, datetime
from functools import lru_cache
from typing import Final

from cdc_sieve.events.columns.values import (
    INFINITY,
    NS_PER_DAY,
    NS_PER_SECOND,
    ZERO_DATE,
    Date,
    Time,
    Timestamp,
)
from cdc_sieve.events.errors import FieldError

_EPOCH_ORDINAL: Final = date(1970, 1, 1).toordinal()
# The calendar repeats every 400 years, which stretches `date` over any year.
_DAYS_PER_ERA: Final = 146_097
# Beyond any finite timestamp, and unlike INFINITY a machine word, which is quick to compare.
_FINITE_DAYS: Final = 2**60
_CACHED_DAYS: Final = 16_384

_DAY: Final = r"([+-]?\d{4,9}-\d\d-\d\d)"
_PAST_THE_HOUR: Final = r":([0-5]\d)(?::([0-5]\d)(?:\.(\d{0,9}))?)?"
_ZONE: Final = r"(Z|[+-](?:0\d|1[0-8])(?::?[0-5]\d){0,2})?"
_DATE: Final = re.compile(f"{_DAY}Z?", re.ASCII)
_TIME: Final = re.compile(rf"(-?)(\d{{2,3}}){_PAST_THE_HOUR}{_ZONE}", re.ASCII)
_TIMESTAMP: Final = re.compile(rf"{_DAY}[ T](\d\d){_PAST_THE_HOUR}{_ZONE}", re.ASCII)
_parse_iso: Final = datetime.fromisoformat
_ZERO_DATE: Final = re.compile(r"0000-00-00(?:[ T]00:00:00(?:\.0{1,9})?)?")
_INFINITIES: Final = {"infinity": INFINITY, "+infinity": INFINITY, "-infinity": -INFINITY}

# Looking digits up takes a fraction of the time that formatting them does.
_THREE_DIGITS: Final = [f"{number:03}" for number in range(1000)]
_TWO_DIGITS: Final = [f"{number:02}" for number in range(60)]
_MINUTES_OF_DAY: Final = [f"{minute // 60:02}:{minute % 60:02}:" for minute in range(24 * 60)]


def days_from_civil(year: int, month: int, day: int) -> int:
    era, year_of_era = divmod(year - 1, 400)
    try:
        ordinal = date(year_of_era + 1, month, day).toordinal()
    except (ValueError, OverflowError):
        raise FieldError("no such day in the calendar") from None
    return era * _DAYS_PER_ERA + ordinal - _EPOCH_ORDINAL


def civil_from_days(days: int) -> tuple[int, int, int]:
    """Year, month and day."""
    era, day_of_era = divmod(days + _EPOCH_ORDINAL - 1, _DAYS_PER_ERA)
    civil = date.fromordinal(day_of_era + 1)
    return era * 400 + civil.year, civil.month, civil.day


def parse_date(text: str) -> Date:
    match = _DATE.fullmatch(text)
    if match is None or text == "0000-00-00":
        return Date(_off_calendar(text, "a date such as 2024-03-05"))
    return Date(_days_in_text(match[1]))


def parse_time(text: str, zoned: bool | None = None) -> Time:
    """MySQL's TIME is a duration, so hours may be negative or past 24. See `parse_timestamp`."""
    match = _TIME.fullmatch(text)
    if match is None:
        raise FieldError("expected a time such as 10:20:30.12")
    minus, hours, minutes, seconds, fraction, zone = match.groups()
    nanos = _clock_nanos(hours, minutes, seconds, fraction)
    return time_in_utc(-nanos if minus else nanos, _offset_nanos(zone, zoned))


def time_in_utc(nanos: int, offset_nanos: int) -> Time:
    return Time((nanos - offset_nanos) % NS_PER_DAY if offset_nanos else nanos)


def parse_timestamp(text: str, zoned: bool | None = None) -> Timestamp:
    """Read SQL or ISO 8601 text, in UTC if it has a zone.

    With `zoned` true it must have one. With false it may only have UTC, which is how Debezium's
    `isostring` mode writes a column that has none.
    """
    match = _TIMESTAMP.fullmatch(text)
    if match is None or text.startswith("0000-00"):
        return Timestamp(_off_calendar(text, "a timestamp such as 2024-03-05 10:20:30.12"))
    day, hours, minutes, seconds, fraction, zone = match.groups()
    clock = _clock_nanos(hours, minutes, seconds, fraction)
    if clock > NS_PER_DAY:
        raise FieldError("no such time of day")
    return Timestamp(_days_in_text(day) * NS_PER_DAY + clock - _offset_nanos(zone, zoned))


@lru_cache(_CACHED_DAYS)
def _days_in_text(day: str) -> int:
    """The day number of text that is known to have the shape `year-MM-DD`."""
    return days_from_civil(int(day[:-6]), int(day[-5:-3]), int(day[-2:]))


def _off_calendar(text: str, expected: str) -> int:
    value = ZERO_DATE if _ZERO_DATE.fullmatch(text) else _INFINITIES.get(text.lower())
    if value is None:
        raise FieldError(f"expected {expected}")
    return value


def _clock_nanos(hours: str, minutes: str, seconds: str | None, fraction: str | None) -> int:
    whole = (int(hours) * 3600 + int(minutes) * 60 + int(seconds or 0)) * NS_PER_SECOND
    return whole + int(fraction.ljust(9, "0")) if fraction else whole


def _offset_nanos(zone: str | None, zoned: bool | None) -> int:
    if zone is None:
        if zoned:
            raise FieldError("the type has a time zone but the text has none")
        return 0
    if zone == "Z":
        return 0
    digits = zone[1:].replace(":", "").ljust(4, "0")
    nanos = _clock_nanos(digits[:2], digits[2:4], digits[4:], None)
    if nanos and zoned is False:
        raise FieldError("the text has a time zone but the type has none")
    return -nanos if zone[0] == "-" else nanos


def respelt_utc(text: str, separator: str) -> str | None:
    """Respell `2024-03-05T10:20:30.120Z`, which needs no arithmetic; None for any other form."""
    size = len(text)
    if not 20 <= size <= 30 or text[size - 1] != "Z" or text[10] != "T" or text[11:13] > "23":
        return None
    if (
        text[0] == "0"
        or text[4] != "-"
        or text[7] != "-"
        or text[13] != ":"
        or text[16] != ":"
        or "\0" in text
    ):
        return None
    if size > 20 and not (text[19] == "." and text[20:-1].isdigit() and text.isascii()):
        return None
    try:
        _parse_iso(text)  # With the layout settled, this checks the digits and the calendar.
    except ValueError:
        return None
    clock = text[11:-1]
    return f"{text[:10]}{separator}{clock.rstrip('0').rstrip('.') if size > 20 else clock}Z"


@lru_cache(_CACHED_DAYS)
def date_text(days: int) -> str:
    if not -INFINITY < days < INFINITY:
        return "0000-00-00" if days == ZERO_DATE else "infinity" if days > 0 else "-infinity"
    year, month, day = civil_from_days(days)
    sign = "-" if year < 0 else "+" if year > 9999 else ""
    return f"{sign}{abs(year):04}-{month:02}-{day:02}"


def time_text(nanos: int) -> str:
    """As Flink writes it: always with seconds, and the fraction without trailing zeros."""
    if nanos < 0:
        return "-" + time_text(-nanos)
    seconds = nanos // NS_PER_SECOND
    minutes = seconds // 60
    start = _MINUTES_OF_DAY[minutes] if minutes < 1440 else f"{minutes // 60}:{minutes % 60:02}:"
    fraction = nanos % NS_PER_SECOND
    if fraction:
        millis, micros, rest = fraction // 1_000_000, fraction // 1000 % 1000, fraction % 1000
        return (
            f"{start}{_TWO_DIGITS[seconds % 60]}."
            f"{_THREE_DIGITS[millis]}{_THREE_DIGITS[micros]}{_THREE_DIGITS[rest]}"
        ).rstrip("0")
    return start + _TWO_DIGITS[seconds % 60]


def timestamp_text(nanos: int, separator: str = " ", zone: str = "") -> str:
    """`separator` is a space in SQL and `T` in ISO 8601; `zone` is `Z` or nothing."""
    days = nanos // NS_PER_DAY
    if -_FINITE_DAYS < days < _FINITE_DAYS:
        return f"{date_text(days)}{separator}{time_text(nanos % NS_PER_DAY)}{zone}"
    return f"0000-00-00{separator}00:00:00" if nanos == ZERO_DATE else date_text(nanos)
