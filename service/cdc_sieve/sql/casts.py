"""Converting a value to another type, for CAST and wherever two types meet."""

import re
from decimal import Decimal
from functools import partial
from typing import Any, Final

from cdc_sieve.events.columns.decimals import as_number
from cdc_sieve.events.columns.scalars import nearest_float32
from cdc_sieve.events.columns.temporal import parse_time, parse_timestamp
from cdc_sieve.events.columns.types import INTEGER_BITS, UNTYPED, ColumnType, Kind
from cdc_sieve.events.columns.values import INFINITY, NS_PER_DAY, Date, Time, Timestamp
from cdc_sieve.events.errors import FieldError
from cdc_sieve.sql.decimals import EXACT, fitted, rounded
from cdc_sieve.sql.errors import BadValueError, WrongTypeError
from cdc_sieve.sql.expressions import (
    VALUE_FAILURES,
    Convert,
    Expression,
    Kernels,
    Operation,
    apply,
    unchanged,
)
from cdc_sieve.sql.rendering import as_text, shortest_decimal
from cdc_sieve.sql.types import CONTAINERS, DATES, FLOATS, NUMBERS, TEMPORALS, element_of

_TRUTHS: Final = {
    **dict.fromkeys(("t", "true", "y", "yes", "1"), True),
    **dict.fromkeys(("f", "false", "n", "no", "0"), False),
}
_LONE_DIGIT: Final = re.compile(r"(?<![\d.])\d(?!\d)")
_MOST_FIELDS: Final = 10
_DATE_ALONE: Final = re.compile(r"([+-]?\d{4,9}-\d\d)(-\d\d)?")
_SQL_TIMESTAMP: Final = re.compile(r"[-\d]+( [\d:.]+)?")


def _two_digit_fields(text: str) -> str:
    text = text.strip()
    return _LONE_DIGIT.sub(r"0\g<0>", text, count=_MOST_FIELDS)


def timestamp_from_text(text: str) -> Timestamp:
    """Flink also takes a date or a month alone, and fields of one digit."""
    text = _two_digit_fields(text)
    if date := _DATE_ALONE.fullmatch(text):
        text = f"{date[1]}{date[2] or '-01'} 00:00:00"
    return Timestamp(parse_timestamp(text))


def timestamp_or_null(text: str) -> Timestamp | None:
    """For what gives NULL in Flink rather than fail. ISO 8601 text does, so it does here too."""
    try:
        return timestamp_from_text(text) if _SQL_TIMESTAMP.fullmatch(text.strip()) else None
    except FieldError:
        return None


def midnight(days: int) -> Timestamp:
    return Timestamp(days * NS_PER_DAY if abs(days) < INFINITY else days)


