"""The types of expressions: which there are, and which one two of them have in common."""

from collections.abc import Collection
from decimal import Decimal
from functools import reduce
from typing import Final

from cdc_sieve.events.columns.types import INTEGER_BITS, UNTYPED, ColumnType, Kind
from cdc_sieve.events.columns.values import Date, Time, Timestamp
from cdc_sieve.sql.errors import WrongTypeError

BOOLEAN: Final = ColumnType(Kind.BOOLEAN)
INT: Final = ColumnType(Kind.INT)
BIGINT: Final = ColumnType(Kind.BIGINT)
DECIMAL: Final = ColumnType(Kind.DECIMAL)
DOUBLE: Final = ColumnType(Kind.DOUBLE)
STRING: Final = ColumnType(Kind.STRING)
BYTES: Final = ColumnType(Kind.BYTES)
DATE: Final = ColumnType(Kind.DATE)
TIME: Final = ColumnType(Kind.TIME)
TIMESTAMP: Final = ColumnType(Kind.TIMESTAMP)

INTEGERS: Final = tuple(INTEGER_BITS)
FLOATS: Final = (Kind.FLOAT, Kind.DOUBLE)
# Each of these two runs from narrow to wide.
NUMBERS: Final = (*INTEGERS, Kind.DECIMAL, *FLOATS)
DATES: Final = (Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMP_LTZ)
TEMPORALS: Final = (Kind.TIME, *DATES)
CONTAINERS: Final = (Kind.ARRAY, Kind.MAP, Kind.ROW)

FLINK_DECIMAL_DIGITS: Final = 38

# The type of an untyped value is the one that it looks like.
TYPE_OF_CLASS: Final[dict[type, ColumnType]] = {
    type(None): UNTYPED,
    bool: BOOLEAN,
    int: BIGINT,
    Decimal: DECIMAL,
    float: DOUBLE,
    str: STRING,
    bytes: BYTES,
    Date: DATE,
    Time: TIME,
    Timestamp: TIMESTAMP,
    list: ColumnType(Kind.ARRAY, element=UNTYPED),
    dict: ColumnType(Kind.MAP, element=UNTYPED, key=STRING),
}


def array_of(element: ColumnType) -> ColumnType:
    return ColumnType(Kind.ARRAY, element=element)


def element_of(container: ColumnType) -> ColumnType:
    return container.element or UNTYPED


def require(found: ColumnType, kinds: Collection[Kind], wanted: str) -> None:
    """An untyped operand passes: it is checked when its value is known."""
    if found.kind not in kinds and found.kind is not Kind.ANY:
        raise WrongTypeError(f"expected {wanted}, not {found.kind.value}")


def digits_of(exact: ColumnType) -> tuple[int, int] | None:
    """Precision and scale, or None for a decimal that is unbounded or wider than Flink's."""
    if exact.kind in INTEGER_BITS:
        return len(str(2 ** (INTEGER_BITS[exact.kind] - 1))), 0
    if exact.precision is None or exact.precision > FLINK_DECIMAL_DIGITS:
        return None
    return exact.precision, exact.scale or 0


def common_type(types: Collection[ColumnType]) -> ColumnType:
    """The type that holds values of all the given ones."""
    return reduce(_wider, types) if types else UNTYPED


def _wider(left: ColumnType, right: ColumnType) -> ColumnType:
    kinds = {left.kind, right.kind}
    if Kind.ANY in kinds:
        return UNTYPED
    if kinds <= {Kind.BOOLEAN, *INTEGERS} and Kind.BOOLEAN in kinds:
        return BOOLEAN if kinds.isdisjoint((Kind.INT, Kind.BIGINT)) else BIGINT
    if kinds.issubset(NUMBERS):
        kind = Kind.DOUBLE if kinds == {Kind.FLOAT, Kind.DECIMAL} else max(kinds, key=NUMBERS.index)
        return _wider_decimal(left, right) if kind is Kind.DECIMAL else ColumnType(kind)
    if kinds.issubset(DATES) or kinds == {Kind.TIME}:
        digits = [side.precision for side in (left, right) if side.kind is not Kind.DATE]
        precision = None if None in digits else max((one or 0 for one in digits), default=None)
        return ColumnType(max(kinds, key=TEMPORALS.index), precision)
    if len(kinds) > 1:
        raise WrongTypeError(f"{left.kind.value} and {right.kind.value} have no common type")
    if left.element and right.element:
        return ColumnType(left.kind, element=_wider(left.element, right.element), key=left.key)
    if [name for name, _ in left.fields] != [name for name, _ in right.fields]:
        raise WrongTypeError("the rows have different fields")
    pairs = zip(left.fields, right.fields, strict=True)
    return ColumnType(left.kind, fields=tuple((a[0], _wider(a[1], b[1])) for a, b in pairs))


def _wider_decimal(left: ColumnType, right: ColumnType) -> ColumnType:
    first, second = digits_of(left), digits_of(right)
    if first is None or second is None:
        return DECIMAL
    scale = max(first[1], second[1])
    return ColumnType(Kind.DECIMAL, max(first[0] - first[1], second[0] - second[1]) + scale, scale)
