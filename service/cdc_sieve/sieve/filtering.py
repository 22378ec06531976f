"""The second step: `where`, such that a sink ends up with exactly the rows that match."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Final

from cdc_sieve.events.decoding import ABSENT, NULL
from cdc_sieve.events.errors import RecordError, RulesMismatchError
from cdc_sieve.events.event import Change, Event
from cdc_sieve.events.flat import is_added_field
from cdc_sieve.events.formats import Format
from cdc_sieve.events.keys import ROUTER_FIELDS
from cdc_sieve.events.operations import CREATE, DELETE, READ
from cdc_sieve.events.picking import picker_of
from cdc_sieve.events.record import Record
from cdc_sieve.events.rows import Row
from cdc_sieve.rules.model import Route
from cdc_sieve.sieve.table import PerLayout, Table, missing_column

if TYPE_CHECKING:
    from cdc_sieve.sql.predicate import Predicate

# These send the whole old row or none. PostgreSQL fills what it lacks with made-up values, and
# a producer that is not known here may do the same.
_SEND_WHOLE_OLD_ROWS: Final = frozenset(
    {"mysql", "mariadb", "sqlserver", "oracle", "db2", "informix", "vitess", "mongodb", "ticdc"}
)
_HOW_TO_TRUST_OLD_ROWS: Final = (
    "old rows are missing or untrusted, so `where` sends a key-only delete for each row that may "
    "have left it; to stop that, have the database send whole old rows (PostgreSQL: REPLICA "
    "IDENTITY FULL) and set `before-image: full`"
)


class _Test:
    """The predicate for one set of column types. It decodes only the columns that it reads."""

    def __init__(self, predicate: Predicate, table: Table, event: Event) -> None:
        stated = table.stated_types(event)
        types = table.with_declared(stated)
        unknown = [name for name in predicate.columns if name not in types]
        if unknown and stated is not None:
            raise missing_column(unknown[0], list(stated), "`where`")
        self._required = unknown if table.is_relational else []
        self._picker = picker_of(predicate.columns)
        self._values: list[Any] = [None] * len(predicate.columns)
        self._evaluate: Callable[[Sequence[Any]], bool | None] = predicate.bind(
            {name: types.get(name, table.untyped) for name in predicate.columns}
        )

    def matches(self, row: Row) -> bool:
        picked, values = row.pick(self._picker), self._values
        for index, attribute in enumerate(self._picker.attributes):
            value = getattr(picked, attribute)
            if value is ABSENT:
                name = self._picker.columns[index]
                if name in self._required:
                    raise missing_column(name, row.fields(), "`where`")
                value = None
            values[index] = value
        return self._evaluate(values) is True


class Filtering:
    def __init__(self, predicate: Predicate, route: Route, table: Table) -> None:
        self._table = table
        self._tests = PerLayout(lambda event: _Test(predicate, table, event))
        self._writes_creates = CREATE not in route.skipped
        self._writes_deletes = DELETE not in route.skipped
        by_connector = table.format is Format.CANAL or (
            table.format is Format.DEBEZIUM
            and (table.connector or "").lower() in _SEND_WHOLE_OLD_ROWS
        )
        self._trusts_old_rows = (
            by_connector if route.before_image is None else route.before_image == "full"
        )

    def judge(self, record: Record, event: Event, change: Change) -> Change | None:
        """What the output gets for this change: itself, another, or nothing."""
        test = self._tests.of(event)
        op, old, new = change.op, change.old, change.new
        if op is CREATE or op is READ:
            return change if test.matches(_new_row(new)) else None
        # PostgreSQL sends no update or delete of a keyless table without its whole old row.
        trusted = self._trusts_old_rows or not record.has_key
        if op is not DELETE and test.matches(_new_row(new)):
            if old is None or _matched(test, old, trusted):
                return change
            return Change(CREATE if self._writes_creates else op, None, new, change.index)
        if not self._writes_deletes:
            return None
        if old is not None and _matched(test, old, trusted):
            return change if op is DELETE else Change(DELETE, old, None, change.index)
        if not record.has_key or (trusted and old is not None):
            return None
        self._table.say_once("key_only_deletes", _HOW_TO_TRUST_OLD_ROWS)
        return Change(DELETE, self._key_alone(record, change), None, change.index, True)

    def _key_alone(self, record: Record, change: Change) -> Row | None:
        if not self._table.is_relational:
            return None
        key = self._table.keys.fields(record.key)
        row = change.new or change.old
        if row is None:
            return Row(None, {name: key[name] for name in key if name not in ROUTER_FIELDS})
        is_flat = self._table.format is Format.FLAT
        blank = {
            name: value if name in key or (is_flat and is_added_field(name)) else NULL
            for name, value in row.fields().items()
        }
        return Row(None, blank)


def _new_row(new: Row | None) -> Row:
    if new is None:
        raise RecordError(
            "`where` cannot judge an update that has no new document; "
            "set the connector's `capture.mode` to `change_streams_update_full`"
        )
    return new


def _matched(test: _Test, old: Row, trusted: bool) -> bool:
    try:
        return test.matches(old)
    except RecordError, RulesMismatchError:
        if trusted:
            raise
        return False
