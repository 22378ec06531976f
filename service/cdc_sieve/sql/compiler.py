"""From the tree of a predicate to closures, for one set of column types."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Final

from cdc_sieve.events.columns.declared import parse_type
from cdc_sieve.events.columns.types import UNTYPED, ColumnType, Kind
from cdc_sieve.sql import arithmetic, calendar, casts, comparison, containers, literals, logic
from cdc_sieve.sql.errors import suggestion
from cdc_sieve.sql.expressions import Expression, Operation, apply, constant, evaluated_once
from cdc_sieve.sql.functions import calls, documents, text
from cdc_sieve.sql.metering import Meter
from cdc_sieve.sql.syntax import Node, unquoted
from cdc_sieve.sql.types import STRING

_IS_WORDS: Final = {**literals.TRUTHS, "UNKNOWN": None}
# What CAST means by a type that is written without its precision.
_DEFAULT_PRECISIONS: Final = {Kind.TIME: 0, Kind.TIMESTAMP: 6, Kind.TIMESTAMP_LTZ: 6}


class Compiler:
    """`read_column` gives the expression for a column's node and name. Faults raise SqlError."""

    def __init__(
        self,
        read_column: Callable[[Node, str], Expression],
        functions: Mapping[str, Callable[..., object]],
    ) -> None:
        self._read_column = read_column
        self._deciding: set[int] = set()
        self._meter = Meter(lambda node: self._rules[node.kind](node))
        self._calls = calls.Calls(self.compile, functions)
        self._rules: dict[str, Callable[[Node], Expression]] = {
            "any_of": self._any_of,
            "all_of": self._all_of,
            "negation": lambda node: logic.negation(node, self.compile(node.parts[0])),
            "comparison": self._comparison,
            "is_distinct": self._is_distinct,
            "is_test": self._is_test,
            "between": self._between,
            "in_list": self._in_list,
            "like": lambda node: _negated(text.like(node, self._all(node.parts)), node),
            "overlaps": lambda node: comparison.overlaps(node, *map(self._period, node.parts)),
            "arithmetic": self._arithmetic,
            "concatenation": self._concatenation,
            "signed": self._signed,
            "column": self._column,
            "literal": literals.literal,
            "interval": _stray_interval,
            "row": self._row,
            "field": self._field,
            "index": self._index,
            "case": self._case,
            "cast": self._cast,
            "call": self._calls.call,
            "trim": lambda node: text.trim(node, self._all(node.parts)),
        }

    def predicate(self, root: Node) -> Expression:
        self._deciding = set(map(id, _deciding(root)))
        return self._meter.predicate(root)

    def compile(self, node: Node) -> Expression:
        return self._meter.compile(node)

    def _all(self, nodes: Sequence[Node]) -> list[Expression]:
        return [self.compile(node) for node in nodes]

    def _any_of(self, node: Node) -> Expression:
        return logic.any_of(node, self._chain(node, "="))

    def _all_of(self, node: Node) -> Expression:
        return logic.all_of(node, self._chain(node, "<>"), id(node) in self._deciding)

    def _chain(self, node: Node, symbol: str) -> list[Expression]:
        """`a = 1 OR a = 2` is compiled as IN, and `a <> 1 AND a <> 2` as NOT IN."""
        operands = []
        for name, group in groupby(node.parts, partial(_column_against_literal, symbol)):
            run = list(group)
            column = self.compile(run[0].parts[0]) if name and len(run) > 1 else None
            if column is None or column.type.kind is Kind.FLOAT:
                operands += self._all(run)
                continue
            whole = replace(node, start=run[0].start, end=run[-1].end)
            options = self._all([part.parts[1] for part in run])
            among = comparison.is_among(whole, column, options)
            operands.append(among if symbol == "=" else logic.negation(whole, among))
        return operands

    def _comparison(self, node: Node) -> Expression:
        return self._compare(node, _symbol(node), *node.parts)

    def _compare(self, node: Node, symbol: str, left: Node, right: Node) -> Expression:
        lefts, rights = left.members, right.members
        if len(lefts) == 1 or len(rights) == 1:
            return comparison.compare(node, symbol, self.compile(left), self.compile(right))
        return comparison.compare_rows(node, symbol, self._all(lefts), self._all(rights))

    def _is_distinct(self, node: Node) -> Expression:
        same = comparison.is_same(node, *self._all(node.parts))
        return same if "NOT" in node.keywords else logic.negation(node, same)

    def _is_test(self, node: Node) -> Expression:
        operand, word = self.compile(node.parts[0]), node.keywords[-1]
        if word.split()[0] == "JSON":
            return _negated(documents.is_json(node, operand, word), node)
        if word not in _IS_WORDS:
            hint = suggestion(word, _IS_WORDS) or "; write = to compare"
            raise node.error(f"expected NULL, TRUE, FALSE, UNKNOWN or JSON after IS{hint}")
        operand = operand if word == "NULL" else logic.condition(operand)
        return _negated(logic.is_value(node, operand, _IS_WORDS[word]), node)

    def _between(self, node: Node) -> Expression:
        operand, low, high = self._all(node.parts)
        is_symmetric = "SYMMETRIC" in node.keywords
        return _negated(comparison.between(node, operand, low, high, is_symmetric), node)

    def _in_list(self, node: Node) -> Expression:
        operand, *options = node.parts
        if len(operand.members) == 1:
            among = comparison.is_among(node, self.compile(operand), self._all(options))
            return _negated(among, node)
        lefts = self._all(operand.members)
        tests = [
            comparison.compare_rows(one, "=", lefts, self._all(one.members)) for one in options
        ]
        return _negated(logic.any_of(node, tests), node)

    def _arithmetic(self, node: Node) -> Expression:
        symbol, (left, right) = node.words[0], node.parts
        if symbol == "+" and _is_interval(left):
            left, right = right, left
        if symbol in "+-" and _is_interval(right):
            return self._shifted(node, self.compile(left), symbol, right)
        return apply(node, partial(arithmetic.binary, symbol), self._all(node.parts))

    def _shifted(self, node: Node, moment: Expression, sign: str, interval: Node) -> Expression:
        unit, amount = self._interval(interval)
        amount = apply(node, partial(arithmetic.signed, sign), [amount])
        return apply(node, partial(calendar.add_interval, unit), (amount, moment))

    def _period(self, node: Node) -> list[Expression]:
        if len(node.members) != 2:
            raise node.error("expected (start, end) or (start, interval)")
        start, end = self.compile(node.parts[0]), node.parts[1]
        return [
            start,
            self._shifted(node, start, "+", end) if _is_interval(end) else self.compile(end),
        ]

    def _interval(self, node: Node) -> tuple[str, Expression]:
        """An interval exists only on its way to being added: as a unit and an amount."""
        if node.kind == "interval":
            return literals.interval(node)
        inner, *factor = sorted(node.parts, key=_is_interval, reverse=True)
        unit, amount = self._interval(inner)
        if node.kind == "signed":
            amount = apply(node, partial(arithmetic.signed, node.words[0]), [amount])
        elif factor:
            amount = apply(node, partial(arithmetic.binary, "*"), (amount, *self._all(factor)))
        return unit, amount

    def _concatenation(self, node: Node) -> Expression:
        return apply(node, text.concatenation, self._all(node.parts))

    def _signed(self, node: Node) -> Expression:
        return apply(node, partial(arithmetic.signed, node.words[0]), self._all(node.parts))

    def _column(self, node: Node) -> Expression:
        word = node.words[0]
        return self._calls.bare(node) or self._read_column(node, unquoted(word))

    def _row(self, node: Node) -> Expression:
        members = self._all(node.parts)
        return members[0] if len(members) == 1 else containers.row(node, members)

    def _field(self, node: Node) -> Expression:
        return containers.field(node, self.compile(node.parts[0]), unquoted(node.words[-1]))

    def _index(self, node: Node) -> Expression:
        container, *keys = node.parts
        if container.keywords == ["ARRAY"]:
            return containers.array(node, self._all(keys))
        if container.keywords == ["MAP"] and len(keys) > 1:
            return containers.map_(node, self._all(keys))
        if len(keys) > 1:
            raise keys[1].error("expected one index; write [1][2] for an array of arrays")
        return containers.index(node, *self._all(node.parts))

    def _case(self, node: Node) -> Expression:
        parts = list(node.parts)
        subject = self.compile(parts.pop(0).parts[0]) if parts[0].kind == "subject" else None
        branches: list[tuple[list[Expression], Expression]] = []
        pending: list[Expression] = []
        for part in parts:
            if part.kind == "then":
                branches.append((pending, self.compile(part.parts[0])))
                pending = []
            elif pending and subject is None:
                raise part.error("WHEN takes a list only after CASE and a value")
            else:
                pending.append(self.compile(part))
        results = [result for _, result in branches] + (pending or [constant(node, UNTYPED, None)])
        if subject is None:
            return logic.case(node, [whens[0] for whens, _ in branches], results)

        def build(value: Expression) -> Expression:
            tests = [comparison.is_among(node, value, whens) for whens, _ in branches]
            return logic.case(node, tests, results)

        return evaluated_once(subject, build)

    def _cast(self, node: Node) -> Expression:
        operand, written = self.compile(node.parts[0]), node.parts[1]
        target = _cast_target(written)
        resolve = casts.cast if node.keywords[0] == "CAST" else casts.try_cast
        result = apply(node, partial(resolve, target), [operand])
        is_padded = (
            written.keywords[0] in ("CHAR", "CHARACTER") and "VARYING" not in written.keywords
        )
        if target.kind is not Kind.STRING or not (target.precision or is_padded):
            return result
        fit = partial(text.fitted, target.precision or 1, is_padded)
        return apply(node, lambda _: Operation(STRING, fit), [result])


