"""The fourth step: removing and masking columns, wherever their values stand. It fails closed."""

import re
from functools import lru_cache
from typing import Final

from msgspec import Raw

from cdc_sieve.events.cells import is_cell
from cdc_sieve.events.columns.types import ColumnType, Kind
from cdc_sieve.events.copies import (
    Extra,
    column_in_name,
    columns_copied,
    columns_with_value,
    extra_fields,
    extra_headers,
    fields_in,
    image_in_name,
    names_a_copy,
    without_headers,
)
from cdc_sieve.events.decoding import NULL, Members
from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.events.event import Change, Concealer, Event
from cdc_sieve.events.flat import is_added_field
from cdc_sieve.events.keys import columns_of
from cdc_sieve.events.operations import Op
from cdc_sieve.events.outbox import PAYLOAD_FIELD
from cdc_sieve.events.record import Record
from cdc_sieve.events.wrapper import FieldSchema, nullable
from cdc_sieve.rules.hidden_columns import HiddenColumns, lies_on
from cdc_sieve.rules.model import Route
from cdc_sieve.sieve.absent import AbsentColumns
from cdc_sieve.sieve.budget import BYTES_PER_COLUMN
from cdc_sieve.sieve.masking import Masker
from cdc_sieve.sieve.table import Table

_COPIES_KEPT: Final = 64
_COLUMN_IN_BOUND: Final = re.compile(r'"name"\s*:\s*"([^"]+)"')


def _copied_column(hidden: HiddenColumns, name: str, is_flat: bool) -> str | None:
    """The column that a flat row's field is, or is named after. None for metadata."""
    if not is_flat or hidden.how_named(name) is not None:
        return name
    column = column_in_name(name)
    is_hidden = column is not None and bool(hidden.how_named(column) or hidden.within(column))
    if is_hidden or (is_added_field(name) and image_in_name(name)):
        return column
    return None if is_added_field(name) else name


class _Columns:
    """What the options make of one list of columns. Tables that have the same share it."""

    def __init__(self, hidden: HiddenColumns, is_flat: bool, names: tuple[str, ...]) -> None:
        self.names = list(names)
        self.is_charged = False
        folded = {name.casefold() for name in names}
        self.concealed: list[tuple[str, str]] = []
        self.nested: list[tuple[str, HiddenColumns]] = []
        for name in names:
            column = _copied_column(hidden, name, is_flat)
            if column is not None and (how := hidden.how(column)) is not None:
                self.concealed.append((name, how))
            elif column is not None and (within := hidden.within(column)) is not None:
                self.nested.append((name, within))
        self.lacking = sorted([name for name in hidden.must_exist if not _is_among(name, folded)])


def _is_among(name: str, columns: set[str]) -> bool:
    if name in columns or name.partition(".")[0] in columns:
        return True
    return "." in name and any(lies_on(column, name) for column in columns)


_columns_named: Final = lru_cache(1024)(_Columns)


