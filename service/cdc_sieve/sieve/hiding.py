"""The fourth step: removing and masking columns, wherever their values stand. It fails closed."""

import hmac
from functools import lru_cache
from typing import Final

from msgspec import Raw

from cdc_sieve.events.columns.unavailable import PLACEHOLDER_TEXTS
from cdc_sieve.events.decoding import NULL, Members, raw, value_of
from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.events.event import Change, Conceal, Concealment, Event
from cdc_sieve.events.flat import is_added_field, is_query_field
from cdc_sieve.events.formats import Format
from cdc_sieve.events.keys import ROUTER_FIELDS
from cdc_sieve.events.operations import Op
from cdc_sieve.events.record import NO_HEADERS, Record, decode_headers, encode_headers, record_of
from cdc_sieve.events.wrapper import FieldSchema, nullable
from cdc_sieve.rules.model import HiddenColumns
from cdc_sieve.sieve.table import PerLayout, Table, missing_column

_STARS: Final = raw("********")
_UNAVAILABLE: Final = [raw(text) for text in PLACEHOLDER_TEXTS]
_NAMES_KEPT: Final = 4096

Names = tuple[str, ...]


class _Columns:
    """What the options make of one list of columns. A table's rows nearly all have the same."""

    def __init__(self, names: Names, hidden: HiddenColumns, conceal: Conceal) -> None:
        self.names = names
        self.listed = list(names)
        self.concealed = [(name, how) for name in names if (how := conceal(name)) is not None]
        self.lacking = _lacking(hidden.must_exist, names)
        self.harmless_key: list[str] | None = None


