"""Which parts of a predicate answer to the limits. Plain comparisons of columns pay nothing."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Final

from cdc_sieve.events.columns.types import UNTYPED, Kind
from cdc_sieve.sql.errors import LimitError
from cdc_sieve.sql.expressions import Expression, metered, releasing, with_budget
from cdc_sieve.sql.limits import new_budget
from cdc_sieve.sql.logic import condition
from cdc_sieve.sql.syntax import Node
from cdc_sieve.sql.types import CONTAINERS

MAX_OPERATIONS: Final = 1_000_000

_FUNCTIONS: Final = ("call", "cast", "concatenation", "trim")
# Each mention of such a column is decoded anew.
_COPIED: Final = (*CONTAINERS, Kind.BYTES, Kind.ANY)


class Meter:
    """Sees each node of one predicate as it is compiled, operands first."""

    def __init__(self, build: Callable[[Node], Expression]) -> None:
        self._build = build
        self._constant_bytes = 0
        self._open_functions = 0
        self._held_values = 0
        self._is_needed = False
        self._root: Node | None = None

    def predicate(self, root: Node) -> Expression:
        self._root = root
        _count_operations(root)
        test = condition(self.compile(root))
        return replace(test, run=with_budget(test.run)) if self._is_needed else test

    def compile(self, node: Node) -> Expression:
        constant_bytes, held_values = self._constant_bytes, self._held_values
        is_function = _is_function(node)
        new_budget().held = constant_bytes
        self._open_functions += is_function
        built = self._build(node)
        self._open_functions -= is_function
        if built.is_constant:
            self._keep(built, constant_bytes)
            self._held_values = held_values
            return built
        is_copy = node.kind == "column" and built.type.kind in _COPIED and built.type != UNTYPED
        if is_function or self._held_values > held_values or (is_copy and self._open_functions):
            has_size = built.type.kind in (Kind.STRING, *_COPIED)
            self._held_values, self._is_needed = held_values + has_size, True
            if is_function or has_size:
                return Expression(built.node, built.type, metered(node, built.run))
            if node is not self._root:
                return Expression(built.node, built.type, releasing(built.run))
        return built

    def _keep(self, constant: Expression, earlier_bytes: int) -> None:
        budget = new_budget()
        budget.held = earlier_bytes
        try:
            budget.hold_value(constant.run(()))
        except LimitError as error:
            raise constant.node.error(str(error)) from None
        self._constant_bytes = budget.held


def _count_operations(node: Node) -> int:
    """Some operators run an operand more than once, so nesting them multiplies the work."""
    counts = list(map(_count_operations, node.parts))
    count = 1 + sum(counts)
    if node.kind == "overlaps" or (node.kind == "between" and "SYMMETRIC" in node.keywords):
        count *= 8 if node.kind == "overlaps" else 2
    elif node.kind == "in_list" and len(node.parts[0].members) > 1:
        count += counts[0] * (len(counts) - 2)
    if count > MAX_OPERATIONS:
        raise node.error(f"this takes over {MAX_OPERATIONS:,} operations for each row")
    return count


def calls_functions(node: Node) -> bool:
    return _is_function(node) or any(map(calls_functions, node.parts))


def _is_function(node: Node) -> bool:
    if node.kind == "is_test":
        return node.keywords[-1].startswith("JSON")
    if node.kind == "like":  # A prefix, suffix or substring costs no more than a comparison.
        return not ("LIKE" in node.keywords and re.fullmatch("'%?[^%_']*%?'", node.parts[1].text))
    if node.kind == "index":
        return node.parts[0].keywords in (["ARRAY"], ["MAP"])
    return node.kind in _FUNCTIONS or (node.kind == "row" and len(node.parts) > 1)
