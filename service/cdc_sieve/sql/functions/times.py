"""Functions on dates and times. The session's time zone is always UTC."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import lru_cache, partial
from typing import Final
lazy from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cdc_sieve.events.columns.types import ColumnType, Kind
from cdc_sieve.events.columns.values import NS_PER_MS, NS_PER_SECOND, Date, Timestamp
from cdc_sieve.sql import calendar
from cdc_sieve.sql.casts import day_of, timestamp_or_null
from cdc_sieve.sql.decimals import EXACT
from cdc_sieve.sql.errors import BadValueError
from cdc_sieve.sql.expressions import Operation
from cdc_sieve.sql.functions.signatures import plain, typed
from cdc_sieve.sql.functions.time_formats import TimeFormat, time_format
from cdc_sieve.sql.types import BIGINT, DATE, INTEGERS, NUMBERS, STRING, require

_STANDARD: Final = "yyyy-MM-dd HH:mm:ss"
_INSTANT: Final = ColumnType(Kind.TIMESTAMP_LTZ, 3)
_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)
# The years 0 to 9999.
_EPOCH_SECONDS: Final = range(-62_167_219_200, 253_402_300_800)
_UNREADABLE_UNIX_TIMESTAMP: Final = -(2**63)

_SHORTHANDS: Final = {
    "YEAR": ("YEAR", "The year"),
    "QUARTER": ("QUARTER", "1 to 4"),
    "MONTH": ("MONTH", "1 to 12"),
    "WEEK": ("WEEK", "The ISO week, 1 to 53"),
    "DAYOFYEAR": ("DOY", "1 to 366"),
    "DAYOFMONTH": ("DAY", "1 to 31"),
    "DAYOFWEEK": ("DOW", "1 for Sunday to 7 for Saturday"),
    "HOUR": ("HOUR", "The hour"),
    "MINUTE": ("MINUTE", "0 to 59"),
    "SECOND": ("SECOND", "0 to 59"),
}


@lru_cache(64)
def _zone(name: str) -> tzinfo:
    if fixed := re.fullmatch(r"(?:GMT|UTC)?([-+])(\d\d?)(?::?(\d\d))?", name):
        offset = timedelta(hours=int(fixed[2]), minutes=int(fixed[3] or 0))
        return timezone(offset if fixed[1] == "+" else -offset)
    try:
        return ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise BadValueError("expected a time zone such as Europe/Paris or GMT+02:00") from None


def _offset(zone: tzinfo, nanos: int, is_local: bool) -> int:
    moment = _EPOCH + timedelta(seconds=nanos // NS_PER_SECOND)
    there = moment.replace(tzinfo=zone) if is_local else moment.astimezone(zone)
    return (there.utcoffset() or timedelta()) // timedelta(seconds=1) * NS_PER_SECOND


def _convert_zone(text: str, source: tzinfo, target: tzinfo) -> str | None:
    standard = time_format(_STANDARD)
    local = standard.read(text, is_lenient=True)
    if local is None:
        return None
    instant = local - _offset(source, local, is_local=True)
    return standard.write(instant + _offset(target, instant, is_local=False))


def _to_timestamp(text: str, format_: TimeFormat | None = None) -> Timestamp | None:
    """As in Flink, text that does not fit the format is still read if it has the SQL form."""
    nanos = (format_ or time_format(_STANDARD)).read(text)
    nanos = timestamp_or_null(text) if nanos is None else nanos
    return None if nanos is None else Timestamp(nanos - nanos % NS_PER_MS)


def _to_date(text: str, format_: TimeFormat | None = None) -> Date | None:
    nanos = (
        format_.read(text, is_lenient=True)
        if format_
        else timestamp_or_null(text.partition(" ")[0])
    )
    return None if nanos is None else day_of(nanos)


def _from_epoch(number: Decimal | float, precision: int = 3) -> Timestamp | None:
    if not 0 <= precision <= 9:
        raise BadValueError("the precision must be from 0 to 9")
    nanos = EXACT.scaleb(Decimal(str(number)), 9 - precision)
    if not nanos.is_finite() or int(nanos) // NS_PER_SECOND not in _EPOCH_SECONDS:
        return None
    step = min(NS_PER_MS, 10 ** (9 - precision))
    return Timestamp(int(nanos) // step * step)


def _zoned(text: str, format_: TimeFormat | None = None, zone: tzinfo = UTC) -> Timestamp | None:
    local = _to_timestamp(text, format_)
    return None if local is None else Timestamp(local - _offset(zone, local, is_local=True))


def _to_instant(value: ColumnType, *rest: ColumnType) -> Operation:
    require(value, (*NUMBERS, Kind.STRING), "a number or text")
    is_text = value.kind is Kind.STRING or any(type_.kind is Kind.STRING for type_ in rest)
    if is_text:
        for type_ in (value, *rest):
            require(type_, [Kind.STRING], "text")
        return Operation(_INSTANT, _zoned, (None, time_format, _zone)[: 1 + len(rest)])
    for type_ in rest:
        require(type_, INTEGERS, "an integer as the precision")
    return Operation(_INSTANT, _from_epoch)


def _unix_timestamp(text: str, format_: TimeFormat | None = None) -> int:
    nanos = (format_ or time_format(_STANDARD)).read(text, is_lenient=True)
    return _UNREADABLE_UNIX_TIMESTAMP if nanos is None else nanos // NS_PER_SECOND


def _from_unixtime(seconds: int, format_: TimeFormat | None = None) -> str:
    return (format_ or time_format(_STANDARD)).write(seconds * NS_PER_SECOND)


FUNCTIONS: Final = (
    typed(
        "EXTRACT(unit FROM moment)",
        calendar.extract,
        f"One of {', '.join(f'`{unit}`' for unit in calendar.UNITS)}",
    ),
    *(
        typed(f"{name}(moment)", partial(calendar.extract, unit), summary)
        for name, (unit, summary) in _SHORTHANDS.items()
    ),
    typed("FLOOR(moment TO unit)", partial(calendar.round_to, False), "Rounded down to the unit"),
    typed(
        "CEIL|CEILING(moment TO unit)", partial(calendar.round_to, True), "Rounded up to the unit"
    ),
    plain(
        "LAST_DAY(timestamp)",
        DATE,
        lambda nanos: None if nanos is None else day_of(calendar.last_day(nanos)),
        "The last day of its month",
    ),
    typed("TIMESTAMPADD(unit, count, moment)", calendar.add, "So many units later"),
    typed(
        "TIMESTAMPDIFF(unit, moment, moment)",
        calendar.difference,
        "The whole units from the first to the second",
    ),
    plain(
        "DATE_FORMAT(timestamp, format)",
        STRING,
        lambda nanos, format_: None if nanos is None else format_.write(nanos),
        "As text",
        format=time_format,
    ),
    plain("TO_DATE(text[, format])", DATE, _to_date, "A date, or NULL", format=time_format),
    plain(
        "TO_TIMESTAMP(text[, format])",
        ColumnType(Kind.TIMESTAMP, 3),
        _to_timestamp,
        "A timestamp, or NULL",
        format=time_format,
    ),
    typed(
        "TO_TIMESTAMP_LTZ(value[, value])",
        _to_instant,
        "From an epoch number and its precision (0 is seconds; 3, the default, milliseconds), "
        "or from text and its format",
    ),
    typed("TO_TIMESTAMP_LTZ(text, format, zone)", _to_instant, "From text in that time zone"),
    plain(
        "UNIX_TIMESTAMP(text[, format])",
        BIGINT,
        _unix_timestamp,
        "Seconds since the epoch; the least BIGINT if the text does not fit",
        format=time_format,
    ),
    plain(
        "FROM_UNIXTIME(integer[, format])",
        STRING,
        _from_unixtime,
        "Seconds since the epoch, as text",
        format=time_format,
    ),
    plain(
        "CONVERT_TZ(text, zone, zone)",
        STRING,
        _convert_zone,
        "The same instant in the second zone, as text",
        zone=_zone,
    ),
)