class Hiding:
    def __init__(self, hidden: HiddenColumns, table: Table, mask_key: bytes) -> None:
        self._hidden = hidden
        self._table = table
        self._keyed = hmac.new(mask_key, digestmod="sha256")
        self.conceal: Conceal = lru_cache(_NAMES_KEPT)(self._conceal)
        self._columns_named = lru_cache(16)(lambda names: _Columns(names, hidden, self.conceal))
        self._latest_columns = self._columns_named(())
        self._shown_headers = lru_cache(16)(self._filter_headers)
        self._untyped_names = PerLayout(self._find_untyped_names)

    def _conceal(self, name: str) -> Concealment | None:
        hidden = self._hidden
        folded = name.casefold()
        is_flat = self._table.format is Format.FLAT
        if folded in hidden.excluded:
            return "remove"
        if is_flat and is_query_field(name):
            return "null"
        listed = hidden.included is None or folded in hidden.included
        if listed or (is_flat and is_added_field(name)):
            return hidden.masks.get(folded)
        return "remove"

    def _columns_of(self, row: Members) -> _Columns:
        if list(row) != self._latest_columns.listed:
            self._latest_columns = self._columns_named(tuple(row))
        return self._latest_columns

    def hide(self, rows: list[Members]) -> bool:
        """Returns whether any of a change's rows had such a column."""
        found = False
        # An update's two rows mostly agree, and a hash is slow.
        masked: dict[str, tuple[Raw, Raw]] = {}
        for row in rows:
            for name, how in self._columns_of(row).concealed:
                found = True
                if how == "remove":
                    del row[name]
                    continue
                value, earlier = row[name], masked.get(name)
                if earlier is None or earlier[0] != value:
                    earlier = masked[name] = value, self._mask(value, how)
                row[name] = earlier[1]
        return found

    def _mask(self, value: Raw, how: Concealment) -> Raw:
        if how == "null" or value == NULL:
            return NULL
        if value in _UNAVAILABLE:
            return value  # It tells a sink to keep what it has, and is no secret.
        if how == "stars":
            return _STARS
        digest = self._keyed.copy()
        digest.update(_as_text(value))
        return raw(digest.hexdigest())

    def hide_field(self, field: FieldSchema) -> FieldSchema | None:
        how = self.conceal(field["field"])
        if how is None:
            return field
        if how == "null":
            return nullable(field)
        masked = {"type": "string", "optional": True, "field": field["field"]}
        return None if how == "remove" else masked

    def cleared(self, record: Record, event: Event, first: Change | None) -> Record:
        """The record less the headers that copy a hidden column; its value is not yet edited.

        Raises RulesMismatchError if the options cannot do their job on this record.
        """
        image = None if first is None else first.new or first.old
        row = None if image is None else image.fields()
        key = record.key
        columns = None if row is None else self._columns_of(row)
        if key is not None and self._table.name is not None and event.op is not Op.DDL:
            self._check_key(key, row, columns)
        if row and columns is not None and columns.lacking and self._table.is_relational:
            is_new = first is not None and first.new is not None
            if is_new or self._shows_more_than_key(row, key):
                self._check_names(event, columns)
        if self._table.name is None:
            columns = self._columns_named(())
        headers = record.headers
        shown = self._shown_headers(headers, columns)
        if shown == headers:
            return record
        return record_of(key, record.value, shown, record.timestamp_ms, record.offset)

    def _shows_more_than_key(self, row: Members, key: bytes | None) -> bool:
        """A delete may leave out the other columns, and then says nothing of which exist."""
        names = {name for name in row if not is_added_field(name)}
        return not names <= self._table.keys.fields(key).keys()

    def _check_names(self, event: Event, columns: _Columns) -> None:
        """A misspelt name would let its column through, so it must not go unnoticed."""
        for name in self._untyped_names.of(event):
            if name in columns.lacking:
                raise missing_column(name, columns.names, "a column option")

    def _find_untyped_names(self, event: Event) -> list[str]:
        types = self._table.with_declared(self._table.stated_types(event))
        return _lacking(self._hidden.must_exist, tuple(types))

    def _check_key(self, key: bytes, row: Members | None, columns: _Columns | None) -> None:
        fields = list(self._table.keys.fields(key))
        if columns is not None and fields == columns.harmless_key:
            return
        names = fields
        if not self._table.is_relational:
            names = ["_id"]
        elif not names:
            names = self._columns_in_opaque_key(key, row or {})
        elif row is not None:
            names = [name for name in names if name in row or self._is_named(name)]
        for name in names:
            if name not in ROUTER_FIELDS and self.conceal(name) is not None:
                raise RulesMismatchError(
                    f"the record's key holds the hidden column `{name}`, and keys are never "
                    "changed; stop hiding it, or key the table by other columns"
                )
        if columns is not None and fields:
            columns.harmless_key = fields

    def _columns_in_opaque_key(self, key: bytes, row: Members) -> list[str]:
        """For keys that are a bare value, or StringConverter's `Struct{name=value}`."""
        payload = self._table.keys.payload(key)
        return [
            name
            for name, _ in self._columns_of(row).concealed
            if payload in (bytes(row[name]), _as_text(row[name]))
            or (payload.startswith(b"Struct{") and _in_struct_text(name, payload))
        ]

    def _is_named(self, name: str) -> bool:
        folded = name.casefold()
        return folded in self._hidden.excluded or folded in self._hidden.masks

    def _filter_headers(self, encoded: bytes, columns: _Columns | None) -> bytes:
        if encoded == NO_HEADERS:
            return encoded
        headers = decode_headers(encoded)
        shown = [
            header
            for header in headers
            if not self._copies_a_column(header[0].decode(errors="replace"), columns)
        ]
        return encoded if len(shown) == len(headers) else encode_headers(shown)

    def _copies_a_column(self, header: str, columns: _Columns | None) -> bool:
        """With no row to list the columns, an include list takes any header for one."""
        if header.startswith("__debezium.") or is_added_field(header):
            return False
        folded = header.casefold()
        bare = folded.removeprefix("__")
        for name in (folded, bare, bare.removeprefix("before_").removeprefix("after_")):
            if self._is_named(name) or is_query_field(header):
                return True
            if columns is not None and any(name == column.casefold() for column in columns.names):
                return self.conceal(name) is not None
        return columns is None and self.conceal(bare) is not None


def _lacking(names: frozenset[str], columns: Names) -> list[str]:
    return sorted(names - {column.casefold() for column in columns})


def _as_text(value: Raw) -> bytes:
    """A string's characters, or any other value's JSON."""
    text = bytes(value)
    return str(value_of(text)).encode() if text.startswith(b'"') else text


def _in_struct_text(name: str, key: bytes) -> bool:
    return f"{{{name}=".encode() in key or f",{name}=".encode() in key
