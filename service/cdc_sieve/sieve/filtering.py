"""The second step: `where`, such that a sink ends up with exactly the rows that match."""

import re
from functools import cache
from typing import TYPE_CHECKING

from cdc_sieve.events.copies import extra_headers
from cdc_sieve.events.decoding import Members, has_inner_object
from cdc_sieve.events.errors import HaltingError, RecordError
from cdc_sieve.events.event import Change, Event
from cdc_sieve.events.operations import CREATE, DELETE, READ
from cdc_sieve.events.producers import Producer
from cdc_sieve.events.record import Record
from cdc_sieve.events.rows import Row
from cdc_sieve.rules.model import Route
from cdc_sieve.sieve.absent import AbsentColumns
from cdc_sieve.sieve.matching import RowTest
from cdc_sieve.sieve.outside import (
    delete_of,
    key_only_delete,
    without_copied_headers,
    without_old_copies,
)
from cdc_sieve.sieve.table import PerLayout, Table
from cdc_sieve.sieve.unsent import needs_reading, set_to_null, unsent_columns
from cdc_sieve.sql.errors import UndecidedError

if TYPE_CHECKING:
    from cdc_sieve.sql.predicate import Predicate


@cache
def _advice(producer: Producer) -> str:
    return (
        "old rows are missing or untrusted, so `where` sends a key-only delete for each row that "
        f"may have left it; to stop that, {producer.old_rows_setting}, and then set "
        "`before-image: full`"
    )


class Filtering:
    def __init__(self, predicate: Predicate, route: Route, table: Table) -> None:
        self._predicate = predicate
        self._table = table
        self._absent = AbsentColumns(table, route, "`where`", minds_case=True)
        self._tests: PerLayout[RowTest] = PerLayout(table)
        self._writes_creates = CREATE not in route.skipped
        self._writes_deletes = DELETE not in route.skipped
        self._keeps_schema = route.schema_include is not False
        self._may_be_partial = needs_reading(table)
        self._deletes_in_after = table.producer.deletes_in_after
        self._nulls_old_large_values = table.producer.nulls_old_large_values
        self._advice = _advice(table.producer)
        by_producer = table.producer.sends_whole_old_rows and not table.is_flat
        self._trusts_old_rows = (
            by_producer if route.before_image is None else route.before_image == "full"
        )

    def _test_for(self, event: Event) -> RowTest:
        test = self._tests.get(event)
        if test is None:
            test = self._tests.put(
                event, RowTest(self._predicate, self._table, self._absent, event)
            )
        return test

    def judge(self, record: Record, event: Event, change: Change) -> Change | None:
        """What the output gets for this change: itself, another, or nothing."""
        test, table = self._test_for(event), self._table
        op, old = change.op, change.old
        if op is not DELETE and self._new_row_matches(test, event, change):
            if op is CREATE or op is READ:
                return change
            if old is not None and self._old_row_matches(test, record, event, change, old):
                return change
            if self._may_be_partial:
                self._refuse_partial_entry(event, change)
            if old is None:
                return change
            return Change(CREATE if self._writes_creates else op, None, change.new, change.index)
        if op is CREATE or op is READ or not self._writes_deletes:
            return None
        if op is DELETE and (self._deletes_in_after or event.exceptional is not None):
            return change  # It holds nothing but its key, or the bounds of a range of keys.
        matched = None if old is None else self._old_row_matches(test, record, event, change, old)
        if matched and old is not None:
            return change if op is DELETE else delete_of(table, old, change.index)
        if matched is False or not _has_key(record, event):
            return None
        table.say_once("key_only_deletes", self._advice)
        filler = test.filler(event) if self._keeps_schema else {}
        return key_only_delete(table, record, event, change, filler)

    def _new_row_matches(self, test: RowTest, event: Event, change: Change) -> bool:
        table = self._table
        if change.new is None:
            raise RecordError(
                "`where` cannot judge an update that has no new document: either the connector "
                "does not look documents up, or this one was deleted before it could",
                f"if it does not, {table.producer.new_rows_setting}; if it does, a delete follows "
                "and this record can be left out",
            )
        try:
            if self._may_be_partial:
                return test.matches(change.new, event, set_to_null(table, change))
            return test.matches(change.new, event)
        except UndecidedError as error:
            fix = f"for whole rows in place of partial ones, {table.producer.new_rows_setting}"
            raise UndecidedError(str(error), fix) from None

    def _old_row_matches(
        self, test: RowTest, record: Record, event: Event, change: Change, old: Row
    ) -> bool | None:
        """None if it did not match, but what it holds may not be what the table held."""
        # PostgreSQL sends no update or delete of a keyless table without its whole old row.
        is_keyless = not _has_key(record, event)
        trusted = self._trusts_old_rows or is_keyless
        try:
            if test.matches(old, event):
                return True
        except HaltingError as error:
            if is_keyless or (trusted and not self._is_excused(error, test, record, event, old)):
                raise
            return None
        if is_keyless:
            return False
        if not trusted:
            return None
        if change.op is DELETE:
            return None if self._may_be_filler(test, record, event, old) else False
        if self._nulls_old_large_values and change.new is not None:
            is_doubtful = test.reads_a_null_that_became_text(old, change.new)
            return None if is_doubtful and not _has_placeholders(event) else False
        return False

    def _is_excused(
        self, error: HaltingError, test: RowTest, record: Record, event: Event, old: Row
    ) -> bool:
        """Whether a trusted old row failed only for what it lacks or has made up."""
        if isinstance(error, UndecidedError):
            return True
        is_partial = self._table.producer.can_omit_columns and not isinstance(error, RecordError)
        return is_partial or (event.op is DELETE and self._may_be_filler(test, record, event, old))

    def _may_be_filler(self, test: RowTest, record: Record, event: Event, old: Row) -> bool:
        table = self._table
        return (table.is_relational or table.is_flat) and test.may_be_filler(record, event, old)

    def _refuse_partial_entry(self, event: Event, change: Change) -> None:
        table = self._table
        if change.new is not None and unsent_columns(table, event, change, change.new.fields()):
            raise RecordError(
                "the update may bring its row into `where`, but the row is partial, so a sink "
                "would lack its other columns",
                table.producer.new_rows_setting,
            )

    def cleared(self, record: Record, event: Event, own: Change, written: Change) -> Record:
        """The record less its copies of a row outside the filter. It may edit `written`."""
        table, new = self._table, written.new
        if written.op is DELETE:
            if written is own:
                return record
            return without_copied_headers(table, record, event, own, written.key_only)
        if new is None or own.op is CREATE or own.op is READ:
            return record
        payload = event.payload
        may_hold_copies = table.is_flat and (
            has_inner_object(payload) or payload.find(b"before") >= 0
        )
        if not may_hold_copies and not extra_headers(record.headers):
            return record
        return without_old_copies(table, record, event, new, self._surely_matches)

    def _surely_matches(self, row: Members, event: Event) -> bool:
        try:
            return self._test_for(event).matches(Row(None, row), event)
        except HaltingError:
            return False


def _has_key(record: Record, event: Event) -> bool:
    return record.has_key or bool(event.key_columns())


def _has_placeholders(event: Event) -> bool:
    """From version 3.6, SQL Server's connector marks the large values that it lacks."""
    version = re.match(r"(\d{1,4})\.(\d{1,4})", str(event.source_field("version")))
    return version is not None and (int(version[1]), int(version[2])) >= (3, 6)
