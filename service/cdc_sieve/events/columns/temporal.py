"""Dates and times as text, and the calendar behind them.

The calendar is Java's: proleptic Gregorian with a year 0, and a sign on a year outside 0 to 9999.
Text that is not a value raises FieldError. The host's time zone plays no part.
"""

import re
from datetime import date
from typing import Final

from librt.strings import StringWriter
from mypy_extensions import i64

from cdc_sieve.events.columns.values import INFINITY, NS_PER_DAY, NS_PER_SECOND, ZERO_DATE
from cdc_sieve.events.errors import FieldError
from cdc_sieve.events.remembering import remember

_EPOCH_ORDINAL: Final = date(1970, 1, 1).toordinal()
# The calendar repeats every 400 years, which stretches `date` over any year.
_DAYS_PER_ERA: Final = 146_097
# Beyond any finite timestamp, and unlike INFINITY a machine word, which is quick to compare.
_FINITE_DAYS: Final = 2**60
_DAYS_KEPT: Final = 16_384
_DAY_OF_TEXT: Final[dict[str, int]] = {}
_TEXT_OF_DAY: Final[dict[int, str]] = {}

_DAY: Final = re.compile(r"([+-]?\d{4,9})-(\d\d)-(\d\d)", re.ASCII)
_SHORTEST_DAY: Final = 10
_LONGEST_DAY: Final = 16
_OFFSET: Final = re.compile(r"[+-](?:0\d|1[0-8])(?::?[0-5]\d){0,2}", re.ASCII)
_NO_CLOCK: Final = -1
_A_TIMESTAMP: Final = "a timestamp such as 2024-03-05 10:20:30.12"
_ZERO_DATE: Final = re.compile(r"0000-00-00(?:[ T]00:00:00(?:\.0{1,9})?)?")
_INFINITIES: Final = {"infinity": INFINITY, "+infinity": INFINITY, "-infinity": -INFINITY}

# Looking digits up takes a fraction of the time that formatting them does.
_THREE_DIGITS: Final = [f"{number:03}" for number in range(1000)]
_LAST_DIGITS: Final = [digits.rstrip("0") for digits in _THREE_DIGITS]
_TWO_DIGITS: Final = [f"{number:02}" for number in range(60)]
_MINUTES_OF_DAY: Final = [f"{minute // 60:02}:{minute % 60:02}:" for minute in range(24 * 60)]


def days_from_civil(year: int, month: int, day: int) -> int:
    era, year_of_era = divmod(year - 1, 400)
    try:
        ordinal = date(year_of_era + 1, month, day).toordinal()
    except ValueError, OverflowError:
        raise FieldError("no such day in the calendar") from None
    return era * _DAYS_PER_ERA + ordinal - _EPOCH_ORDINAL


def civil_from_days(days: int) -> tuple[int, int, int]:
    """Year, month and day."""
    era, day_of_era = divmod(days + _EPOCH_ORDINAL - 1, _DAYS_PER_ERA)
    civil = date.fromordinal(day_of_era + 1)
    return era * 400 + civil.year, civil.month, civil.day


def parse_date(text: str) -> int:
    days = _days_in_text(text.removesuffix("Z"))
    return _off_calendar(text, "a date such as 2024-03-05") if days is None else days


def parse_time(text: str, zoned: bool | None = None) -> int:
    """MySQL's TIME is a duration, so hours may be negative or past 24. See `parse_timestamp`."""
    is_negative = text.startswith("-")
    nanos, zone = _clock_and_zone(text, 1 if is_negative else 0, 3)
    if nanos == _NO_CLOCK:
        raise FieldError("expected a time such as 10:20:30.12")
    return time_in_utc(-nanos if is_negative else nanos, _offset_nanos(zone, zoned))


def time_in_utc(nanos: int, offset_nanos: int) -> int:
    return (nanos - offset_nanos) % NS_PER_DAY if offset_nanos else nanos


def parse_timestamp(text: str, zoned: bool | None = None) -> int:
    """Read SQL or ISO 8601 text, in UTC if it has a zone.

    With `zoned` true it must have one. With false it may only have UTC, which is how Debezium's
    `isostring` mode writes a column that has none.
    """
    day_end: i64 = _SHORTEST_DAY
    while not (_has(text, day_end, ord("T")) or _has(text, day_end, ord(" "))):
        if day_end == _LONGEST_DAY:
            return _off_calendar(text, _A_TIMESTAMP)
        day_end += 1
    clock, zone = _clock_and_zone(text, day_end + 1, 2)
    days = None if clock == _NO_CLOCK else _days_in_text(text[:day_end])
    if days is None:
        return _off_calendar(text, _A_TIMESTAMP)
    if clock > NS_PER_DAY:
        raise FieldError("no such time of day")
    return days * NS_PER_DAY + int(clock) - _offset_nanos(zone, zoned)


