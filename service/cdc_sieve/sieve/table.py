"""One table of one topic: what all of its routes share."""

from collections.abc import Callable, Iterable
from typing import Final

from cdc_sieve.events.columns.declared import in_stream
from cdc_sieve.events.columns.types import EXTENDED_JSON, UNTYPED, ColumnType, Kind
from cdc_sieve.events.debezium import MONGODB
from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.events.event import Event
from cdc_sieve.events.formats import Format
from cdc_sieve.events.keys import KeyReader
from cdc_sieve.events.picking import Picker, picker_of
from cdc_sieve.events.remembering import remember
from cdc_sieve.events.tables import TableName
from cdc_sieve.rules.diagnostics import nearest
from cdc_sieve.rules.model import TableRules
from cdc_sieve.rules.templates import fill

# A table changes its columns rarely, but shards that share a topic may disagree for a while.
_LAYOUTS_KEPT: Final = 16
_SCHEMA_IN_TOPIC: Final = frozenset({"postgresql", "oracle", "db2", "informix"})


class Table:
    """`name` is None for the records that belong to no table."""

    def __init__(
        self,
        topic: str,
        name: TableName | None,
        connector: str | None,
        format: Format,
        rules: TableRules,
        keys: KeyReader,
    ) -> None:
        self.topic = topic
        self.name = name
        self.label = "" if name is None else str(name)
        self.connector = connector
        self.format = format
        self.rules = rules
        self.keys = keys
        self.is_relational = connector != MONGODB
        self.untyped = UNTYPED if self.is_relational else EXTENDED_JSON
        self.declared = {
            column: in_stream(declared, format, rules.decimals_as_strings, connector)
            for column, declared in rules.columns.items()
        }
        # MongoDB's documents are text in the envelope, so their fields cannot be picked with it.
        self.picker = _picker_for(rules) if self.is_relational else None
        self.notices: list[tuple[str, str]] = []
        self._said: set[str] = set()

    def output(self, template: str | None) -> str | None:
        """None if there is no template, or it needs a part of the name that is not known."""
        if template is None:
            return None
        # PostgreSQL's topics name the schema, which must not be mistaken for the database.
        name = self.name
        if name and not name.db and self.connector in _SCHEMA_IN_TOPIC and "{db}" in template:
            return None
        return fill(template, self.topic, name)

    def stated_types(self, event: Event) -> dict[str, ColumnType] | None:
        return event.column_types(self.rules.decimals_as_strings)

    def with_declared(self, stated: dict[str, ColumnType] | None) -> dict[str, ColumnType]:
        """The event's own types win, but for text, which says nothing of what it spells."""
        types = dict(stated or {})
        for column, declared in self.declared.items():
            if column not in types or types[column].kind is Kind.STRING:
                types[column] = declared
        return types

    def say_once(self, event: str, text: str) -> None:
        if event not in self._said:
            self._said.add(event)
            self.notices.append((event, text))


def _picker_for(rules: TableRules) -> Picker | None:
    """It covers the predicates of all routes."""
    predicates = [route.where for route in rules.routes if route.where is not None]
    columns = dict.fromkeys(name for predicate in predicates for name in predicate.columns)
    return picker_of(tuple(columns)) if columns else None


def missing_column(name: str, columns: Iterable[str], option: str) -> RulesMismatchError:
    guess = nearest(name, columns)
    hint = f" (did you mean `{guess}`?)" if guess else ""
    return RulesMismatchError(
        f"{option} names the column `{name}`, which the table lacks{hint}; "
        "declaring it in `columns` reads it as NULL where it is absent"
    )


class PerLayout[T]:
    """Something worked out from an event's column types, once for each set of them."""

    def __init__(self, work_out: Callable[[Event], T]) -> None:
        self._work_out = work_out
        self._known: dict[object, T] = {}
        self._latest_layout: object = None
        self._latest: T | None = None

    def of(self, event: Event) -> T:
        layout = event.layout()
        if self._latest is not None and layout is self._latest_layout:
            return self._latest
        known = self._known.get(layout)
        if known is None:
            known = remember(self._known, layout, self._work_out(event), _LAYOUTS_KEPT)
        self._latest_layout, self._latest = layout, known
        return known
