"""`+ - * / %` on numbers. Integers never wrap around, and divide toward zero."""

import math
import operator
from typing import Final

from cdc_sieve.events.columns.scalars import nearest_float32
from cdc_sieve.events.columns.types import UNTYPED, ColumnType, Kind
from cdc_sieve.sql import decimals
from cdc_sieve.sql.decimals import EXACT
from cdc_sieve.sql.expressions import Compute, Operation, unchanged
from cdc_sieve.sql.types import FLINK_DECIMAL_DIGITS, NUMBERS, common_type, require

_MAX_INTEGER_BITS: Final = int(decimals.MAX_RESULT_DIGITS * math.log2(10))


def cut_quotient(dividend: int, divisor: int) -> int:
    quotient = abs(dividend) // abs(divisor)
    return quotient if (dividend < 0) == (divisor < 0) else -quotient


def _integer_product(left: int, right: int) -> int:
    if left.bit_length() + right.bit_length() > _MAX_INTEGER_BITS:
        raise OverflowError
    return left * right


def _integer_remainder(dividend: int, divisor: int) -> int:
    return dividend - divisor * cut_quotient(dividend, divisor)


def float_quotient(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else dividend * math.copysign(math.inf, divisor)


def _float_remainder(dividend: float, divisor: float) -> float:
    return math.fmod(dividend, divisor) if divisor and math.isfinite(dividend) else math.nan


# On integers, decimals and floats.
_OPERATORS: Final[dict[str, tuple[Compute, Compute, Compute]]] = {
    "+": (operator.add, EXACT.add, operator.add),
    "-": (operator.sub, EXACT.subtract, operator.sub),
    "*": (_integer_product, EXACT.multiply, operator.mul),
    "/": (cut_quotient, decimals.divide, float_quotient),
    "%": (_integer_remainder, decimals.remainder, _float_remainder),
}


def binary(symbol: str, left: ColumnType, right: ColumnType) -> Operation:
    require(left, NUMBERS, "a number")
    require(right, NUMBERS, "a number")
    on_integers, on_decimals, on_floats = _OPERATORS[symbol]
    result = common_type((left, right))
    if result.kind is Kind.DOUBLE:
        return Operation(result, on_floats, (float, float))
    if result.kind is Kind.FLOAT:
        return Operation(result, lambda a, b: nearest_float32(on_floats(a, b)), (float, float))
    if result.kind is Kind.DECIMAL:
        return _decimal(symbol, on_decimals, decimals.result_type(symbol, left, right))
    return Operation(result, on_integers)


def _decimal(symbol: str, compute: Compute, result: ColumnType) -> Operation:
    """Below Flink's 38 digits a result always fits, even if a column is declared too narrow."""
    scale = result.scale
    if result.precision == FLINK_DECIMAL_DIGITS:
        return Operation(result, lambda a, b: decimals.fitted(compute(a, b), result))
    if symbol == "/" and scale is not None:
        return Operation(result, lambda a, b: decimals.rounded(compute(a, b), scale))
    return Operation(result, compute)


def signed(symbol: str, operand: ColumnType) -> Operation:
    require(operand, NUMBERS, "a number")
    if symbol == "+":
        return Operation(operand, unchanged)
    if operand.kind is Kind.ANY:
        return Operation(UNTYPED, unchanged)
    return Operation(operand, EXACT.minus if operand.kind is Kind.DECIMAL else operator.neg)
