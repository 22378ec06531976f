"""`debezium-json`: the envelope of every Debezium connector, and of producers that imitate it."""

from contextlib import suppress
from typing import Any, Final

import msgspec
from msgspec import Raw
from mypy_extensions import mypyc_attr

from cdc_sieve.events.decoding import (
    ABSENT,
    NULL,
    Members,
    encode,
    is_null,
    is_object,
    members,
    parse,
    raw,
    value_of,
    values_in,
)
from cdc_sieve.events.documents import conceal_update_description, document_in, document_text
from cdc_sieve.events.errors import UnreadableRecordError
from cdc_sieve.events.event import (
    NO_TABLE,
    UNNAMED,
    Change,
    Concealer,
    Event,
    Origin,
    read_own_code,
)
from cdc_sieve.events.foresight import Foresight
from cdc_sieve.events.formats import Format
from cdc_sieve.events.heads import Envelope, Names, RareSource, Source, SourceText
from cdc_sieve.events.limits import MAX_COLUMN_VALUES
from cdc_sieve.events.operations import (
    CREATE,
    DELETE,
    MESSAGE,
    OP_CODES,
    TRUNCATE,
    UNKNOWN,
    UPDATE,
    Op,
)
from cdc_sieve.events.picking import Picker
from cdc_sieve.events.producers import COCKROACH_CHANGEFEED, producer_named
from cdc_sieve.events.reader import Reader
from cdc_sieve.events.record import Record
from cdc_sieve.events.rows import Row
from cdc_sieve.events.shapes import (
    apparent_format,
    housekeeping_op,
    is_notification_or_signal,
    refuse_foreign,
    wrong_format,
)
from cdc_sieve.events.statements import STATEMENT_FIELDS
from cdc_sieve.events.tables import TableName
from cdc_sieve.events.wrapper import Schema

_OBJECTS: Final = ("before", "after", "source")
_COCKROACH_FIELDS: Final = frozenset({"key", "updated", "mvcc_timestamp"})
_decode_envelope: Final = msgspec.json.Decoder(Envelope).decode
_decode_source_text: Final = msgspec.json.Decoder(SourceText).decode
_decode_rare_source: Final = msgspec.json.Decoder(RareSource).decode
_decode_source: Final = msgspec.json.Decoder(Source | None).decode
_decode_op: Final = msgspec.json.Decoder(str | None).decode
_CHANGEFEED: Final = Origin(None, COCKROACH_CHANGEFEED)
_OLD_ROW_OPENS: Final = b'{"before":'
_OLD_ROW_ENDS: Final = b',"after":null,'
# Beside its rows, MongoDB's update says what it set.
_UPDATE_FIELDS: Final = ("updateDescription", "patch")


@mypyc_attr(acyclic=True, free_list_len=1)
class RowEvent(Event):
    """With a `picker`, the envelope holds what that picked from the rows, not their text."""

    __slots__ = ("_envelope", "_fields", "_picker")

    def __init__(
        self,
        op: Op,
        origin: Origin,
        schema: Schema | None,
        payload: bytes,
        envelope: Envelope,
        picker: Picker | None = None,
        fields: Members | None = None,
    ) -> None:
        super().__init__(op, origin, schema, payload, rows=1)
        self._envelope = envelope
        self._fields = fields
        self._picker = picker

    def fields(self) -> Members:
        if self._fields is None:
            self._fields = members(self.payload)
        return self._fields

    def image(self, name: str) -> Raw:
        try:
            return self.fields()[name]  # Who wants a picked row's text mostly rebuilds the event.
        except UnreadableRecordError:
            # Splitting is stricter about other fields' names, which must not change a decision.
            image: Raw = getattr(_whole_envelope(self.payload), name)
            return image

    def change(self, index: int) -> Change:
        envelope: Any = self._envelope
        before, after = self._row("before", envelope.before), self._row("after", envelope.after)
        return Change(self.op, before, after)

    def _row(self, name: str, image: Any) -> Row | None:
        if is_null(image):
            return None
        if self._picker is not None:
            return _PickedRow(self, name, self._picker, image)
        return Row(document_in(image) if self.origin.producer.writes_documents else image)

    def source_field(self, name: str) -> object:
        source = self.fields().get("source", NULL)
        return value_of(members(source).get(name, NULL)) if is_object(source) else None

    def without_statement(self) -> bytes | None:
        source = members(self.fields()["source"])
        blanked = {name: NULL for name in STATEMENT_FIELDS if source.get(name, NULL) != NULL}
        return encode(self.fields() | {"source": raw(source | blanked)}) if blanked else None

    def rebuild(self, changes: list[Change], concealer: Concealer | None) -> list[bytes]:
        self.was_rebuilt = True
        change = changes[0]
        envelope: dict[str, Any] = self.fields().copy()
        changed = self._place(envelope, "before", change.old)
        changed |= self._place(envelope, "after", change.new)
        if change.op is not self.op:
            changed = True
            if "op" in envelope:
                envelope["op"] = change.op
            for name in _UPDATE_FIELDS:
                if name in envelope:
                    envelope[name] = NULL
        if concealer is not None and self.origin.producer.writes_documents:
            changed |= conceal_update_description(envelope, concealer)
        return [encode(envelope) if changed else self.payload]

    def _place(self, envelope: dict[str, Any], name: str, row: Row | None) -> bool:
        """Returns whether that changed the envelope. A row is never moved to the other image."""
        if row is None:
            if is_null(envelope.get(name, NULL)):
                return False
            envelope[name] = NULL
        elif row.is_original:
            return False
        elif self.origin.producer.writes_documents and not is_object(envelope.get(name)):
            envelope[name] = document_text(row.text())
        else:
            envelope[name] = row.encodable()
        return True