def day_of(nanos: int) -> Date:
    return Date(nanos // NS_PER_DAY if abs(nanos) < INFINITY else nanos)


def on_calendar(moment: int) -> int:
    if abs(moment) >= INFINITY:
        raise BadValueError("infinity and the zero date have no fields")
    return moment


def _truth_from_text(text: str) -> bool:
    truth = _TRUTHS.get(text.strip().lower())
    if truth is None:
        raise BadValueError("the text is not a boolean")
    return truth


def _number_from_text(text: str) -> Decimal:
    return as_number(text, "a number")


def _to_number(source: ColumnType, target: ColumnType) -> Convert:
    number: Convert = _number_from_text if source.kind is Kind.STRING else unchanged
    if target.kind is Kind.DOUBLE:
        return lambda value: float(number(value))
    if target.kind is Kind.FLOAT:
        return lambda value: nearest_float32(float(number(value)))
    if target.kind is Kind.DECIMAL:
        exact: Convert = shortest_decimal if source.kind in FLOATS else Decimal
        return lambda value: fitted(exact(number(value)), target)
    limit = 1 << INTEGER_BITS[target.kind] - 1

    def to_integer(value: Any) -> int:
        if isinstance(value, str) and "e" in value.lower():
            raise BadValueError("the text is not an integer")
        value = number(value)
        if value != value or not -limit - 1 < value < limit:
            raise BadValueError(f"the number is out of range for {target.kind.value}")
        return int(value)

    return to_integer


def _to_temporal(source: Kind, target: ColumnType) -> Convert | None:
    """Digits past the target's precision are cut off."""
    step = 10 ** (9 - (9 if target.precision is None else target.precision))
    if target.kind is Kind.TIME and source is Kind.STRING:
        return lambda text: Time(parse_time(_two_digit_fields(text)) // step * step)
    if target.kind is Kind.TIME and source is Kind.TIME:
        return lambda nanos: Time(nanos // step * step)
    if Kind.DATE in (source, target.kind) and Kind.TIME in (source, target.kind):
        return None
    moment: Convert = unchanged
    if source in (Kind.STRING, Kind.DATE):
        moment = timestamp_from_text if source is Kind.STRING else midnight
    if target.kind is Kind.DATE:
        return lambda value: day_of(moment(value))
    if target.kind is Kind.TIME:
        return lambda nanos: Time(on_calendar(nanos) % NS_PER_DAY // step * step)

    def to_timestamp(value: Any) -> Timestamp:
        nanos = moment(value)
        return Timestamp(nanos - nanos % step if abs(nanos) < INFINITY else nanos)

    return to_timestamp


def member_converter(source: ColumnType, target: ColumnType) -> Convert:
    """A converter for a value that may be null or untyped."""
    convert = Kernels(partial(cast, target), [source], {}).compute
    return lambda value: None if value is None else convert(value)


def _to_container(source: ColumnType, target: ColumnType) -> Convert | None:
    if target.kind is Kind.ROW:
        if len(source.fields) != len(target.fields):
            return None
        members = [
            (old[0], new[0], member_converter(old[1], new[1]))
            for old, new in zip(source.fields, target.fields, strict=True)
        ]
        return lambda row: {new: convert(row[old]) for old, new, convert in members}
    element = member_converter(element_of(source), element_of(target))
    if target.kind is Kind.ARRAY:
        return lambda values: [element(value) for value in values]
    key = member_converter(source.key or UNTYPED, target.key or UNTYPED)
    return lambda entries: {key(name): element(value) for name, value in entries.items()}


def _converter(source: ColumnType, target: ColumnType) -> Convert | None:
    old, new = source.kind, target.kind
    if Kind.ANY in (old, new) or source == target:
        return unchanged
    if new is Kind.STRING:
        return lambda value: as_text(value, source)
    if new in NUMBERS and old in (*NUMBERS, Kind.STRING, Kind.BOOLEAN):
        return _to_number(source, target)
    if new is Kind.BOOLEAN and old in (*NUMBERS, Kind.STRING, Kind.BOOLEAN):
        return _truth_from_text if old is Kind.STRING else bool
    if new in TEMPORALS and old in (*TEMPORALS, Kind.STRING):
        return _to_temporal(old, target)
    if new is Kind.BYTES and old in (Kind.STRING, Kind.BYTES):
        return str.encode if old is Kind.STRING else unchanged
    return _to_container(source, target) if old is new else None


def converter(source: ColumnType, target: ColumnType) -> Convert:
    convert = _converter(source, target)
    if convert is None:
        message = f"cannot cast {source.kind.value} to {target.kind.value}"
        if source.kind in NUMBERS and target.kind in DATES:
            message += "; TO_TIMESTAMP_LTZ(number, precision) reads an epoch number"
        raise WrongTypeError(message)
    return convert


def cast(target: ColumnType, source: ColumnType) -> Operation:
    return Operation(target, converter(source, target))


def try_cast(target: ColumnType, source: ColumnType) -> Operation:
    convert = converter(source, target)

    reads_date = source.kind is Kind.STRING and target.kind in DATES

    def attempt(value: Any) -> Any:
        if reads_date and timestamp_or_null(value) is None:
            return None
        try:
            return convert(value)
        except VALUE_FAILURES:
            return None

    return Operation(target, attempt)


def widener(source: ColumnType, common: ColumnType) -> Convert | None:
    """To a type from `common_type`. Unlike CAST, it cuts nothing off a value that is too wide."""
    if Kind.ANY in (source.kind, common.kind):
        return None
    if common.kind is Kind.DECIMAL:
        return partial(EXACT.add, rounded(Decimal(0), common.scale or 0))
    if source.kind is Kind.DATE and common.kind is not Kind.DATE:
        return midnight
    is_new = source.kind is not common.kind and common.kind in (Kind.BOOLEAN, *FLOATS)
    is_counted = source.kind is Kind.BOOLEAN and common.kind in INTEGER_BITS
    return converter(source, common) if is_new or is_counted or common.kind in CONTAINERS else None


def widened(operand: Expression, common: ColumnType) -> Expression:
    convert = widener(operand.type, common)
    if convert is None:
        return operand
    return apply(operand.node, lambda _: Operation(common, convert), [operand])
