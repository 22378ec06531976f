"""Exact numbers: reading each spelling of a decimal, and writing Flink's two."""

import re
from binascii import a2b_base64
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from typing import Final

from cdc_sieve.events.columns.types import ColumnType, Spelling
from cdc_sieve.events.columns.unavailable import (
    UnavailableValueError,
    is_placeholder,
    misfit,
)
from cdc_sieve.events.columns.values import Json, Reader
from cdc_sieve.events.errors import FieldError

# On each side of the point. It is the largest precision that PostgreSQL lets a column declare.
MAX_DIGITS: Final = 1000

_TOO_LONG: Final = f"the number has over {MAX_DIGITS} digits on one side of the point"
# Enough for twice MAX_DIGITS, as text or base64. Converting digits takes quadratic time.
_MAX_TEXT: Final = 2 * MAX_DIGITS + 16
# Shorter base64 is neither the placeholder nor near the limit.
_SHORT_BASE64: Final = 32
_EXACT: Final = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
_NUMBER: Final = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,9})?", re.ASCII)
# Debezium's string mode, Java and PostgreSQL each have their own words.
_NOT_FINITE: Final = {
    "nan": Decimal("NaN"),
    "infinity": Decimal("Infinity"),
    "+infinity": Decimal("Infinity"),
    "positive_infinity": Decimal("Infinity"),
    "-infinity": Decimal("-Infinity"),
    "negative_infinity": Decimal("-Infinity"),
}
_from_base64: Final = a2b_base64
_from_bytes: Final = int.from_bytes


def as_number(value: Json, expected: str) -> Decimal:
    """A JSON number, `{scale, value}`, or text that holds a number, NaN or an infinity."""
    if type(value) is int or type(value) is Decimal:
        return Decimal(value)
    if type(value) is dict:
        return _variable_scale(value, expected)
    if type(value) is str:
        text = value.strip()
        if len(text) > _MAX_TEXT:
            raise FieldError(f"expected {expected}, found text of over {_MAX_TEXT} characters")
        if _NUMBER.fullmatch(text):
            return Decimal(text)
        if text.lower() in _NOT_FINITE:
            return _NOT_FINITE[text.lower()]
    raise misfit(value, expected)


def decimal_reader(column: ColumnType) -> Reader:
    """Values come at the column's scale, or at a greater one where that would lose a digit."""
    scale = column.scale
    unit = Decimal(1).scaleb(-(scale or 0), _EXACT)
    in_base64 = column.spelling is Spelling.BASE64
    multiply = _EXACT.multiply

    def read(value: Json) -> Decimal | None:
        if in_base64 and type(value) is str:
            number = multiply(_unscaled(value), unit)
            return number if len(value) < _SHORT_BASE64 else _within_limit(number)
        if value is None:
            return None
        number = _within_limit(as_number(value, "a decimal"))
        if scale is None or not number.is_finite():
            return number
        padded = _EXACT.quantize(number, unit)
        return padded if padded == number else _EXACT.normalize(number)

    return read


def _unscaled(text: str) -> int:
    if len(text) > _MAX_TEXT:
        raise FieldError(_TOO_LONG)
    if is_placeholder(text):
        raise UnavailableValueError
    try:
        data = _from_base64(text, strict_mode=True)
    except ValueError:
        data = b""
    if not data:
        raise FieldError(
            "expected a decimal in base64; if the stream writes decimals as text, "
            "set `decimal.handling.mode: string`"
        )
    return _from_bytes(data, signed=True)


def _variable_scale(value: dict[str, Json], expected: str) -> Decimal:
    scale, unscaled = value.get("scale"), value.get("value")
    if type(scale) is not int or type(unscaled) is not str:
        raise misfit(value, expected)
    if abs(scale) > MAX_DIGITS:
        raise FieldError(_TOO_LONG)
    return _EXACT.scaleb(_unscaled(unscaled), -scale)


def _within_limit(number: Decimal) -> Decimal:
    text = str(number)
    if (len(text) > MAX_DIGITS or "E" in text) and (
        len(text) > _MAX_TEXT
        or number.adjusted() >= MAX_DIGITS
        or int(number.as_tuple().exponent) < -MAX_DIGITS
    ):
        raise FieldError(_TOO_LONG)
    # No database has a negative zero of this type.
    return number or number.copy_abs()


def plain_text(number: Decimal) -> str:
    """Java's `toPlainString`."""
    text = str(number)
    return format(number, "f") if "E" in text else text


def shortest_text(number: Decimal) -> str:
    """Flink's default, Java's `stripTrailingZeros().toString()`: 20.00 is `2E+1`."""
    return str(_EXACT.normalize(number))
