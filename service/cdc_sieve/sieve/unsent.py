"""Values that a producer did not send. They are unknown, which is not NULL."""

from cdc_sieve.events.cells import value_in_cell
from cdc_sieve.events.columns.unavailable import UNAVAILABLE, WELL_KNOWN_PLACEHOLDERS
from cdc_sieve.events.columns.values import Json
from cdc_sieve.events.decoding import NULL, Members
from cdc_sieve.events.event import Change, Event
from cdc_sieve.events.operations import READ, UPDATE
from cdc_sieve.sieve.table import Table


def needs_reading(table: Table) -> bool:
    """Whether values need `as_sent`. The types' readers know the well-known placeholders."""
    return (
        table.has_cells
        or table.producer.nulls_unchanged_columns
        or table.rules.placeholders is not WELL_KNOWN_PLACEHOLDERS
    )


def is_made_of_cells(table: Table, event: Event) -> bool:
    return table.has_cells and (
        not table.producer.cells_depend_on_plugin or b'"set"' in event.payload
    )


def may_be_partial(table: Table, event: Event) -> bool:
    """Whether a bare null in this event's rows may be a value that was not sent."""
    producer = table.producer
    if not producer.nulls_unchanged_columns:
        return is_made_of_cells(table, event) and event.op is not READ
    if event.op is not UPDATE:
        return False
    return event.source_field("value_capture_type") not in producer.whole_row_modes


def as_sent(table: Table, value: Json, null_is_unsent: bool) -> Json:
    """The value out of its cell, or Debezium's placeholder if it is not known."""
    if value is None:
        return UNAVAILABLE if null_is_unsent else None
    if table.has_cells:
        value = value_in_cell(value)
    return value if table.rules.placeholders.text_of(value) is None else UNAVAILABLE


def set_to_null(table: Table, change: Change) -> list[str]:
    """In a partial update, the columns whose old value shows that their null was sent."""
    if table.has_cells or change.old is None:
        return []
    return [name for name, value in change.old.fields().items() if value != NULL]


def unsent_columns(table: Table, event: Event, change: Change, row: Members) -> list[str]:
    """Those of a partial row's nulls that say nothing."""
    if not may_be_partial(table, event):
        return []
    known = [*set_to_null(table, change), *table.producer.range_fields]
    return [name for name, value in row.items() if value == NULL and name not in known]
