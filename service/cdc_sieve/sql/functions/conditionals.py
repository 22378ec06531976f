"""Functions that choose among their arguments."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Final

from cdc_sieve.events.columns.types import UNTYPED, ColumnType
from cdc_sieve.sql import comparison, logic
from cdc_sieve.sql.expressions import (
    Compute,
    Expression,
    Operation,
    apply,
    constant,
    evaluated_once,
)
from cdc_sieve.sql.functions.signatures import special
from cdc_sieve.sql.syntax import Node


def extreme_of(symbol: str, type_: ColumnType) -> Compute:
    """Picks the greatest (`>`) or the least (`<`) of some values."""
    beats = comparison.comparer(symbol, type_, type_)
    return lambda *values: reduce(lambda best, one: one if beats(one, best) else best, values)


def _extreme(symbol: str, node: Node, arguments: Sequence[Expression]) -> Expression:
    common, operands = logic.unified(node, arguments)
    return apply(node, lambda *_: Operation(common, extreme_of(symbol, common)), operands)


def _null_if(node: Node, arguments: Sequence[Expression]) -> Expression:
    def build(value: Expression) -> Expression:
        equal = comparison.compare(node, "=", value, arguments[1])
        return logic.case(node, [equal], [constant(node, UNTYPED, None), value])

    return evaluated_once(arguments[0], build)


def _if(node: Node, arguments: Sequence[Expression]) -> Expression:
    return logic.case(node, arguments[:1], arguments[1:])


FUNCTIONS: Final = (
    special("COALESCE(value, ...)", logic.coalesce, "The first value that is not NULL"),
    special("IFNULL(value, value)", logic.coalesce, "The first value, or the second if it is NULL"),
    special("NULLIF(value, value)", _null_if, "The first value, or NULL if it equals the second"),
    special("IF(condition, value, value)", _if, "The first value if TRUE, else the second"),
    special("GREATEST(value, ...)", partial(_extreme, ">"), "The greatest; NULL if any is"),
    special("LEAST(value, ...)", partial(_extreme, "<"), "The least; NULL if any is"),
)
