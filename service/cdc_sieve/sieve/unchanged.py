"""The third step: `ignore-changes`."""

from typing import Final

from cdc_sieve.events.event import Change, Concealer, Event
from cdc_sieve.events.operations import UPDATE
from cdc_sieve.rules.model import Route
from cdc_sieve.sieve.absent import AbsentColumns
from cdc_sieve.sieve.table import Table
from cdc_sieve.sieve.unsent import unsent_columns

_NO_OLD_ROW: Final = "`ignore-changes` has no effect on updates that lack their old row"


class IgnoredChanges:
    def __init__(
        self, ignored: frozenset[str], route: Route, table: Table, concealer: Concealer | None
    ) -> None:
        self._ignored = ignored
        self._table = table
        self._concealer = concealer
        self._compares = route.before_image != "key-only"
        self._absent = AbsentColumns(table, route, "`ignore-changes`")
        self._checked: list[str] = []

    def changes_nothing(self, event: Event, change: Change) -> bool:
        """Compares text, so two spellings of one value count as a change."""
        if change.new is None:
            return False
        table, new = self._table, change.new.fields()
        if list(new) != self._checked:
            for name in sorted(self._ignored - {column.casefold() for column in new}):
                self._absent.check(name, new, event)
            self._checked = list(new)
        if change.op is not UPDATE or not self._compares:
            return False
        if change.old is None:
            advice = "" if table.is_flat else f"; {table.producer.old_rows_setting}"
            table.say_once("no_old_row", _NO_OLD_ROW + advice)
            return False
        old = change.old.fields()
        for name in old.keys() | new.keys():
            if old.get(name) != new.get(name) and self._counts(name):
                return False
        # Two values that were not sent are spelt alike, and may still differ.
        unknown = unsent_columns(table, event, change, new)
        unknown += [name for name in new if table.rules.placeholders.text_in(new[name])]
        return not any(self._counts(name) for name in unknown)

    def _counts(self, name: str) -> bool:
        is_removed = self._concealer is not None and self._concealer.how(name) == "remove"
        return not is_removed and name.casefold() not in self._ignored
