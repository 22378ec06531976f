"""Functions on numbers. Those on doubles give NaN or an infinity where Java does."""

import math
from collections.abc import Callable, Sequence
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, ROUND_HALF_UP, Decimal
from functools import partial
from typing import Any, Final

from cdc_sieve.events.columns.scalars import nearest_float32
from cdc_sieve.events.columns.types import ColumnType, Kind
from cdc_sieve.sql import arithmetic
from cdc_sieve.sql.decimals import MAX_RESULT_DIGITS, rounded
from cdc_sieve.sql.expressions import Expression, Operation, apply
from cdc_sieve.sql.functions.signatures import Function, plain, special, typed
from cdc_sieve.sql.rendering import shortest_decimal
from cdc_sieve.sql.syntax import Node
from cdc_sieve.sql.types import DOUBLE, FLOATS, INTEGERS, NUMBERS, digits_of, require


def _round(rounding: str, node: Node, arguments: Sequence[Expression]) -> Expression:
    """The scale of the result's type follows `places`, if that is a constant."""
    given = arguments[1:]
    known = (given[0].run(()) if given[0].is_constant else None) if given else 0

    def resolve(number: ColumnType, *places: ColumnType) -> Operation:
        require(number, NUMBERS, "a number")
        for type_ in places:
            require(type_, INTEGERS, "an integer")
        return Operation(_rounded_type(number, known), partial(_rounded, rounding, number.kind))

    return apply(node, resolve, arguments)


def _rounded_type(number: ColumnType, places: int | None) -> ColumnType:
    digits = digits_of(number) if number.kind is Kind.DECIMAL else None
    if digits is None or places is None or places >= digits[1]:
        return number
    scale = max(places, 0)
    return ColumnType(Kind.DECIMAL, min(digits[0] - digits[1] + scale + 1, 38), scale)


def _rounded(rounding: str, kind: Kind, number: Any, places: int = 0) -> Any:
    exact = shortest_decimal(number, kind) if kind in FLOATS else Decimal(number)
    if exact.is_finite() and places < -int(exact.as_tuple().exponent):
        exact = rounded(rounded(exact, max(places, -MAX_RESULT_DIGITS), rounding), max(places, 0))
    if kind in FLOATS:
        return nearest_float32(float(exact)) if kind is Kind.FLOAT else float(exact)
    return exact if kind is Kind.DECIMAL else int(exact)


def _absolute(number: ColumnType) -> Operation:
    return Operation(number, Decimal.copy_abs if number.kind is Kind.DECIMAL else abs)


def _sign(number: ColumnType) -> Operation:
    def sign(value: Any) -> Any:
        if value != value or not value:
            return value
        unit = type(value)(1 if value > 0 else -1)
        return rounded(unit, number.scale or 0) if number.kind is Kind.DECIMAL else unit

    return Operation(number, sign)


def _logarithm(log: Callable[[float], float], number: float) -> float:
    return -math.inf if number == 0 else math.nan if number < 0 else log(number)


def _log(*numbers: float) -> float:
    *base, number = (_logarithm(math.log, number) for number in numbers)
    return arithmetic.float_quotient(number, base[0]) if base else number


def _power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except OverflowError, ValueError:
        if base < 0 and not exponent.is_integer():
            return math.nan
        return math.copysign(math.inf, base) if exponent % 2 == 1 else math.inf


def _on_double(name: str, compute: Callable[[float], float], summary: str) -> Function:
    def as_in_java(number: float) -> float:
        try:
            return compute(number)
        except ValueError:
            return math.nan
        except OverflowError:
            return math.copysign(math.inf, compute(math.copysign(1, number)))

    return plain(f"{name}(double)", DOUBLE, as_in_java, summary)


FUNCTIONS: Final = (
    typed("ABS(number)", _absolute, "Without its sign"),
    typed("SIGN(number)", _sign, "-1, 0 or 1"),
    typed("MOD(number, number)", partial(arithmetic.binary, "%"), "The remainder, as `%` gives it"),
    special(
        "ROUND(number[, places])", partial(_round, ROUND_HALF_UP), "Rounded, halves away from zero"
    ),
    special("TRUNCATE(number[, places])", partial(_round, ROUND_DOWN), "Rounded toward zero"),
    special("FLOOR(number)", partial(_round, ROUND_FLOOR), "Rounded down"),
    special("CEIL|CEILING(number)", partial(_round, ROUND_CEILING), "Rounded up"),
    plain("POWER|POW(base, double)", DOUBLE, _power, "The base to that power"),
    _on_double("SQRT", math.sqrt, "The square root"),
    _on_double("EXP", math.exp, "e to that power"),
    _on_double("LN", _log, "The natural logarithm"),
    plain("LOG(double)", DOUBLE, _log, "The same"),
    plain("LOG(base, double)", DOUBLE, _log, "The logarithm to that base"),
    _on_double("LOG2", partial(_log, 2), "The logarithm to base 2"),
    _on_double("LOG10", partial(_logarithm, math.log10), "The logarithm to base 10"),
    _on_double("SIN", math.sin, "The sine"),
    _on_double("COS", math.cos, "The cosine"),
    _on_double("TAN", math.tan, "The tangent"),
    _on_double("COT", lambda x: arithmetic.float_quotient(1, math.tan(x)), "The cotangent"),
    _on_double("ASIN", math.asin, "The arc sine"),
    _on_double("ACOS", math.acos, "The arc cosine"),
    _on_double("ATAN", math.atan, "The arc tangent"),
    plain("ATAN2(double, double)", DOUBLE, math.atan2, "The angle of the point (y, x)"),
    _on_double("SINH", math.sinh, "The hyperbolic sine"),
    _on_double("COSH", math.cosh, "The hyperbolic cosine"),
    _on_double("TANH", math.tanh, "The hyperbolic tangent"),
    _on_double("DEGREES", math.degrees, "Radians as degrees"),
    _on_double("RADIANS", math.radians, "Degrees as radians"),
    plain("PI()", DOUBLE, lambda: math.pi, "π"),
    plain("E()", DOUBLE, lambda: math.e, "e"),
)
