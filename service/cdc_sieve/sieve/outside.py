"""What `where` writes of a row that is outside it: the key, and none of the other values."""

from collections.abc import Callable
from typing import Any

from cdc_sieve.events.columns.filler import filler_for
from cdc_sieve.events.columns.types import UNTYPED
from cdc_sieve.events.columns.unavailable import UNAVAILABLE
from cdc_sieve.events.copies import (
    Extra,
    column_in_name,
    columns_copied,
    extra_fields,
    extra_headers,
    fields_in,
    image_in_name,
    without_headers,
)
from cdc_sieve.events.decoding import NULL, Members, raw
from cdc_sieve.events.event import Change, Event
from cdc_sieve.events.flat import is_added_field
from cdc_sieve.events.keys import ROUTER_FIELDS, columns_of
from cdc_sieve.events.operations import DELETE
from cdc_sieve.events.record import Record
from cdc_sieve.events.rows import Row
from cdc_sieve.sieve.table import Table


def key_of(table: Table, record: Record, event: Event, row: Members | None) -> Members | None:
    """The key's columns with their values, or None if one is not known."""
    key = record.key
    if key is None or (row is not None and table.is_document(row)):
        names = event.key_columns() if key is None else ["_id"]
        found = {name: (row or {}).get(name, NULL) for name in names}
    else:
        found = {
            name: of for name, of in table.keys.fields(key).items() if name not in ROUTER_FIELDS
        }
        if row is not None:
            if not found or not found.keys() <= row.keys():
                return _key_by_value(table, key, row)
            found |= {name: row[name] for name in found if row[name] != NULL}
    return found if found and NULL not in found.values() else None


def _key_by_value(table: Table, key: bytes, row: Members) -> Members | None:
    columns = {name: value for name, value in row.items() if not is_added_field(name)}
    matches = [columns_of(part, columns) for part in table.keys.parts(key)]
    found = {name: row[name] for names in matches for name in names}
    return found if found and all(matches) and NULL not in found.values() else None


def filler_row(table: Table, event: Event) -> Members:
    """Each column of the event's schema, as in a delete of Debezium's that knows only the key."""
    types = table.stated_types(event) or {}
    fields = [] if event.schema is None else event.schema.fields()
    return {
        field["field"]: raw(filler_for(field, types.get(field["field"], UNTYPED)))
        for field in fields
    }


def key_only_delete(
    table: Table, record: Record, event: Event, change: Change, filler: Members
) -> Change:
    """It has no row if the key's columns are not known."""
    image = change.new or change.old
    row = None if image is None else image.fields()
    key = key_of(table, record, event, row) if table.is_relational or table.is_flat else None
    if key is None:
        return Change(DELETE, None, None, change.index, True)
    fields: dict[str, Any] = dict.fromkeys(row or (), NULL) | filler
    if table.is_flat and row is not None:
        extras = extra_fields(row, event.payload)
        copies = [extra.name for extra in extras if _tells_more(extra, row, key)]
        fields |= {name: row[name] for name in row if is_added_field(name) and name not in copies}
    return delete_of(table, Row(None, fields | key), change.index, True)


def delete_of(table: Table, row: Row, index: int, key_only: bool = False) -> Change:
    if table.producer.deletes_in_after and not table.is_flat:
        return Change(DELETE, None, row, index, key_only)
    return Change(DELETE, row, None, index, key_only)


def _tells_more(extra: Extra, row: Members | None, shown: Members) -> bool:
    copied = columns_copied(extra, row) - {name.casefold() for name in shown}
    if image_in_name(extra.name) or (is_added_field(extra.name) and fields_in(extra.text)):
        return bool(copied)
    if row is None:
        return bool(fields_in(extra.text))
    return not copied.isdisjoint([name.casefold() for name in row])


def without_copied_headers(
    table: Table, record: Record, event: Event, change: Change | None, key_only: bool = True
) -> Record:
    """For a delete that stands in for `change`, or for a tombstone."""
    extras = extra_headers(record.headers)
    if not extras:
        return record
    images = [] if change is None else [change.new, change.old]
    rows: list[Members | None] = [image.fields() for image in images if image is not None]
    rows = rows or [None]
    shown = key_of(table, record, event, rows[0]) or {}
    if not key_only:
        old, new = rows.pop() or {}, rows[0] or {}
        shown = {name: value for name, value in new.items() if old.get(name) == value}
    return without_headers(
        record, [one.name for one in extras if any(_tells_more(one, row, shown) for row in rows)]
    )


def without_old_copies(
    table: Table, record: Record, event: Event, new: Row, matches: Callable[[Members, Event], bool]
) -> Record:
    """Withhold the copies of an update's old row, unless it `matches` too. Edits `new`."""
    row = new.fields()
    extras = extra_headers(record.headers)
    if table.is_flat:
        extras = extras + extra_fields(row, event.payload)
    spelling = {name.casefold(): name for name in row}
    columns = [extra for extra in extras if image_in_name(extra.name) == "before"]
    old = dict.fromkeys(row, raw(UNAVAILABLE)) | {
        spelling.get(column_in_name(extra.name) or "", ""): row[extra.name]
        for extra in columns
        if not extra.is_header
    }
    withheld = columns if columns and not matches(old, event) else []
    withheld += [
        extra
        for extra in extras
        if extra.is_header or is_added_field(extra.name) or extra.name.lower().endswith("before")
        if (fields := fields_in(extra.text)) and not matches(row | fields, event)
    ]
    for extra in withheld:
        if not extra.is_header:
            row[extra.name] = NULL
            new.edited()
    return without_headers(record, [extra.name for extra in withheld if extra.is_header])
