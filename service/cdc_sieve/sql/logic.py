"""Three-valued logic, and the expressions that evaluate only the operands that they need."""

import operator
from collections.abc import Sequence
from typing import Any

from cdc_sieve.events.columns.types import ColumnType, Kind
from cdc_sieve.sql.casts import widened
from cdc_sieve.sql.errors import UndecidedError, WrongTypeError
from cdc_sieve.sql.expressions import Expression, Operation, Row, apply, folded
from cdc_sieve.sql.syntax import Node
from cdc_sieve.sql.types import BOOLEAN, common_type, require


def condition(operand: Expression) -> Expression:
    """The operand as True, False or None. MySQL's BOOLEAN is a small integer in a schema."""
    if operand.type.kind is Kind.BOOLEAN:
        return operand
    if operand.node.kind in ("arithmetic", "signed"):
        raise operand.node.error("expected a condition, not a number")
    return apply(operand.node, _truth, [operand])


def _truth(type_: ColumnType) -> Operation:
    require(type_, (Kind.BOOLEAN, Kind.TINYINT, Kind.SMALLINT), "a condition")
    return Operation(BOOLEAN, bool)


def negation(node: Node, operand: Expression) -> Expression:
    return apply(node, lambda _: Operation(BOOLEAN, operator.not_), [condition(operand)])


def all_of(node: Node, operands: Sequence[Expression], null_drops: bool = False) -> Expression:
    """Where NULL drops the row as FALSE does, it too settles the matter without a placeholder."""
    return _junction(node, operands, False, null_drops)


def any_of(node: Node, operands: Sequence[Expression]) -> Expression:
    return _junction(node, operands, True, False)


def _junction(
    node: Node, operands: Sequence[Expression], decisive: bool, null_settles: bool
) -> Expression:
    """Left to right, up to the first decisive operand."""
    conditions = [condition(operand) for operand in operands]
    if len(conditions) == 1:
        return conditions[0]
    runs = tuple(operand.run for operand in conditions)
    otherwise = not decisive

    def run(row: Row) -> bool | None:
        result: bool | None = otherwise
        undecided = None
        for inner in runs:
            try:
                value = inner(row)
            except UndecidedError as error:
                undecided = error
                continue
            if value is None:
                result = None
            elif value is not otherwise:
                return decisive
        if undecided is not None and not (null_settles and result is None):
            raise undecided
        return result

    return folded(Expression(node, BOOLEAN, run), conditions)


def is_value(node: Node, operand: Expression, expected: bool | None) -> Expression:
    inner = operand.run
    return folded(Expression(node, BOOLEAN, lambda row: inner(row) is expected), [operand])


def unified(node: Node, operands: Sequence[Expression]) -> tuple[ColumnType, list[Expression]]:
    """The operands in their common type. A bare NULL has no say in it."""
    types = [one.type for one in operands if not (one.is_null and one.type.kind is Kind.ANY)]
    try:
        common = common_type(types)
    except WrongTypeError as error:
        raise node.error(str(error)) from None
    return common, [widened(operand, common) for operand in operands]


def case(node: Node, tests: Sequence[Expression], results: Sequence[Expression]) -> Expression:
    """`results` has one for each test, then the one for when none holds."""
    common, results = unified(node, results)
    branches = [
        (condition(test).run, result.run) for test, result in zip(tests, results, strict=False)
    ]
    otherwise = results[-1].run

    def run(row: Row) -> Any:
        for test, result in branches:
            if test(row):
                return result(row)
        return otherwise(row)

    return folded(Expression(node, common, run), [*tests, *results])


def coalesce(node: Node, operands: Sequence[Expression]) -> Expression:
    common, operands = unified(node, operands)
    runs = [operand.run for operand in operands]

    def run(row: Row) -> Any:
        for inner in runs:
            value = inner(row)
            if value is not None:
                return value
        return None

    return folded(Expression(node, common, run), operands)
