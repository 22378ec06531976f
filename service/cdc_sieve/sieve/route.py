"""Runs one route's steps on a record: skip, `where`, `ignore-changes`, columns, format."""

import re
from dataclasses import replace
from typing import Final

from cdc_sieve.events.copies import extra_headers, without_headers
from cdc_sieve.events.errors import RecordError, RulesMismatchError, UnreadableRecordError
from cdc_sieve.events.event import TOMBSTONE_EVENT, Change, Event, Exceptional
from cdc_sieve.events.flat import OP_HEADER
from cdc_sieve.events.formats import Format
from cdc_sieve.events.operations import DELETE, TRUNCATE, UPDATE, Op
from cdc_sieve.events.reader import is_tombstone_of
from cdc_sieve.events.record import Record, decode_headers, header_value, record_of
from cdc_sieve.events.statements import without_statement_headers
from cdc_sieve.rules.model import Route
from cdc_sieve.sieve.dead_letters import error_headers, logged
from cdc_sieve.sieve.decisions import DROPPED, Fate, Write
from cdc_sieve.sieve.filtering import Filtering
from cdc_sieve.sieve.hiding import Hiding
from cdc_sieve.sieve.outside import without_copied_headers
from cdc_sieve.sieve.skipping import Skipping
from cdc_sieve.sieve.styling import asks_for_styling, require_fields
from cdc_sieve.sieve.table import Table
from cdc_sieve.sieve.unchanged import IgnoredChanges
from cdc_sieve.sieve.unread import change_without_rows, is_skipped
from cdc_sieve.sieve.verdicts import Verdict
from cdc_sieve.sieve.writing import Writer, require_key

_OP_CODE: Final = re.compile(rb'[cudri](?="?\s*}?\s*$)')
_FORWARDED: Final = (Fate.FORWARDED,)
_SKIPPED: Final = Verdict((Fate.SKIPPED,), is_shared=True, by_operation=True)
_DROPPED: Final = {fate: Verdict((fate,), is_shared=True) for fate in DROPPED}
_FILTERED: Final = _DROPPED[Fate.WHERE]
_UNCHANGED: Final = _DROPPED[Fate.UNCHANGED]
_ALREADY_WRITTEN: Final = Verdict(_FORWARDED, is_shared=True)
_TRUNCATE_DROPPED: Final = (
    "`output.format: json` cannot say that the table was truncated, so its rows stay downstream"
)