@mypyc_attr(acyclic=True, free_list_len=1)
class _PickedRow(Row):
    """Its text is looked up only if it is needed, which for most rows it is not."""

    __slots__ = ("_event", "_name", "_picked", "_picker")

    def __init__(self, event: RowEvent, name: str, picker: Picker, picked: object) -> None:
        super().__init__(None)
        self._event = event
        self._name = name
        self._picker = picker
        self._picked = picked

    def text(self) -> Raw:
        return self._event.image(self._name) if self.is_original else super().text()

    def values(self) -> dict[str, Any]:
        """Debezium's delete opens with its row, which spares a second pass over all the rest."""
        payload = self._event.payload
        if self._name == "before" and self.is_original and payload.startswith(_OLD_ROW_OPENS):
            try:
                return values_in(payload[len(_OLD_ROW_OPENS) : payload.find(_OLD_ROW_ENDS)])
            except UnreadableRecordError:
                return values_in(self.text())
        return values_in(self.text())

    def pick(self, picker: Picker) -> object:
        return self._picked if self._picker.covers(picker) else super().pick(picker)


class DebeziumReader(Reader):
    def __init__(self) -> None:
        super().__init__(holds_row=False)
        self._latest_source: Source | None = None
        self._latest_origin = UNNAMED
        self._met_statement = False

    def read_payload(
        self, record: Record, schema: Schema | None, payload: bytes, foresight: Foresight
    ) -> Event:
        envelope: Envelope | None = None
        fields: Members | None = None
        picker: Picker | None = None
        origin: Origin | None = None
        try:
            if foresight.splits:
                fields = members(payload)
                envelope = _envelope_of(fields)
            elif foresight.decode is not None and len(payload) <= MAX_COLUMN_VALUES:
                envelope = parse(foresight.decode, payload)
                picker, origin = foresight.picker, foresight.origin
        except UnreadableRecordError:
            pass  # A wrong guess, or a fault in a part that concerns only some routes.
        if envelope is None:
            envelope = _whole_envelope(payload)
        op = OP_CODES.get(envelope.op)
        if op is None:
            return self._read_without_op(record, schema, payload, envelope.source)
        if origin is None and _is_row_with_op(envelope):
            raise wrong_format(Format.DEBEZIUM, Format.FLAT)
        if op is MESSAGE:
            return Event(op, NO_TABLE, schema, payload)
        self._met_statement = False
        if origin is None:
            origin = self._origin(envelope.source, payload)
        if op is TRUNCATE:
            return Event(op, origin, schema, payload)
        if op is not DELETE and is_null(envelope.after) and not origin.producer.writes_documents:
            raise UnreadableRecordError(f"an event with op `{op}` has no `after` row")
        event = RowEvent(op, origin, schema, payload, envelope, picker, fields)
        event.may_hold_statement = self._met_statement
        if origin.has_own_codes:
            read_own_code(event, origin.producer, envelope.op or "")
        return event

    def _origin(self, source: Source | None, payload: bytes) -> Origin:
        if source is None:
            return UNNAMED
        if source == self._latest_source:
            return self._latest_origin
        if source.query is not None or source.redo_sql is not None:
            self._met_statement = True
            source = msgspec.structs.replace(source, query=None, redo_sql=None)
        origin = self.origins.get(source)
        if origin is None:
            text = parse(_decode_source_text, payload).source
            names = parse(_decode_rare_source, text)
            origin = self.origins.get(names) or self.remember(names, _origin_of(names, text))
            if origin.source is None:
                return origin
            self.remember(source, origin)
        self._latest_source, self._latest_origin = source, origin
        return origin

    def _read_without_op(
        self, record: Record, schema: Schema | None, payload: bytes, source: Source | None
    ) -> Event:
        fields = members(payload)
        op = housekeeping_op(fields)
        if op is not None:
            origin = self._origin(source, payload) if op is Op.DDL else NO_TABLE
            return Event(op, NO_TABLE if origin.table is None else origin, schema, payload)
        if is_notification_or_signal(fields):
            return Event(UNKNOWN, NO_TABLE, schema, payload)
        if "after" in fields and "op" not in fields and _from_cockroach(record, fields):
            envelope = _whole_envelope(payload)
            return RowEvent(_cockroach_op(envelope), _CHANGEFEED, schema, payload, envelope)
        _refuse_other_formats(fields)
        raise UnreadableRecordError("the envelope's `op` is missing or is none of c, u, d, r, t, m")


