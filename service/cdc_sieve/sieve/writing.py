"""Turns the changes that a route keeps into the values of its output records."""

from functools import lru_cache
from typing import Final

from cdc_sieve.events.decoding import encode
from cdc_sieve.events.errors import FieldError, RecordError, RulesMismatchError
from cdc_sieve.events.event import Change, Event
from cdc_sieve.events.flat import is_added_field
from cdc_sieve.events.operations import DELETE
from cdc_sieve.events.record import Record
from cdc_sieve.events.wrapper import FieldSchema, Schema, nullable
from cdc_sieve.rules.model import Route
from cdc_sieve.sieve.hiding import Hiding
from cdc_sieve.sieve.styling import Styling
from cdc_sieve.sieve.table import PerLayout, Table

_NONE_NULLED: Final[frozenset[str]] = frozenset()


class Writer:
    """Applies a route's column and format options. What they do not touch keeps its text."""

    def __init__(self, route: Route, table: Table, hiding: Hiding | None) -> None:
        self._table = table
        self._hiding = hiding
        self._conceal = None if hiding is None else hiding.conceal
        self._rows_alone = route.output_format is not table.format
        self._keeps_schema = route.schema_include is not False
        self._read_by_where = frozenset(() if route.where is None else route.where.columns)
        self._stylings = PerLayout(lambda event: Styling(route, table, self._conceal, event))
        self._fitted_schema = lru_cache(32)(self._fit_schema)

    def values(
        self, record: Record, event: Event, changes: list[Change], untouched: bool
    ) -> tuple[list[bytes | None], int]:
        """The output's values, None for a tombstone, and the number of fields that were nulled.

        `untouched` says that `changes` are all of the event's own. Their rows are edited in place.
        """
        failures: list[tuple[str, FieldError]] = []
        if changes:
            styling = self._stylings.of(event)
            if styling.edits_rows or self._hiding is not None:
                for change in changes:
                    self._edit(change, styling, failures)
                untouched = False
        if failures:
            self._excuse(failures, record)
        if self._rows_alone:
            return [_row_alone(change, record) for change in changes], len(failures)
        as_it_came = untouched and self._hiding is None
        payloads = [event.payload] if as_it_came else event.rebuild(changes, self._conceal)
        schema = self._output_schema(record, event, changes, failures)
        if schema is event.schema and payloads == [event.payload]:
            return [record.value], 0
        values: list[bytes | None] = [
            text if schema is None else schema.wrap(text) for text in payloads
        ]
        return values, len(failures)

    def _output_schema(
        self,
        record: Record,
        event: Event,
        changes: list[Change],
        failures: list[tuple[str, FieldError]],
    ) -> Schema | None:
        if event.schema is None or not self._keeps_schema:
            return None
        if self._table.name is None:
            return event.schema
        key_only = bool(changes) and changes[0].key_only
        return self._fitted_schema(
            event.schema,
            self._stylings.of(event),
            frozenset(self._table.keys.fields(record.key)) if key_only else None,
            frozenset([name for name, _ in failures]) if failures else _NONE_NULLED,
        )

    def _edit(
        self, change: Change, styling: Styling, failures: list[tuple[str, FieldError]]
    ) -> None:
        images = [
            row for row in (None if self._rows_alone else change.old, change.new) if row is not None
        ]
        rows = [row.fields() for row in images]
        changed = self._hiding is not None and self._hiding.hide(rows)
        changed |= styling.restyle(rows, failures)
        if changed:
            for row in images:
                row.edited()

    def _excuse(self, failures: list[tuple[str, FieldError]], record: Record) -> None:
        """Raise unless `ignore-parse-errors` may null each of these columns."""
        key = self._table.keys.fields(record.key)
        for name, error in failures:
            cause = f"column `{name}`: {error}"
            if not self._table.rules.ignore_parse_errors:
                raise FieldError(cause)
            if name in key or name in self._read_by_where:
                raise RecordError(
                    f"{cause}; a key column, or one that `where` reads, is never nulled"
                )
            self._table.notices.append(("field_nulled", cause))

    def _fit_schema(
        self,
        schema: Schema,
        styling: Styling,
        key_alone: frozenset[str] | None,
        nulled: frozenset[str],
    ) -> Schema:
        def fit(field: FieldSchema) -> FieldSchema | None:
            name = field["field"]
            if self._hiding is not None and self._hiding.conceal(name) is not None:
                return self._hiding.hide_field(field)
            field = styling.restyle_field(field, name in nulled)
            if key_alone is None or name in key_alone or is_added_field(name):
                return field
            return nullable(field)

        return schema.edited(fit)


def _row_alone(change: Change, record: Record) -> bytes | None:
    if change.op is DELETE:
        require_key(record)
        return None
    if change.new is None:
        raise RecordError("the event has no new row to write as `json`")
    return encode(change.new.encodable())


def require_key(record: Record) -> None:
    if not record.has_key:
        raise RulesMismatchError(
            "`output.format: json` writes a delete as a tombstone, but this record has no key; "
            "skip `d` on the route, or keep the input's format"
        )
