"""The way into the `where` language: parse a predicate once, and bind it to each table's types."""

from collections.abc import Callable, Mapping, Sequence
from typing import Final

from cdc_sieve.events.columns.reading import reader
from cdc_sieve.events.columns.types import UNTYPED, ColumnType
from cdc_sieve.events.columns.values import Json
from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.events.remembering import remember
from cdc_sieve.sql.errors import SqlError
from cdc_sieve.sql.syntax import Node, excerpt
lazy from cdc_sieve.sql import compiler, expressions, metering
lazy from cdc_sieve.sql.parsing import parse

Functions = Mapping[str, Callable[..., object]]
RowTest = Callable[[Sequence[Json]], bool | None]

_BINDINGS_KEPT: Final = 256


class Predicate:
    """`columns` are the top-level columns that it reads, in the order that a row must have."""

    def __init__(self, tree: Node, functions: Functions) -> None:
        self.text = tree.source
        self.may_be_slow = metering.calls_functions(tree)
        self._tree = tree
        self._functions = functions
        self._positions: dict[str, int] = {}
        self._bound: dict[tuple[ColumnType, ...], RowTest] = {}
        self._conjoined: dict[str, Predicate] = {}
        untyped = self._compile(lambda _: UNTYPED)
        self.columns = tuple(self._positions)
        self._bound[(UNTYPED,) * len(self.columns)] = untyped

    def bind(self, types: Mapping[str, ColumnType]) -> RowTest:
        """The predicate as a function of the columns' JSON values. It may raise RecordError."""
        key = tuple(types[name] for name in self.columns)
        if key not in self._bound:
            try:
                remember(self._bound, key, self._compile(types.__getitem__), _BINDINGS_KEPT)
            except SqlError as error:
                culprit = excerpt(self.text[error.start : error.end])
                raise RulesMismatchError(f"{culprit}: {error.message}") from None
        return self._bound[key]

    def conjoined(self, other: Predicate) -> Predicate:
        """Both, as one. Raises SqlError if together they are past a limit."""
        if other.text not in self._conjoined:
            # A comment would swallow the parenthesis.
            parts = [
                f"({text}\n)" if "--" in text else f"({text})" for text in (self.text, other.text)
            ]
            self._conjoined[other.text] = parse_predicate(" AND ".join(parts), self._functions)
        return self._conjoined[other.text]

    def _compile(self, type_of: Callable[[str], ColumnType]) -> RowTest:
        def read_column(node: Node, name: str) -> expressions.Expression:
            position = self._positions.setdefault(name, len(self._positions))
            return expressions.column(node, type_of(name), position, reader(type_of(name)))

        return compiler.Compiler(read_column, self._functions).predicate(self._tree).run


def parse_predicate(text: str, functions: Functions) -> Predicate:
    """Raises SqlError for every fault that shows without the columns' types."""
    return Predicate(parse(text), functions)
