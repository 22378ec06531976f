"""Turns the changes that a route keeps into the values of its output records."""

from typing import Final

from cdc_sieve.events.decoding import encode
from cdc_sieve.events.errors import FieldError, RecordError, RulesMismatchError
from cdc_sieve.events.event import Change, Event, Exceptional
from cdc_sieve.events.operations import DELETE
from cdc_sieve.events.record import Record
from cdc_sieve.events.wrapper import FieldSchema, Schema
from cdc_sieve.rules.model import Route
from cdc_sieve.sieve.hiding import Hiding
from cdc_sieve.sieve.styling import Styling
from cdc_sieve.sieve.table import PerLayout, Table
from cdc_sieve.sieve.unsent import is_made_of_cells, unsent_columns

_NONE_NULLED: Final[frozenset[str]] = frozenset()


class Writer:
    """Applies a route's column and format options. What they do not touch keeps its text."""

    def __init__(self, route: Route, table: Table, hiding: Hiding | None) -> None:
        self._route = route
        self._table = table
        self._hiding = hiding
        self._rows_alone = route.output_format is not table.format
        self._keeps_schema = route.schema_include is not False and not self._rows_alone
        self._stylings: PerLayout[Styling] = PerLayout(table)
        self._schemas: PerLayout[Schema] = PerLayout(table)

    def _styling_for(self, event: Event) -> Styling:
        styling = self._stylings.get(event)
        if styling is None:
            styling = Styling(self._route, self._table, self._hiding, event)
            self._stylings.put(event, styling)
        return styling

    def values(
        self, record: Record, event: Event, changes: list[Change], untouched: bool
    ) -> tuple[list[bytes | None], int]:
        """The output's values, None for a tombstone, and the number of fields that were nulled.

        `untouched` says that `changes` are all of the event's own. Their rows are edited in place.
        """
        failures: list[tuple[str, FieldError]] = []
        producer = self._table.producer
        if self._rows_alone and (producer.writes_cells or producer.nulls_unchanged_columns):
            for change in changes:
                self._require_whole_row(event, change)
        if changes:
            styling = self._styling_for(event)
            if styling.edits_rows or self._hiding is not None:
                for change in changes:
                    self._edit(event, change, styling, failures)
                untouched = False
        if failures:
            self._excuse(failures, record)
        if self._rows_alone:
            return [_row_alone(change, record) for change in changes], len(failures)
        as_it_came = untouched and self._hiding is None
        payloads = [event.payload] if as_it_came else event.rebuild(changes, self._hiding)
        schema = self._output_schema(event, failures)
        if schema is event.schema and payloads == [event.payload]:
            return [record.value], 0
        values: list[bytes | None] = [
            text if schema is None else schema.wrap(text) for text in payloads
        ]
        return values, len(failures)

    def _output_schema(self, event: Event, failures: list[tuple[str, FieldError]]) -> Schema | None:
        schema = event.schema
        if schema is None or not self._keeps_schema:
            return None
        if self._table.name is None:
            return schema
        if failures:
            return self._fit_schema(schema, event, frozenset([name for name, _ in failures]))
        fitted = self._schemas.get(event)
        if fitted is None:
            fitted = self._schemas.put(event, self._fit_schema(schema, event, _NONE_NULLED))
        return schema if fitted.prefix == schema.prefix else fitted

    def _edit(
        self, event: Event, change: Change, styling: Styling, failures: list[tuple[str, FieldError]]
    ) -> None:
        images = [
            row for row in (None if self._rows_alone else change.old, change.new) if row is not None
        ]
        rows = [row.fields() for row in images]
        has_schema = self._keeps_schema and event.schema is not None
        changed = self._hiding is not None and self._hiding.hide(rows, event, has_schema)
        changed |= styling.restyle(rows, failures)
        if changed:
            for row in images:
                row.edited()

    def _excuse(self, failures: list[tuple[str, FieldError]], record: Record) -> None:
        """Raise unless `ignore-parse-errors` may null each of these columns."""
        key, where = self._table.keys.fields(record.key), self._route.where
        for name, error in failures:
            cause = f"column `{name}`: {error}"
            if not self._table.rules.ignore_parse_errors:
                raise FieldError(cause)
            if name in key or (where is not None and name in where.columns):
                raise RecordError(
                    f"{cause}; a key column, or one that `where` reads, is never nulled"
                )
            self._table.notices.append(("field_nulled", cause))

    def _fit_schema(self, schema: Schema, event: Event, nulled: frozenset[str]) -> Schema:
        styling, hiding = self._styling_for(event), self._hiding
        columns = [] if hiding is None else list(self._table.stated_types(event) or ())

        def fit(field: FieldSchema) -> FieldSchema | None:
            name = field["field"]
            shown = field if hiding is None else hiding.hide_field(field, columns)
            if shown is None or (hiding is not None and hiding.how(name) is not None):
                return shown
            return styling.restyle_field(shown, name in nulled)

        return schema.edited(fit)

    def _require_whole_row(self, event: Event, change: Change) -> None:
        """A flat row replaces the one before it, and a tombstone deletes one key."""
        table, new = self._table, change.new
        if event.exceptional is Exceptional.RANGE_DELETE:
            what = "a range delete"
        elif is_made_of_cells(table, event):
            what = "a row that is made of cells, and may be partial"
        elif new is not None and unsent_columns(table, event, change, new.fields()):
            what = "a partial row"
        else:
            return
        raise RulesMismatchError(
            f"`output.format: json` cannot express {what}",
            "keep the input's format on this route, with `output.format: debezium-json`",
        )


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
            "`output.format: json` writes a delete as a tombstone, but this record has no key",
            "keep the input's format on this route, by removing `output.format`",
        )
