"""Runs one route's steps on a record: skip, `where`, `ignore-changes`, columns, format."""

from dataclasses import replace
from typing import Final

from cdc_sieve.events.errors import RecordError, RulesMismatchError, UnreadableRecordError
from cdc_sieve.events.event import TOMBSTONE_EVENT, Change, Event
from cdc_sieve.events.flat import OP_HEADER
from cdc_sieve.events.formats import Format
from cdc_sieve.events.operations import DELETE, TRUNCATE, UPDATE, Op
from cdc_sieve.events.record import Record, decode_headers, header_value, record_of
from cdc_sieve.rules.model import Route
from cdc_sieve.sieve.dead_letters import dead_letter
from cdc_sieve.sieve.decisions import DROPPED, Fate, Write
from cdc_sieve.sieve.filtering import Filtering
from cdc_sieve.sieve.hiding import Hiding
from cdc_sieve.sieve.skipping import Skipping
from cdc_sieve.sieve.styling import asks_for_styling, require_fields
from cdc_sieve.sieve.table import Table
from cdc_sieve.sieve.unchanged import changes_nothing
from cdc_sieve.sieve.verdicts import Verdict
from cdc_sieve.sieve.writing import Writer, require_key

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

    def __init__(self, route: Route, table: Table, mask_key: bytes) -> None:
        self.name = route.name
        self.skipping = Skipping(route.skipped, has_rows=table.name is not None)
        self._route = route
        self._table = table
        self._topic = table.output(route.to)
        self._side_topic = table.output(route.side_output)
        self._filtering = None if route.where is None else Filtering(route.where, route, table)
        self._hiding = None if route.hidden is None else Hiding(route.hidden, table, mask_key)
        self._writer = Writer(route, table, self._hiding)
        self._side_writer = Writer(_without_format(route, table.format), table, self._hiding)
        self._converts = route.output_format is not table.format
        self._needs_schema = route.schema_include is True
        # A flat update never has an old row, whatever the database sends.
        self._needs_old_rows = route.before_image == "full" and table.format is not Format.FLAT
        self._needs_fields = route.fail_on_missing_field
        self._ignored = None if route.before_image == "key-only" else route.ignore_changes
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
        self, record: Record, event: Event, changes_key: bool, following: Record | None
    ) -> Verdict:
        """`following` is the next record of the partition, if it is at hand."""
        if self.skipping.skips(event.op, changes_key):
            return self._drop(record, event, _SKIPPED)
        if self._topic is None:
            return self._drop_unplaceable(record, event)
        if self._as_it_is.by_operation:
            return self._as_it_is
        if self._needs_schema and event.schema is None and record.has_value:
            raise UnreadableRecordError("the record has no schema, and `schema-include` is true")
        if not event.rows:
            return self._pass_rowless(self._topic, record, event)
        if event.rows > 1:
            return self._judge_rows(self._topic, record, event, following)
        change = event.change(0)
        result = self._judge_change(record, event, change)
        if not isinstance(result, Change):
            return self._drop(record, event, result)
        return self._write(
            self._topic, record, event, change, [result], result is change, following
        )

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
                "the event has no old row, but `before-image` is full; "
                "give the table REPLICA IDENTITY FULL, or remove the option"
            )
        if self._needs_fields and change.new is not None:
            require_fields(change.new.fields(), self._table.declared.items())
        result = change if self._filtering is None else self._filtering.judge(record, event, change)
        if result is None:
            return _FILTERED
        if self._ignored is not None and result is change:
            conceal = None if self._hiding is None else self._hiding.conceal
            if changes_nothing(change, self._ignored, conceal):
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
        if untouched and not self._rewrites:
            return self._as_it_is
        record = self._cleared(record, event, first)
        last = kept[-1]
        if last.op is not event.op and header_value(record.headers, OP_HEADER) is not None:
            record = _with_op_header(record, last.op)
        values, fields_nulled = self._writer.values(record, event, kept, untouched)
        writes = [Write(topic, record.with_value(value)) for value in values if value is not None]
        # A delete that the route made, or turned into no value, needs a tombstone. It is written
        # now, because there is no telling whether one of its own will follow.
        made_tombstone = (
            last.op is DELETE
            and record.has_key
            and (last.key_only or event.op is not DELETE or not writes)
        )
        if made_tombstone:
            writes.append(Write(topic, self._tombstone(record, event, following)))
        verdict = Verdict(_FORWARDED, tuple(writes))
        verdict.made_tombstone = made_tombstone
        verdict.fields_nulled = fields_nulled
        verdict.key_only_deletes = len([change for change in kept if change.key_only])
        return verdict

    def _tombstone(self, delete: Record, event: Event, following: Record | None) -> Record:
        if event.op is DELETE and following is not None and is_tombstone_of(following, delete.key):
            own = self._cleared(following, TOMBSTONE_EVENT, None)
            return record_of(own.key, None, own.headers, own.timestamp_ms, delete.offset)
        return delete.with_value(None)

    def _pass_rowless(self, topic: str, record: Record, event: Event) -> Verdict:
        if self._converts:
            if event.op is TRUNCATE:
                self._table.say_once("truncate_dropped", _TRUNCATE_DROPPED)
            if event.op is not Op.TOMBSTONE:
                return self._drop(record, event, _DROPPED[Fate.FORMAT])
            require_key(record)
        if not self._rewrites or (not record.has_value and self._hiding is None):
            return self._as_it_is
        written = self._whole(self._writer, record, event)
        return Verdict(_FORWARDED, (Write(topic, written),))

    def follow(self, tombstone: Record, partition: int, delete: Verdict) -> Verdict:
        """A tombstone shares its delete's fate."""
        if delete.error is not None:
            return self.fail(tombstone, partition, delete.error)
        if delete.fates[0] is not Fate.FORWARDED or self._topic is None:
            return self._drop(tombstone, TOMBSTONE_EVENT, _DROPPED[delete.fates[0]])
        if delete.made_tombstone:
            return _ALREADY_WRITTEN
        return self._pass_rowless(self._topic, tombstone, TOMBSTONE_EVENT)

    def fail(self, record: Record, partition: int, error: RecordError) -> Verdict:
        """Dead-letter or skip the record. Raises `error` if the rules allow neither."""
        table = self._table
        topic = table.output(self._route.dead_letter_topic)
        if topic is not None:
            letter = dead_letter(record, table.topic, partition, self.name, error)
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
            "nor its topic gives; leave that placeholder out"
        )

    def _drop(self, record: Record, event: Event, dropped: Verdict) -> Verdict:
        if self._side_topic is None:
            return dropped
        fates = dropped.fates
        logged = self._whole(self._side_writer, record, event)
        reason = (b"sieve.reason", fates[0].encode())
        logged = logged.with_headers([*decode_headers(logged.headers), reason])
        return Verdict(fates, (Write(self._side_topic, logged, is_log=True),))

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


def is_tombstone_of(record: Record, key: bytes | None) -> bool:
    return not record.has_value and record.key == key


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
    headers = [
        (name, op.encode() if name == OP_HEADER else value)
        for name, value in decode_headers(record.headers)
    ]
    return record.with_headers(headers)
