"""Comparing values: which types compare with which, and the predicates built on that."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Final

from cdc_sieve.events.columns.types import ColumnType, Kind
from cdc_sieve.sql import logic
from cdc_sieve.sql.casts import converter, widened
from cdc_sieve.sql.errors import WrongTypeError
from cdc_sieve.sql.expressions import (
    Convert,
    Expression,
    Kernels,
    Operation,
    Resolver,
    apply,
    evaluated_once,
)
from cdc_sieve.sql.syntax import Node
from cdc_sieve.sql.types import (
    BOOLEAN,
    CONTAINERS,
    DATES,
    DECIMAL,
    FLOATS,
    INTEGERS,
    NUMBERS,
    TEMPORALS,
    TIMESTAMP,
    common_type,
    element_of,
)

Test = Callable[[Any, Any], bool]

_TESTS: Final[dict[str, Test]] = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MIRRORED: Final = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def _meeting_type(left: ColumnType, right: ColumnType, untyped: Sequence[bool]) -> ColumnType:
    """The type in which two values are compared. `untyped` says which side has none of its own."""
    kinds = {left.kind, right.kind}
    if len(kinds) == 1:
        return left
    if kinds.issubset(NUMBERS):
        return ColumnType(common_type((left, right)).kind)
    if kinds.issubset(DATES):
        return TIMESTAMP
    # JSON has no dates, so one that has no declared type is no guess.
    is_guess = any(
        is_untyped and side.kind not in TEMPORALS
        for side, is_untyped in zip((left, right), untyped, strict=True)
    )
    if not is_guess and kinds <= {Kind.BOOLEAN, *INTEGERS}:
        return BOOLEAN
    if not is_guess and Kind.STRING in kinds and kinds.isdisjoint((Kind.BYTES, *CONTAINERS)):
        (other,) = kinds - {Kind.STRING}
        return DECIMAL if other in INTEGERS else ColumnType(other)
    raise WrongTypeError(f"cannot compare {left.kind.value} with {right.kind.value}")


def _key(side: ColumnType, meeting: ColumnType) -> Convert | None:
    """Python compares integers, decimals and booleans with each other exactly, as they are."""
    needs_converting = (
        (side.kind is Kind.STRING and meeting.kind is not Kind.STRING)
        or (side.kind is Kind.DATE and meeting.kind is not Kind.DATE)
        or (side.kind not in FLOATS and meeting.kind in FLOATS)
    )
    return converter(side, meeting) if needs_converting else None


def _aware_of_nan(test: Test, is_decimal: bool) -> Test:
    """NaN equals NaN. A decimal one is above every number; a float one is, as in Flink, neither."""

    def run(left: Any, right: Any) -> bool:
        if left == left and right == right:
            return test(left, right)
        if is_decimal or (left != left and right != right):
            return test(left != left, right != right)
        return test is operator.ne

    return run


def same(left: ColumnType, right: ColumnType) -> Test:
    """Equality in which NULL is the same as NULL."""
    equal = comparer("=", left, right)
    return lambda a, b: a is b if a is None or b is None else equal(a, b)


def _same_contents(left: ColumnType, right: ColumnType) -> Test:
    if left.kind is Kind.ROW:
        if len(left.fields) != len(right.fields):
            raise WrongTypeError("cannot compare rows with different numbers of fields")
        tests = [same(a[1], b[1]) for a, b in zip(left.fields, right.fields, strict=True)]
        return lambda a, b: all(map(operator.call, tests, a.values(), b.values(), strict=False))
    test = same(element_of(left), element_of(right))
    if left.kind is Kind.ARRAY:
        return lambda a, b: len(a) == len(b) and all(map(test, a, b, strict=False))
    return lambda a, b: a.keys() == b.keys() and all(test(a[key], b[key]) for key in a)


def _resolve(
    symbol: str, untyped: Sequence[bool], left: ColumnType, right: ColumnType
) -> Operation:
    test = _TESTS[symbol]
    if Kind.ANY in (left.kind, right.kind):
        return Operation(BOOLEAN, test)
    meeting = _meeting_type(left, right, untyped)
    if meeting.kind in CONTAINERS:
        if symbol in _MIRRORED:
            raise WrongTypeError(f"values of type {meeting.kind.value} have no order")
        equal = _same_contents(left, right)
        return Operation(BOOLEAN, lambda a, b: test(equal(a, b), True))
    if meeting.kind is Kind.DECIMAL or meeting.kind in FLOATS:
        test = _aware_of_nan(test, meeting.kind is Kind.DECIMAL)
    return Operation(BOOLEAN, test, (_key(left, meeting), _key(right, meeting)))


def _resolver(symbol: str, left: ColumnType, right: ColumnType) -> Resolver:
    return partial(_resolve, symbol, (left.kind is Kind.ANY, right.kind is Kind.ANY))


def comparer(symbol: str, left: ColumnType, right: ColumnType) -> Test:
    """A comparison of two values that are not null."""
    return Kernels(_resolver(symbol, left, right), (left, right), {}).compute


def compare(node: Node, symbol: str, left: Expression, right: Expression) -> Expression:
    # A constant in front is bound to the operator with no Python frame between them.
    if right.is_constant and not left.is_constant:
        symbol, left, right = _MIRRORED.get(symbol, symbol), right, left
    # Spares Decimal converting an integer constant for every row.
    if left.is_constant and left.type.kind in INTEGERS and right.type.kind is Kind.DECIMAL:
        left = widened(left, DECIMAL)
    return apply(node, _resolver(symbol, left.type, right.type), (left, right))


def is_same(node: Node, left: Expression, right: Expression) -> Expression:
    def resolve(*_: ColumnType) -> Operation:
        return Operation(BOOLEAN, same(left.type, right.type))

    return apply(node, resolve, (left, right), takes_null=True)


def between(
    node: Node, operand: Expression, low: Expression, high: Expression, is_symmetric: bool
) -> Expression:
    def build(value: Expression) -> Expression:
        ranges = [
            logic.all_of(node, [compare(node, ">=", value, a), compare(node, "<=", value, b)])
            for a, b in ([(low, high), (high, low)] if is_symmetric else [(low, high)])
        ]
        return logic.any_of(node, ranges)

    return evaluated_once(operand, build)


def is_among(node: Node, operand: Expression, options: Sequence[Expression]) -> Expression:
    """IN. The constants among the options go into a set."""
    constants: dict[Kind, list[Any]] = {}
    others = {}
    for at, option in enumerate(options):
        value = option.run(()) if option.is_constant else None
        if value is not None and value == value and option.type.kind not in CONTAINERS:
            constants.setdefault(option.type.kind, []).append(value)
        else:
            others[None if option.is_null else at] = option

    def build(value: Expression) -> Expression:
        untyped = (value.type.kind is Kind.ANY, False)
        tests = [
            apply(node, partial(_membership, ColumnType(kind), members, untyped), [value])
            for kind, members in constants.items()
        ]
        tests += [compare(node, "=", value, option) for option in others.values()]
        return logic.any_of(node, tests)

    return build(operand) if len(constants) + len(others) == 1 else evaluated_once(operand, build)


def _membership(
    member_type: ColumnType, members: Sequence[Any], untyped: Sequence[bool], value: ColumnType
) -> Operation:
    if value.kind is Kind.ANY:
        return Operation(BOOLEAN, bool)
    meeting = _meeting_type(value, member_type, untyped)
    # As in Flink and PostgreSQL, the list is read as FLOATs, though `=` would compare DOUBLEs.
    if (value.kind, member_type.kind) == (Kind.FLOAT, Kind.DECIMAL):
        meeting = value
    key = _key(member_type, meeting)
    keys = frozenset(map(key, members) if key else members)
    return Operation(BOOLEAN, keys.__contains__, [_key(value, meeting)])


def compare_rows(
    node: Node, symbol: str, lefts: Sequence[Expression], rights: Sequence[Expression]
) -> Expression:
    """`(a, b) = (1, 2)`, member by member, so that a NULL member gives NULL."""
    if len(lefts) != len(rights):
        raise node.error(f"expected {len(lefts)} values on each side")
    if symbol in _MIRRORED:
        raise node.error("rows compare only with = and <>")
    tests = [compare(node, symbol, a, b) for a, b in zip(lefts, rights, strict=True)]
    return logic.all_of(node, tests) if symbol == "=" else logic.any_of(node, tests)


def overlaps(node: Node, first: Sequence[Expression], second: Sequence[Expression]) -> Expression:
    """Whether two periods, each with its ends in either order, touch or overlap."""
    apart = [
        logic.all_of(node, [compare(node, symbol, a, b) for a in first for b in second])
        for symbol in "<>"
    ]
    return logic.negation(node, logic.any_of(node, apart))