class Hiding(Concealer):
    def __init__(self, hidden: HiddenColumns, route: Route, table: Table) -> None:
        self._hidden = hidden
        self._table = table
        self._masker = Masker(table)
        self._absent = AbsentColumns(table, route, "a column option")
        self._columns: _Columns = _columns_named(hidden, table.is_flat, ())
        self._checked_layout = b""
        self._harmless_key: list[str] = []
        self._hidden_in_key: list[str] = []
        self._copying_headers: tuple[str, ...] = ()

    def how(self, column: str) -> str | None:
        if column in self._table.producer.range_fields:
            return None
        copied = _copied_column(self._hidden, column, self._table.is_flat)
        return None if copied is None else self._hidden.how(copied)

    def within(self, column: str) -> HiddenColumns | None:
        if self._is_outbox_payload(column):
            return self._hidden
        return self._hidden.within(_copied_column(self._hidden, column, self._table.is_flat) or "")

    def _is_outbox_payload(self, column: str) -> bool:
        return (
            self._table.is_outbox
            and column == PAYLOAD_FIELD
            and not self._touches(column)
            and self._hidden.included is None
        )

    def updated_field(self, path: str, value: Raw) -> Raw | None:
        return self._masker.at_path(path, value, self._hidden)

    def _columns_of(self, row: Members) -> _Columns:
        if list(row) != self._columns.names:
            self._columns = _columns_named(self._hidden, self._table.is_flat, tuple(row))
            if not self._columns.is_charged:
                self._columns.is_charged = True
                self._table.charge(len(row) * BYTES_PER_COLUMN)
        return self._columns

    def hide(self, rows: list[Members], event: Event, has_schema: bool) -> bool:
        """Returns whether any of a change's rows had something to hide."""
        found = False
        bounds = self._table.producer.range_fields
        # An update's two rows mostly agree, and a hash is slow.
        masked: dict[str, tuple[Raw, Raw]] = {}
        for row in rows:
            columns = self._columns_of(row)
            for bound in bounds:
                self._refuse_hidden_bound(row.get(bound, NULL))
            if self._table.is_flat:
                found |= self._hide_copies(row, event)
            for name, how in columns.concealed:
                if bounds and name in bounds:
                    continue
                found = True
                if how == "remove":
                    del row[name]
                    continue
                value, earlier = row[name], masked.get(name)
                if earlier is None or earlier[0] != value:
                    earlier = masked[name] = value, self._masker.mask(value, how, has_schema)
                row[name] = earlier[1]
            for name, within in columns.nested:
                found = True
                row[name] = self._masker.hide_within(name, row[name], within)
        return found

    def _refuse_hidden_bound(self, bound: Raw) -> None:
        """A range is given by key columns, which can no more be changed than the key can."""
        for name in _COLUMN_IN_BOUND.findall(bytes(bound).decode(errors="replace")):
            self._refuse_hidden([name])

    def _hide_copies(self, row: Members, event: Event) -> bool:
        """Those that their names do not give away."""
        hidden, shown = self._hidden, {}
        for extra in extra_fields(row, event.payload):
            name = extra.name
            if self.how(name) is not None or self.within(name) is not None:
                continue
            if any(self._touches(column) for column in columns_with_value(extra, row)):
                shown[name] = NULL
            elif fields_in(extra.text) and not image_in_name(name):
                is_kept = hidden.included is None
                shown[name] = self._masker.hide_within(name, row[name], hidden) if is_kept else NULL
        if PAYLOAD_FIELD in row and self._is_outbox_payload(PAYLOAD_FIELD):
            shown[PAYLOAD_FIELD] = self._masker.hide_within(
                PAYLOAD_FIELD, row[PAYLOAD_FIELD], hidden
            )
        row.update(shown)
        return bool(shown)

    def _touches(self, column: str) -> bool:
        return self._hidden.how(column) is not None or self._hidden.within(column) is not None

    def hide_field(self, field: FieldSchema, columns: list[str]) -> FieldSchema | None:
        name = field["field"]
        how, within = self.how(name), self.within(name)
        if how is None and within is None and self._table.is_flat and field.get("type") == "struct":
            inner = [one["field"] for one in field["fields"]]
            if names_a_copy(name, inner, columns) and not image_in_name(name):
                if "updatedFields" in inner:
                    return nullable(field)
                return nullable(self._masker.field_within(field, self._hidden))
        return self._masker.member_field(field, how, within)

    def cleared(self, record: Record, event: Event, first: Change | None) -> Record:
        """The record less the headers that copy a hidden column; its value is not yet edited.

        Raises RulesMismatchError if the options cannot do their job on this record.
        """
        image = None if first is None else first.new or first.old
        row = None if image is None else image.fields()
        self.check_key(record, event, row)
        if row and first is not None:
            self._check_names(record, event, row, first)
        extras = extra_headers(record.headers)
        if not extras:
            return record
        rows = [row] if first is None or first.old is None else [row, first.old.fields()]
        names = [one.name for one in extras if any(self._is_copy(one, each) for each in rows)]
        return without_headers(record, names)

    def _check_names(self, record: Record, event: Event, row: Members, first: Change) -> None:
        """A misspelt name would let its column through, so it must not go unnoticed."""
        lacking = self._columns_of(row).lacking
        if lacking and first.op is Op.DELETE:
            # A delete may leave out the other columns, and then says nothing of which exist.
            key = {*self._table.keys.fields(record.key), *event.key_columns()}
            shown = [name for name in row if not is_added_field(name) and name not in key]
            lacking = lacking if shown and (key or not record.has_key or len(shown) > 1) else []
        for name in lacking:
            self._absent.check(name, row, event)
        if event.layout() != self._checked_layout and not self._table.is_document(row):
            types = {
                name.casefold(): of for name, of in (self._table.stated_types(event) or {}).items()
            }
            for path in sorted(self._hidden.must_exist):
                if (members := _members_without(path, types)) is not None:
                    self._absent.check(path, members, event)
            self._checked_layout = event.layout()

    def check_key(self, record: Record, event: Event, row: Members | None) -> None:
        key, table, hidden = record.key, self._table, self._hidden
        if key is None or table.name is None or event.op is Op.DDL:
            return None
        fields = list(table.keys.fields(key))
        if fields and fields == self._harmless_key:
            return None
        if table.is_document(row or ()):
            return self._refuse_hidden(["_id"])
        parts = table.keys.parts(key)
        columns = {name: of for name, of in (row or {}).items() if not is_added_field(name)}
        for part in parts:
            name = part.name
            if name is not None and (name in columns or hidden.how_named(name)):
                self._refuse_hidden([name])
            elif row is not None:
                matches = columns_of(part, columns)
                if all(self._touches(column) for column in matches):
                    self._hidden_in_key = matches or self._hidden_in_key
                self._refuse_hidden(matches)
            else:
                is_column = name is not None and (name != "id" or self._touches("_id"))
                self._refuse_hidden([name] if name and is_column else [])
                # With no row to match it to, it goes by the keys of the table's other records.
                self._refuse_hidden(self._hidden_in_key)
        if all(part.name in columns for part in parts):
            self._harmless_key = fields
        return None

    def _refuse_hidden(self, candidates: list[str]) -> None:
        """`candidates` are the columns that one part of the key may be."""
        if candidates and all(self._touches(name) for name in candidates):
            raise RulesMismatchError(
                f"the record's key holds the hidden column `{candidates[0]}`, and keys are never "
                "changed",
                "key the table by other columns, with the connector's `message.key.columns`, take "
                "a new snapshot into a new topic, and read that one in place of this",
            )

    def _is_copy(self, header: Extra, row: Members | None) -> bool:
        hidden = self._hidden
        if header.name in self._copying_headers:
            return True
        folded = {name.casefold() for name in (self._columns.names if row is None else row)}
        # With no row to list the columns, an include list takes any header for one.
        may_be_column = row is None and not (is_added_field(header.name) and folded)
        is_listed = hidden.included is not None and self._table.name is not None
        lists_all = is_listed and (
            may_be_column or image_in_name(header.name) or fields_in(header.text)
        )
        for column in columns_copied(header, row):
            is_named = hidden.how_named(column) is not None or hidden.within(column) is not None
            if is_named or ((lists_all or column in folded) and self._touches(column)):
                # A tombstone has its delete's headers, and no row to compare them with.
                if row is not None and len(self._copying_headers) < _COPIES_KEPT:
                    self._copying_headers += (header.name,)
                return True
        return False


def _members_without(path: str, types: dict[str, ColumnType]) -> list[str] | None:
    """The paths beside this one, if it leads into a struct that has no such field."""
    first, _, rest = path.partition(".")
    column = types.get(first)
    while column is not None and column.kind is Kind.ARRAY:
        column = column.element
    if not rest or path in types or column is None or column.kind is not Kind.ROW:
        return None
    inner = {name.casefold(): member for name, member in column.fields}
    if is_cell(inner):
        return _members_without(path, {first: inner["value"]})
    beside = _members_without(rest, inner) if rest.partition(".")[0] in inner else list(inner)
    return None if beside is None else [f"{first}.{name}" for name in beside]
