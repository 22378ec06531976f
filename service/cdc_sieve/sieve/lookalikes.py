"""Halts a table that no entry matches, before it writes rows that an entry was meant for."""

from cdc_sieve.events.errors import RecordError
from cdc_sieve.events.event import Event
from cdc_sieve.events.operations import Op
from cdc_sieve.rules.lookalikes import Suspect, lookalike_error
from cdc_sieve.sieve.table import Table


class LookalikeCheck:
    def __init__(self, table: Table, suspects: list[Suspect]) -> None:
        self._table = table
        self._suspects = suspects
        self._needs_rows = any(suspect.columns for suspect in suspects)
        self._cleared: list[str] | None = None

    def check(self, event: Event) -> bool:
        """Raises RulesMismatchError. Returns whether any event with this operation would pass."""
        name = self._table.name
        if name is None or event.op is Op.DDL:
            return True
        names = _columns_of(event) if self._needs_rows else []
        if names != self._cleared:
            columns = {column.casefold() for column in names}
            lookalikes = self._table.context.lookalikes
            for suspect in self._suspects:
                if suspect.columns <= columns and not (
                    suspect.if_unused and lookalikes.is_used(suspect.entry, name)
                ):
                    raise lookalike_error(name, self._table.producer, suspect)
            self._cleared = names
        return not self._needs_rows


def _columns_of(event: Event) -> list[str]:
    try:
        change = event.change(0) if event.rows else None
        row = change and (change.new or change.old)
        return list(row.fields()) if row else []
    except RecordError:
        return []