class RouteSieve:
    """Its methods raise RecordError or RulesMismatchError, and `fail` says what then happens."""

    def __init__(self, route: Route, table: Table) -> None:
        self.name = route.name
        self.skipping = Skipping(route.skipped, has_rows=table.name is not None)
        self._route = route
        self._table = table
        self._topic = table.output(route.to)
        self._side_topic = table.output(route.side_output)
        self._filtering = None if route.where is None else Filtering(route.where, route, table)
        self._hiding = None if route.hidden is None else Hiding(route.hidden, route, table)
        self._writer: Writer | None = None
        self._side_writer: Writer | None = None
        self._converts = route.output_format is not table.format
        self._needs_schema = route.schema_include is True
        # A flat update never has an old row, whatever the database sends.
        self._needs_old_rows = route.before_image == "full" and table.format is not Format.FLAT
        self._needs_fields = route.fail_on_missing_field
        ignored = route.ignore_changes
        self._ignored = (
            None if ignored is None else IgnoredChanges(ignored, route, table, self._hiding)
        )
        self._rewrites = (
            self._converts
            or self._hiding is not None
            or route.schema_include is False
            or asks_for_styling(route)
        )
        reads_record = (
            self._rewrites
            or self._needs_schema
            or self._needs_old_rows
            or self._needs_fields
            or self._filtering is not None
            or self._ignored is not None
        )
        self._as_it_is = Verdict(
            _FORWARDED, (Write(self._topic or ""),), is_shared=True, by_operation=not reads_record
        )

    def judge(
        self,
        record: Record,
        event: Event,
        changes_key: bool,
        following: Record | None,
        first: Change | None,
    ) -> Verdict:
        """`following` is the partition's next record, and `first` a change that is read already."""
        if event.exceptional is not None:
            verdict = self._judge_exceptional(record, event)
            if verdict is not None:
                return verdict
        if self.skipping.skips(event.op, changes_key):
            return self._drop(record, event, _SKIPPED)
        if self._topic is None:
            return self._drop_unplaceable(record, event)
        if self._as_it_is.by_operation:
            return self._as_it_is
        if self._needs_schema and event.schema is None and event.op is not Op.TOMBSTONE:
            raise UnreadableRecordError("the record has no schema, and `schema-include` is true")
        if not event.rows:
            return self._pass_rowless(self._topic, record, event, self._filtering is not None)
        if event.rows > 1:
            return self._judge_rows(self._topic, record, event, following)
        change = event.change(0) if first is None else first
        result = self._judge_change(record, event, change)
        if not isinstance(result, Change):
            if self._hiding is not None and not (record.key or b"{").startswith(b"{"):
                # A delete with no row could not be matched to its key.
                image = change.new or change.old
                self._hiding.check_key(record, event, None if image is None else image.fields())
            return self._drop(record, event, result)
        return self._write(
            self._topic, record, event, change, [result], result is change, following
        )

    def _judge_exceptional(self, record: Record, event: Event) -> Verdict | None:
        """None if it goes on as other events do."""
        kind = event.exceptional
        if kind is Exceptional.OPAQUE or kind is Exceptional.FOREIGN:
            if is_skipped(self._route, event):
                return self._drop_unread(record, event)
            if self._topic is None:
                return self._drop_unplaceable(record, event)
            unwraps = event.schema is not None and self._route.schema_include is False
            written = record.with_value(event.payload) if unwraps else None
            return Verdict(_FORWARDED, (Write(self._topic, written),))
        if self.skipping.skips(event.op, False):
            return None
        if kind is Exceptional.CHANGE_WITHOUT_ROWS:
            raise change_without_rows()
        if kind is Exceptional.QUERY and self._table.context.rules.hides_or_filters:
            return self._drop(record, event, _DROPPED[Fate.FORMAT])
        return None

    def _drop_unread(self, record: Record, event: Event) -> Verdict:
        """No column can be hidden in it, so a side output gets it without its value."""
        shown = record if self._hiding is None else record.with_value(None)
        return self._drop(shown, event, _SKIPPED)

    def _judge_rows(
        self, topic: str, record: Record, event: Event, following: Record | None
    ) -> Verdict:
        changes = _changes_of(event)
        results = [self._judge_change(record, event, change) for change in changes]
        kept = [result for result in results if isinstance(result, Change)]
        fates = tuple(
            [Fate.FORWARDED if isinstance(each, Change) else each.fates[0] for each in results]
        )
        if not kept:
            return self._drop(record, event, Verdict(fates))
        verdict = self._write(topic, record, event, changes[0], kept, kept == changes, following)
        if len(kept) < len(changes):
            verdict.fates = fates
        return verdict

    def _judge_change(self, record: Record, event: Event, change: Change) -> Change | Verdict:
        op = change.op
        if self._needs_old_rows and change.old is None and (op is UPDATE or op is DELETE):
            raise RulesMismatchError(
                "the event has no old row, but `before-image` is full",
                f"{self._table.producer.old_rows_setting}; the events that are already in the "
                "topic pass with `before-image: key-only`, under which a `where` reveals the keys "
                "of rows outside it",
            )
        if self._needs_fields and change.new is not None:
            require_fields(change.new.fields(), self._table.declared.items())
        result = change if self._filtering is None else self._filtering.judge(record, event, change)
        if result is None:
            return _FILTERED
        ignored = self._ignored
        if ignored is not None and result is change and ignored.changes_nothing(event, change):
            return _UNCHANGED
        return result

    def _write(
        self,
        topic: str,
        record: Record,
        event: Event,
        first: Change,
        kept: list[Change],
        untouched: bool,
        following: Record | None,
    ) -> Verdict:
        """`first` is the event's own first change; `untouched`, that `kept` are all its own."""
        last, original = kept[-1], record
        if self._filtering is not None and (not untouched or self._table.is_flat):
            record = self._filtering.cleared(record, event, first, last)
            untouched = (
                untouched and record is original and (last.new is None or last.new.is_original)
            )
        if untouched and not self._rewrites:
            return self._as_it_is
        record = self._cleared(record, event, first)
        if last.op is not event.op and header_value(record.headers, OP_HEADER) is not None:
            record = _with_op_header(record, last.op)
        values: list[bytes | None] = []
        fields_nulled = 0
        has_row = last.old is not None or last.new is not None
        if has_row or not last.key_only or self._deletes_need_no_row():
            values, fields_nulled = self._route_writer().values(record, event, kept, untouched)
        elif not record.has_key:
            raise RecordError("the row may have left `where`, but its key is not known")
        writes = [Write(topic, record.with_value(value)) for value in values if value is not None]
        # A delete that the route made, or turned into no value, needs a tombstone. It is written
        # now, because there is no telling whether one of its own will follow.
        made_tombstone = (
            last.op is DELETE
            and record.has_key
            and (last.key_only or event.op is not DELETE or not writes)
        )
        if made_tombstone:
            writes.append(Write(topic, self._tombstone(original, record, event, following)))
        verdict = Verdict(_FORWARDED, tuple(writes))
        verdict.made_tombstone = made_tombstone
        verdict.fields_nulled = fields_nulled
        verdict.key_only_deletes = len([change for change in kept if change.key_only])
        return verdict

    def _deletes_need_no_row(self) -> bool:
        return self._table.producer.deletes_need_no_row and not self._table.is_flat

    def _route_writer(self) -> Writer:
        if self._writer is None:
            self._writer = Writer(self._route, self._table, self._hiding)
        return self._writer

    def _tombstone(
        self, original: Record, delete: Record, event: Event, following: Record | None
    ) -> Record:
        """The input's own if that is at hand, less the headers that its delete lost."""
        if (
            event.op is not DELETE
            or following is None
            or not is_tombstone_of(following, delete.key)
        ):
            return delete.with_value(None)
        own = self._cleared(following, TOMBSTONE_EVENT, None)
        if extra_headers(own.headers) and self._table.context.rules.hides_or_filters:
            kept = extra_headers(delete.headers)
            lost = [one.name for one in extra_headers(original.headers) if one not in kept]
            own = without_headers(own, lost)
        if self._table.is_flat and self._table.context.rules.hides_or_filters:
            own = without_statement_headers(own)
        return record_of(own.key, None, own.headers, own.timestamp_ms, delete.offset)

    def _pass_rowless(self, topic: str, record: Record, event: Event, is_unjudged: bool) -> Verdict:
        """`is_unjudged`: `where` cannot tell whether the row that headers may copy was its own."""
        shown = record
        if is_unjudged and event.op is Op.TOMBSTONE:
            shown = without_copied_headers(self._table, record, event, None)
        if self._converts:
            if event.op is TRUNCATE:
                self._table.say_once("truncate_dropped", _TRUNCATE_DROPPED)
            if event.op is not Op.TOMBSTONE:
                return self._drop(record, event, _DROPPED[Fate.FORMAT])
            require_key(record)
            shown = shown.with_value(None) if record.has_value else shown
        if self._rewrites and (shown.has_value or self._hiding is not None):
            shown = self._whole(self._route_writer(), shown, event)
        return self._as_it_is if shown is record else Verdict(_FORWARDED, (Write(topic, shown),))

    def follow(self, tombstone: Record, partition: int, delete: Verdict) -> Verdict:
        """A tombstone shares its delete's fate."""
        if delete.error is not None:
            return self.fail(tombstone, partition, delete.error)
        if delete.fates[0] is not Fate.FORWARDED or self._topic is None:
            return self._drop(tombstone, TOMBSTONE_EVENT, _DROPPED[delete.fates[0]])
        if delete.made_tombstone:
            return _ALREADY_WRITTEN
        return self._pass_rowless(self._topic, tombstone, TOMBSTONE_EVENT, False)

    def fail(self, record: Record, partition: int, error: RecordError) -> Verdict:
        """Dead-letter or skip the record. Raises `error` if the rules allow neither."""
        table = self._table
        topic = table.output(self._route.dead_letter_topic)
        if topic is not None:
            headers = error_headers(record, table.topic, partition, self.name, error)
            letter = logged(record, headers, table.context.now_ms())
            verdict = Verdict((Fate.DEAD_LETTER,), (Write(topic, letter, is_log=True),))
            table.notices.append(("record_dead_lettered", str(error)))
        elif table.rules.ignore_parse_errors and isinstance(error, UnreadableRecordError):
            verdict = Verdict((Fate.IGNORED,))
            table.notices.append(("record_skipped", str(error)))
        else:
            raise error
        verdict.error = error
        return verdict

    def _drop_unplaceable(self, record: Record, event: Event) -> Verdict:
        if self._table.name is None or event.op is Op.DDL:
            return self._drop(record, event, _DROPPED[Fate.FORMAT])
        raise RulesMismatchError(
            f"`to: {self._route.to}` needs a part of the table's name that neither the record "
            "nor its topic gives",
            "write that part out in `to`, in place of its placeholder",
        )

    def _drop(self, record: Record, event: Event, dropped: Verdict) -> Verdict:
        if self._side_topic is None:
            return dropped
        fates = dropped.fates
        table = self._table
        if self._side_writer is None:
            route = _without_format(self._route, table.format)
            self._side_writer = Writer(route, table, self._hiding)
        whole = self._whole(self._side_writer, record, event)
        entry = logged(whole, {"sieve.reason": fates[0].value}, table.context.now_ms())
        return Verdict(fates, (Write(self._side_topic, entry, is_log=True),))

    def _whole(self, writer: Writer, record: Record, event: Event) -> Record:
        """The record with all of its rows, as one record."""
        changes = [] if self._hiding is None else _changes_of(event)
        cleared = self._cleared(record, event, changes[0] if changes else None)
        if not record.has_value:
            return cleared
        return cleared.with_value(writer.values(record, event, changes, True)[0][0])

    def _cleared(self, record: Record, event: Event, first: Change | None) -> Record:
        return record if self._hiding is None else self._hiding.cleared(record, event, first)


def _changes_of(event: Event) -> list[Change]:
    return [event.change(index) for index in range(event.rows)]


def _without_format(route: Route, input_format: Format) -> Route:
    return replace(
        route,
        output_format=input_format,
        schema_include=None,
        timestamp_format=None,
        decimal_as_plain_number=None,
        ignore_null_fields=False,
    )


def _with_op_header(record: Record, op: Op) -> Record:
    """In the spelling that it had, which may be JSON."""
    headers = [
        (name, _OP_CODE.sub(op.encode(), value) if name == OP_HEADER and value else value)
        for name, value in decode_headers(record.headers)
    ]
    return record.with_headers(headers)
