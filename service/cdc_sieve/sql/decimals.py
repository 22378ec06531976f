"""Decimal arithmetic: exact, or rounded to the scale that Flink gives a result."""

from decimal import (
    ROUND_HALF_UP,
    Context,
    Decimal,
    DecimalException,
    Inexact,
    InvalidOperation,
    Overflow,
)
from typing import Final

from cdc_sieve.events.columns.types import ColumnType, Kind
from cdc_sieve.sql.types import DECIMAL, FLINK_DECIMAL_DIGITS, digits_of

# A result with more digits is an error. Untyped JSON can say 1e999999999 in a few bytes.
MAX_RESULT_DIGITS: Final = 10_000
_LEAST_SCALE: Final = 6


def _context(digits: int, *traps: type[DecimalException]) -> Context:
    limit = MAX_RESULT_DIGITS
    return Context(digits, ROUND_HALF_UP, -limit, limit, traps=[Overflow, *traps])


EXACT: Final = _context(MAX_RESULT_DIGITS, Inexact)
_ROUNDING: Final = _context(MAX_RESULT_DIGITS, InvalidOperation)
_FLINK: Final = _context(FLINK_DECIMAL_DIGITS)


def rounded(number: Decimal, places: int, rounding: str = ROUND_HALF_UP) -> Decimal:
    if not number.is_finite():
        return number
    return number.quantize(Decimal((0, (1,), -places)), rounding, _ROUNDING)


def fitted(number: Decimal, type_: ColumnType) -> Decimal | None:
    """The number at the type's scale or, as in Flink, None if it is too large for the type."""
    if type_.precision is None or not number.is_finite():
        return number
    scale = type_.scale or 0
    whole_digits = type_.precision - scale
    if not number or number.adjusted() < whole_digits:
        number = rounded(number, scale)
    return number if not number or number.adjusted() < whole_digits else None


def divide(dividend: Decimal | int, divisor: Decimal | int) -> Decimal:
    """To Flink's 38 digits, or to more where the operands themselves have more."""
    if not divisor:
        raise ZeroDivisionError
    longest = max(len(Decimal(number).as_tuple().digits) for number in (dividend, divisor))
    if longest <= FLINK_DECIMAL_DIGITS:
        return _FLINK.divide(dividend, divisor)
    if longest > MAX_RESULT_DIGITS:
        raise OverflowError
    return _context(longest + FLINK_DECIMAL_DIGITS).divide(dividend, divisor)


def remainder(dividend: Decimal | int, divisor: Decimal | int) -> Decimal:
    if not divisor:
        raise ZeroDivisionError
    return _ROUNDING.remainder(dividend, divisor)


def result_type(symbol: str, left: ColumnType, right: ColumnType) -> ColumnType:
    """Flink's rule. Past 38 digits it gives up places after the point, down to six."""
    first, second = digits_of(left), digits_of(right)
    if first is None or second is None:
        return DECIMAL
    (precision_1, scale_1), (precision_2, scale_2) = first, second
    whole_1, whole_2 = precision_1 - scale_1, precision_2 - scale_2
    if symbol == "*":
        whole, scale = whole_1 + whole_2 + 1, scale_1 + scale_2
    elif symbol == "/":
        whole, scale = whole_1 + scale_2, max(_LEAST_SCALE, scale_1 + precision_2 + 1)
    elif symbol == "%":
        whole, scale = min(whole_1, whole_2), max(scale_1, scale_2)
    else:
        whole, scale = max(whole_1, whole_2) + 1, max(scale_1, scale_2)
    if whole + scale > FLINK_DECIMAL_DIGITS:
        scale = max(FLINK_DECIMAL_DIGITS - whole, min(scale, _LEAST_SCALE))
    return ColumnType(Kind.DECIMAL, min(whole + scale, FLINK_DECIMAL_DIGITS), scale)
