"""A predicate on the rows of one set of column types. It decodes only the columns that it reads."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Final

from cdc_sieve.events.cells import type_in_cell
from cdc_sieve.events.columns.filler import is_blank, is_clock_reading, looks_like_filler
from cdc_sieve.events.decoding import ABSENT, NULL, Members
from cdc_sieve.events.event import Event
from cdc_sieve.events.flat import is_added_field
from cdc_sieve.events.limits import MAX_COLUMN_VALUES
from cdc_sieve.events.picking import picker_of
from cdc_sieve.events.record import Record
from cdc_sieve.events.rows import Row
from cdc_sieve.sieve.absent import AbsentColumns, refuse_other_case
from cdc_sieve.sieve.outside import filler_row, key_of
from cdc_sieve.sieve.table import Table
from cdc_sieve.sieve.unsent import as_sent, may_be_partial, needs_reading

if TYPE_CHECKING:
    from cdc_sieve.sql.predicate import Predicate

_WORTH_A_PICKER: Final = 64


class RowTest:
    def __init__(
        self, predicate: Predicate, table: Table, absent: AbsentColumns, event: Event
    ) -> None:
        stated = table.stated_types(event)
        if stated and table.has_cells:
            stated = {name: type_in_cell(column) for name, column in stated.items()}
        types = table.with_declared(stated)
        self._table = table
        self._absent = absent
        self._reads_values = needs_reading(table)
        # A declaration in other letter case would leave the column without its type.
        self._misdeclared = [
            declared
            for declared in table.declared
            for name in predicate.columns
            if name not in table.declared and name.casefold() == declared.casefold()
        ]
        self._has_misdeclared = bool(self._misdeclared)
        self._picker = picker_of(predicate.columns)
        self._values: list[Any] = [None] * len(predicate.columns)
        self._evaluate: Callable[[Sequence[Any]], bool | None] = predicate.bind(
            {name: types.get(name, table.untyped) for name in predicate.columns}
        )
        self._rows_decoded = 0
        self._filler: Members | None = None
        self._sends_whole_rows = table.producer.sends_whole_old_rows
        self._defaults: dict[str, Any] | None = {} if self._sends_whole_rows else None

    def matches(self, row: Row, event: Event, sent_nulls: list[str] | None = None) -> bool:
        """Raises UndecidedError if that depends on a value that was not sent."""
        picked, values = row.pick(self._picker), self._values
        for index, attribute in enumerate(self._picker.attributes):
            value = getattr(picked, attribute)
            if value is ABSENT:
                self._absent.check(self._picker.columns[index], row.fields(), event)
                value = None
            elif self._reads_values:
                is_open = value is None and self._picker.columns[index] not in (sent_nulls or ())
                value = as_sent(self._table, value, is_open and may_be_partial(self._table, event))
            values[index] = value
        if self._has_misdeclared:
            self._check_declared(row.fields())
        return self._evaluate(values) is True

    def _check_declared(self, row: Members) -> None:
        for name in self._misdeclared:
            if name not in row:
                refuse_other_case(name, row, "`columns`")

    def filler(self, event: Event) -> Members:
        if self._filler is None:
            self._filler = filler_row(self._table, event)
        return self._filler

    def may_be_filler(self, record: Record, event: Event, old: Row) -> bool:
        table = self._table
        if len(event.payload) > MAX_COLUMN_VALUES and len(old.text()) > MAX_COLUMN_VALUES:
            return False
        defaults = self._known_defaults(event)
        if self._picked_a_real_value(record.key or b"", old, defaults):
            return False
        row, key = old.values(), table.keys.fields(record.key)
        if not key or not all(name in row for name in key):
            key = key_of(table, record, event, old.fields()) or {}
        self._rows_decoded += 1
        if self._rows_decoded == _WORTH_A_PICKER and defaults is None and not table.is_flat:
            clocks = [name for name in row if name not in key and is_clock_reading(row[name])]
            table.also_pick(clocks[:1])
        if table.is_flat:
            row = {name: value for name, value in row.items() if not is_added_field(name)}
        if self._sends_whole_rows and len(row) == len(key) + 1 and None not in row.values():
            return False  # One zero is no sign, from a producer that is not known to make any up.
        return looks_like_filler(row, key, self._picker.columns, defaults)

    def _picked_a_real_value(self, key: bytes, old: Row, defaults: dict[str, Any] | None) -> bool:
        """One that is no part of the key, which spares decoding the rest of the row."""
        picker = self._table.picker
        if picker is None or self._table.is_flat or not key.startswith(b'{"'):
            return False
        picked = old.pick(picker)
        for index, name in enumerate(picker.columns):
            value = getattr(picked, picker.attributes[index])
            if type(value) is not int and type(value) is not str:
                continue
            is_real = (
                is_clock_reading(value)
                if defaults is None
                else not is_blank(value, defaults.get(name))
            )
            if (
                is_real
                and key.find(b"\\") < 0
                and key.find(str(value).encode(errors="replace")) < 0
            ):
                return True
        return False

    def _known_defaults(self, event: Event) -> dict[str, Any] | None:
        if event.schema is not None and not self._defaults:
            self._defaults = {one["field"]: one.get("default") for one in event.schema.fields()}
        return self._defaults

    def reads_a_null_that_became_text(self, old: Row, new: Row) -> bool:
        before, after = old.fields(), new.fields()
        return any(
            before.get(name) == NULL and bytes(after.get(name, NULL)).startswith(b'"')
            for name in self._picker.columns
        )