def _days_in_text(day: str) -> int | None:
    """None unless it is `year-MM-DD`."""
    known = _DAY_OF_TEXT.get(day)
    if known is not None:
        return known
    match = _DAY.fullmatch(day)
    if match is None or day.startswith("0000-00"):
        return None
    days = days_from_civil(int(match[1]), int(match[2]), int(match[3]))
    return remember(_DAY_OF_TEXT, day, days, _DAYS_KEPT)


def _clock_and_zone(text: str, start: i64, most_hour_digits: i64) -> tuple[i64, str]:
    """The nanoseconds and the zone in `HH:MM[:SS[.fraction]][zone]`, or _NO_CLOCK.

    A regular expression takes several times as long.
    """
    hours, at = _digits(text, start, most_hour_digits)
    minutes = _sixtieths(text, at)
    if at - start < 2 or minutes < 0:
        return _NO_CLOCK, ""
    nanos = (hours * 60 + minutes) * 60 * NS_PER_SECOND
    at += 3
    seconds = _sixtieths(text, at)
    if seconds >= 0:
        nanos += seconds * NS_PER_SECOND
        at += 3
        if _has(text, at, ord(".")):
            fraction, end = _digits(text, at + 1, 9)
            for _ in range(end, at + 10):
                fraction *= 10
            nanos, at = nanos + fraction, end
    zone = text[at:]
    if zone and zone != "Z" and not _OFFSET.fullmatch(zone):
        return _NO_CLOCK, ""
    return nanos, zone


def _sixtieths(text: str, start: i64) -> i64:
    """The number in `:00` to `:59`, or -1."""
    number, end = _digits(text, start + 1, 2)
    if not _has(text, start, ord(":")) or end != start + 3 or number >= 60:
        return -1
    return number


def _digits(text: str, start: i64, most: i64) -> tuple[i64, i64]:
    """The number that up to `most` digits spell, and where they end."""
    number: i64 = 0
    at = start
    while at < start + most and at < len(text):
        digit: i64 = ord(text[at]) - ord("0")
        if not 0 <= digit <= 9:
            break
        number = number * 10 + digit
        at += 1
    return number, at


def _has(text: str, at: i64, letter: i64) -> bool:
    return at < len(text) and ord(text[at]) == letter


def _off_calendar(text: str, expected: str) -> int:
    value = ZERO_DATE if _ZERO_DATE.fullmatch(text) else _INFINITIES.get(text.lower())
    if value is None:
        raise FieldError(f"expected {expected}")
    return value


def _offset_nanos(zone: str, zoned: bool | None) -> int:
    if not zone:
        if zoned:
            raise FieldError("the type has a time zone but the text has none")
        return 0
    if zone == "Z":
        return 0
    digits = zone[1:].replace(":", "").ljust(6, "0")
    nanos = (int(digits[:2]) * 3600 + int(digits[2:4]) * 60 + int(digits[4:])) * NS_PER_SECOND
    if nanos and zoned is False:
        raise FieldError("the text has a time zone but the type has none")
    return -nanos if zone[0] == "-" else nanos


def date_text(days: int) -> str:
    return _TEXT_OF_DAY.get(days) or remember(_TEXT_OF_DAY, days, _spell_date(days), _DAYS_KEPT)


def _spell_date(days: int) -> str:
    if not -INFINITY < days < INFINITY:
        return "0000-00-00" if days == ZERO_DATE else "infinity" if days > 0 else "-infinity"
    year, month, day = civil_from_days(days)
    sign = "-" if year < 0 else "+" if year > 9999 else ""
    return f"{sign}{abs(year):04}-{month:02}-{day:02}"


def time_text(nanos: int) -> str:
    writer = StringWriter()
    if nanos < 0:
        writer.write("-")
    _write_clock(writer, abs(nanos))
    return writer.getvalue()


def timestamp_text(nanos: int, separator: str = " ", zone: str = "") -> str:
    """`separator` is a space in SQL and `T` in ISO 8601; `zone` is `Z` or nothing."""
    days = nanos // NS_PER_DAY
    if not -_FINITE_DAYS < days < _FINITE_DAYS:
        return f"0000-00-00{separator}00:00:00" if nanos == ZERO_DATE else date_text(nanos)
    writer = StringWriter()
    writer.write(date_text(days))
    writer.write(separator)
    _write_clock(writer, nanos % NS_PER_DAY)
    writer.write(zone)
    return writer.getvalue()


def _write_clock(writer: StringWriter, nanos: int) -> None:
    """As Flink writes it: always with seconds, and the fraction without trailing zeros."""
    seconds, fraction = nanos // NS_PER_SECOND, nanos % NS_PER_SECOND
    minutes = seconds // 60
    writer.write(
        _MINUTES_OF_DAY[minutes] if minutes < 1440 else f"{minutes // 60}:{minutes % 60:02}:"
    )
    writer.write(_TWO_DIGITS[seconds % 60])
    if fraction:
        writer.write(".")
    while fraction:
        digits, fraction = fraction // 1_000_000, fraction % 1_000_000 * 1000
        writer.write(_THREE_DIGITS[digits] if fraction else _LAST_DIGITS[digits])
