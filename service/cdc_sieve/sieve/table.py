"""One table of one topic: what all of its routes share."""

from collections.abc import Collection
from dataclasses import replace
from typing import Final

from cdc_sieve.events.columns.encodings import in_stream
from cdc_sieve.events.columns.types import EXTENDED_JSON, LABELLED, UNTYPED, ColumnType, Kind
from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.events.event import Event
from cdc_sieve.events.flat import is_added_field
from cdc_sieve.events.formats import Format
from cdc_sieve.events.picking import Picker, picker_of
from cdc_sieve.events.producers import UNKNOWN_PRODUCER, Producer
from cdc_sieve.events.remembering import remember
from cdc_sieve.events.tables import TableName
from cdc_sieve.rules.model import TableRules
from cdc_sieve.rules.templates import fill
from cdc_sieve.sieve.budget import BYTES_PER_SCHEMA_BYTE, Share
from cdc_sieve.sieve.context import Context

# A table changes its columns rarely, but shards that share a topic may disagree for a while.
_LAYOUTS_KEPT: Final = 16


class Table:
    """`name` is None for the records that belong to no table."""

    def __init__(
        self,
        context: Context,
        topic: str,
        format: Format,
        name: TableName | None,
        producer: Producer,
        is_outbox: bool,
    ) -> None:
        self.context = context
        self.topic = topic
        self.format = format
        self.name = name
        self.label = "" if name is None else str(name)
        self.producer = producer
        self.rules = rules = context.rules.for_table(topic, name)
        self.is_outbox = is_outbox
        self.keys = context.keys
        self.is_flat = format is Format.FLAT
        self.is_relational = not producer.writes_documents
        # A transform that flattens rows also takes the values out of their cells.
        self.has_cells = producer.writes_cells and not self.is_flat
        self.untyped = UNTYPED if self.is_relational else EXTENDED_JSON
        self.declared = {
            column: in_stream(declared, producer, rules.encodings)
            for column, declared in rules.columns.items()
        }
        # MongoDB's documents are text in the envelope, so their fields cannot be picked with it.
        self.picker = _picker_for(rules) if self.is_relational else None
        self.notices: list[tuple[str, str]] = []
        self.share = Share()
        self._said: tuple[str, ...] = ()

    def output(self, template: str | None) -> str | None:
        """None if there is no template, or it needs a part of the name that is not known."""
        if template is None:
            return None
        # PostgreSQL's topics name the schema, which must not be mistaken for the database.
        name = self.name
        if name and not name.db and self.producer.topic_lacks_db and "{db}" in template:
            return None
        return fill(template, self.topic, name)

    def is_document(self, columns: Collection[str]) -> bool:
        """A flattened document that does not name its connector shows by its `_id`."""
        is_unknown = self.is_flat and self.producer is UNKNOWN_PRODUCER
        return not self.is_relational or (is_unknown and "_id" in columns)

    def has_every_column(self, row: Collection[str], event: Event) -> bool:
        """Kafka Connect writes every field of a struct, whichever connector made it."""
        if self.is_outbox:
            return False
        has_metadata = self.is_flat and any(is_added_field(name) for name in row)
        return self.producer.writes_every_column or event.schema is not None or has_metadata

    def stated_types(self, event: Event) -> dict[str, ColumnType] | None:
        return event.column_types(self.rules.encodings.decimals_as_strings)

    def with_declared(self, stated: dict[str, ColumnType] | None) -> dict[str, ColumnType]:
        """The event's own types win, but for text, which says nothing of what it spells."""
        types = dict(stated or {})
        for column, declared in self.declared.items():
            own = types.get(column)
            if own is None:
                types[column] = declared
            elif own.kind is Kind.STRING and not (
                declared.kind is Kind.STRING and own.spelling in LABELLED
            ):
                types[column] = self._declared_over_text(column)
        return types

    def _declared_over_text(self, column: str) -> ColumnType:
        declared, encodings = self.rules.columns[column], self.rules.encodings
        is_spelt = encodings.binary is not None or self.producer.bytes_as_latin_1
        if declared.kind is Kind.BYTES and not is_spelt:
            raise RulesMismatchError(
                f"`columns` declares `{column}` binary, and the schema calls it a string, which "
                "could be hex or base64",
                "repeat the connector's setting, as in `binary.handling.mode: hex`",
            )
        return in_stream(declared, self.producer, replace(encodings, decimals_as_strings=True))

    def also_pick(self, columns: list[str]) -> None:
        """Have these decoded in the same pass as the columns that `where` reads."""
        if self.picker is not None:
            self.picker = picker_of(tuple(dict.fromkeys([*self.picker.columns, *columns])))

    def charge(self, size: int) -> None:
        if size:
            self.context.budget.charge(self.share, size)

    def say_once(self, event: str, text: str) -> None:
        if event not in self._said:
            self._said += (event,)
            self.notices.append((event, text))


def _picker_for(rules: TableRules) -> Picker | None:
    """It covers the predicates of all routes."""
    predicates = [route.where for route in rules.routes if route.where is not None]
    columns = dict.fromkeys(name for predicate in predicates for name in predicate.columns)
    return picker_of(tuple(columns)) if columns else None


class PerLayout[T]:
    """Something worked out from an event's column types, once for each set of them."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._earlier: dict[bytes, T] | None = None
        self._latest_layout = b""
        self._latest: T | None = None

    def get(self, event: Event) -> T | None:
        layout = event.layout()
        if layout is self._latest_layout or layout == self._latest_layout:
            return self._latest
        known = None if self._earlier is None else self._earlier.get(layout)
        return None if known is None else self._use(layout, known)

    def put(self, event: Event, value: T) -> T:
        layout = event.layout()
        self._table.charge(len(layout) * BYTES_PER_SCHEMA_BYTE)
        return self._use(layout, value)

    def _use(self, layout: bytes, value: T) -> T:
        if self._latest is not None:
            self._earlier = self._earlier or {}
            remember(self._earlier, self._latest_layout, self._latest, _LAYOUTS_KEPT)
        self._latest_layout, self._latest = layout, value
        return value