def _cast_target(written: Node) -> ColumnType:
    try:
        target = parse_type(written.text)
    except ValueError as error:
        raise written.error(str(error)) from None
    if target.precision is None and target.kind in _DEFAULT_PRECISIONS:
        return replace(target, precision=_DEFAULT_PRECISIONS[target.kind])
    return target


def _deciding(node: Node) -> Iterator[Node]:
    """The nodes that only AND and OR separate from the root, where NULL is as good as FALSE."""
    yield node
    if node.kind in ("all_of", "any_of", "row"):
        for part in node.parts:
            yield from _deciding(part)


def _negated(test: Expression, node: Node) -> Expression:
    return logic.negation(node, test) if "NOT" in node.keywords else test


def _symbol(comparison: Node) -> str:
    return comparison.words[0].replace("!=", "<>")


def _column_against_literal(symbol: str, node: Node) -> str | None:
    if node.kind != "comparison" or _symbol(node) != symbol:
        return None
    column, value = node.parts
    unsigned = value.parts[0] if value.kind == "signed" else value
    return column.text if (column.kind, unsigned.kind) == ("column", "literal") else None


def _is_interval(node: Node) -> bool:
    is_scaled = node.kind == "arithmetic" and node.words[0] == "*"
    if is_scaled or node.kind == "signed" or (node.kind == "row" and len(node.parts) == 1):
        return any(map(_is_interval, node.parts))
    return node.kind == "interval"


def _stray_interval(node: Node) -> Expression:
    literals.interval(node)
    raise node.error("an interval can only be added to or subtracted from a date or time")