def _whole_envelope(payload: bytes) -> Envelope:
    try:
        envelope: Envelope = parse(_decode_envelope, payload)
    except UnreadableRecordError:
        fields = members(payload)
        with suppress(UnreadableRecordError):
            return _envelope_of(fields)  # The fault was in a member that a later one replaces.
        _refuse_other_formats(fields)
        raise
    return envelope


def _envelope_of(fields: Members) -> Envelope:
    source = parse(_decode_source, fields.get("source", NULL))
    op = parse(_decode_op, fields.get("op", NULL))
    return Envelope(fields.get("before", ABSENT), fields.get("after", ABSENT), source, op)


def _is_row_with_op(envelope: Envelope) -> bool:
    """A flat row that has a column named `op`."""
    return envelope.source is None and envelope.before is ABSENT and envelope.after is ABSENT


def _origin_of(source: RareSource, text: Raw) -> Origin:
    given = members(text)
    version = bytes(given.get("version", NULL))
    producer = producer_named(source.connector, bool(source.collection), version)
    db, schema, table = (
        _first_given(source, fields)
        for fields in (producer.db_fields, producer.schema_fields, producer.table_fields)
    )
    if not table:
        return Origin(None, producer) if source.connector else UNNAMED
    needs_rare_fields = not source.db or source.table_name or source.schema_name
    # Looking for a statement's fields slows the reading of all the others.
    has_statement = producer.sends_statements or not given.keys().isdisjoint(STATEMENT_FIELDS)
    names = (Source if has_statement else Names)(
        source.connector, source.db, source.schema, source.table, source.collection
    )
    return Origin(
        TableName(db, schema, table),
        producer,
        None if needs_rare_fields else names,
    )


def _first_given(source: RareSource, fields: tuple[str, ...]) -> str | None:
    names: list[str | None] = [getattr(source, field) for field in fields]
    return next((name for name in names if name), None)


def _refuse_other_formats(fields: Members) -> None:
    refuse_foreign(fields)
    has_images = "before" in fields and "after" in fields
    if fields and not has_images and not any(is_object(fields.get(name)) for name in _OBJECTS):
        raise wrong_format(Format.DEBEZIUM, apparent_format(fields))


def _from_cockroach(record: Record, fields: Members) -> bool:
    """CockroachDB's own changefeeds send no `op`, and keys that are arrays."""
    return (record.key or b"").startswith(b"[") or not _COCKROACH_FIELDS.isdisjoint(fields)


def _cockroach_op(envelope: Envelope) -> Op:
    if envelope.after == NULL:
        return DELETE
    if not envelope.before:
        return UNKNOWN
    return CREATE if envelope.before == NULL else UPDATE
