"""The first step: `skipped.operations`."""

from functools import cache
from typing import Final

from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.events.operations import CREATE, DELETE, READ, TRUNCATE, UNKNOWN, UPDATE, Op

_WHAT_AN_UPSERT_MAY_BE: Final = frozenset({CREATE, UPDATE, READ})


@cache
def _with_purges(skipped: frozenset[Op]) -> frozenset[Op]:
    """No purge may reach a route that is meant to keep everything."""
    return skipped | {TRUNCATE, Op.TOMBSTONE}


class Skipping:
    def __init__(self, skipped: frozenset[Op], has_rows: bool) -> None:
        self.ops = _with_purges(skipped) if DELETE in skipped else skipped
        self.minds_key_changes = UPDATE in skipped
        self._has_rows = has_rows

    def skips(self, op: Op, changes_key: bool) -> bool:
        """`changes_key`: the record is one half of an update that changed the primary key."""
        if op in self.ops or (changes_key and self.minds_key_changes):
            return True
        if op is not UNKNOWN or not self._has_rows:
            return False
        if self.ops >= _WHAT_AN_UPSERT_MAY_BE:
            return True
        if self.ops.isdisjoint(_WHAT_AN_UPSERT_MAY_BE):
            return False
        raise RulesMismatchError(
            "the route skips c, u or r, but this row does not say which it is",
            "give `ExtractNewRecordState` the option `add.fields=op`, take a new snapshot into a "
            "new topic, and read that one in place of this",
        )
