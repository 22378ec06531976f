"""From one decoded value that is not null to what `msgspec.json.encode` should write for it."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Final

from cdc_sieve.events.columns.decimals import as_number, decimal_reader, plain_text, shortest_text
from cdc_sieve.events.columns.epochs import count_reader
from cdc_sieve.events.columns.extended_json import unwrap
from cdc_sieve.events.columns.reading import reader
from cdc_sieve.events.columns.style import Style
from cdc_sieve.events.columns.temporal import date_text, parse_time, time_text, timestamp_text
from cdc_sieve.events.columns.types import INTEGER_BITS, TEMPORAL_KINDS, ColumnType, Kind, Spelling
from cdc_sieve.events.columns.values import Json
from cdc_sieve.events.decoding import as_raw
from cdc_sieve.events.errors import FieldError

type Writer = Callable[[Json], object]

_ZERO_IN_DATE: Final = re.compile(
    r"(\d{4}-(?:00-[0-3]\d|(?:0\d|1[0-2])-00))(?:[ T]([\d:.]+))?", re.ASCII
)


def scalar_writer(column: ColumnType, style: Style) -> Writer | None:
    """Return None if the style leaves this type alone."""
    if column.spelling is Spelling.EXTENDED_JSON:
        write = scalar_writer(replace(column, spelling=Spelling.PLAIN), style)
        return None if write is None else _unwrapping(write)
    if column.kind is Kind.DECIMAL:
        return None if style.decimal_as_plain_number is None else _decimal_writer(column, style)
    if column.kind in TEMPORAL_KINDS:
        standard = style.timestamp_format
        return None if standard is None else _temporal_writer(column, standard == "SQL")
    if not style.typed_scalars:
        return None
    if column.kind in (Kind.FLOAT, Kind.DOUBLE):
        return write_float
    is_typed = column.kind is Kind.BOOLEAN or column.kind in INTEGER_BITS or column.labels
    return reader(column) if is_typed else None


def _unwrapping(write: Writer) -> Writer:
    def write_unwrapped(value: Json) -> object:
        content = unwrap(value)
        return None if content is None else write(content)

    return write_unwrapped


def _decimal_writer(column: ColumnType, style: Style) -> Writer:
    read = decimal_reader(column)
    spell = plain_text if style.decimal_as_plain_number else shortest_text

    def write(value: Json) -> object:
        number = read(value)
        if number.is_finite():
            return as_raw(spell(number))
        if style.finite_decimals:
            raise FieldError(
                "a Connect Decimal cannot be NaN or infinite; "
                "set `schema-include: false`, or leave this column out of `columns`"
            )
        return str(number)

    return write


def write_float(value: Json) -> object:
    """The digits as they came. JSON has no NaN or infinity, so those are text, as in Flink."""
    number = as_number(value, "a number")
    return as_raw(str(number)) if number.is_finite() else str(number)


def _temporal_writer(column: ColumnType, sql: bool) -> Writer:
    count = count_reader(column)
    if column.kind is Kind.TIME:
        zone = "Z" if column.zoned else ""
        return lambda value: time_text(count(value)) + zone
    separator = " " if sql else "T"
    is_date = column.kind is Kind.DATE
    utc = "" if column.kind is Kind.TIMESTAMP else "Z"

    def write(value: Json) -> object:
        try:
            number = count(value)
        except FieldError:
            # MySQL can store a month or day of 0. That is on no calendar, so its digits stay.
            parts = _ZERO_IN_DATE.fullmatch(value) if type(value) is str else None
            if parts is None or is_date != (parts[2] is None):
                raise
            return parts[1] if is_date else parts[1] + separator + time_text(parse_time(parts[2]))
        return date_text(number) if is_date else timestamp_text(number, separator, utc)

    return write
