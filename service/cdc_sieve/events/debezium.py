"""`debezium-json`: the envelope of every Debezium connector, and of producers that imitate it."""

from typing import Final

import msgspec
from msgspec import Raw

from cdc_sieve.events.decoding import (
    NULL,
    Members,
    encode,
    is_null,
    is_object,
    members,
    parse,
    raw,
)
from cdc_sieve.events.documents import conceal_update_description, document_in, document_text
from cdc_sieve.events.errors import UnreadableRecordError
from cdc_sieve.events.event import NO_TABLE, UNNAMED, Change, Conceal, Event, Origin
from cdc_sieve.events.formats import Format
from cdc_sieve.events.heads import Envelope, RareEnvelope, RareSource, Source, Statements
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
from cdc_sieve.events.reader import Reader
from cdc_sieve.events.record import Record
from cdc_sieve.events.shapes import (
    apparent_format,
    housekeeping_op,
    is_notification_or_signal,
    wrong_format,
)
from cdc_sieve.events.tables import TableName
from cdc_sieve.events.wrapper import Schema

MONGODB: Final = "mongodb"

_OBJECTS: Final = ("before", "after", "source")
_COCKROACH_FIELDS: Final = frozenset({"key", "updated", "mvcc_timestamp"})
_decode_envelope: Final = msgspec.json.Decoder(Envelope).decode
_decode_rare_envelope: Final = msgspec.json.Decoder(RareEnvelope).decode
_decode_statements: Final = msgspec.json.Decoder(Statements | None).decode


class RowEvent(Event):
    __slots__ = ("_envelope",)

    def __init__(
        self, op: Op, origin: Origin, schema: Schema | None, payload: bytes, envelope: Envelope
    ) -> None:
        super().__init__(op, origin, schema, payload)
        self._envelope = envelope

    def changes(self) -> list[Change]:
        return [Change(self.op, self._row(self._envelope.before), self._row(self._envelope.after))]

    def _row(self, image: Raw) -> Raw | None:
        if is_null(image):
            return None
        return document_in(image) if self.origin.connector == MONGODB else image

    def rebuild(self, changes: list[Change], conceal: Conceal | None) -> list[bytes]:
        change = changes[0]
        envelope = members(self.payload)
        changed = self._place(envelope, "before", change.old)
        changed |= self._place(envelope, "after", change.new)
        if change.op is not self.op:
            changed = True
            if "op" in envelope:
                envelope["op"] = raw(change.op)
            if "updateDescription" in envelope:
                envelope["updateDescription"] = NULL
        if conceal is not None or change.key_only:
            changed |= _remove_statements(envelope)
        if conceal is not None and self.origin.connector == MONGODB:
            changed |= conceal_update_description(envelope, conceal)
        return [encode(envelope) if changed else self.payload]

    def _place(self, envelope: Members, name: str, row: Raw | None) -> bool:
        """Returns whether that changed the envelope."""
        if row == self._row(envelope.get(name, NULL)):
            return False
        is_document = self.origin.connector == MONGODB and not is_object(envelope.get(name))
        envelope[name] = NULL if row is None else document_text(row) if is_document else row
        return True


def _remove_statements(envelope: Members) -> bool:
    """MySQL's `include.query` and Oracle's `redo_sql` repeat the row's values."""
    statements = parse(_decode_statements, envelope.get("source", NULL))
    if statements is None or (statements.query is None and statements.redo_sql is None):
        return False
    source = members(envelope["source"])
    envelope["source"] = raw(source | dict.fromkeys(source.keys() & ("query", "redo_sql"), NULL))
    return True


class DebeziumReader(Reader):
    def __init__(self) -> None:
        super().__init__(holds_row=False)
        self._latest_source: Source | None = None
        self._latest_origin = UNNAMED

    def read_payload(self, record: Record, schema: Schema | None, payload: bytes) -> Event:
        try:
            envelope: Envelope = parse(_decode_envelope, payload)
        except UnreadableRecordError:
            _refuse_other_formats(members(payload))
            raise
        op = OP_CODES.get(envelope.op)
        source = envelope.source
        if op is None:
            return self._read_without_op(record, schema, payload, envelope)
        if source is None and not envelope.before and not envelope.after:
            raise wrong_format(Format.DEBEZIUM, Format.FLAT)  # A row with a column named `op`.
        if op is MESSAGE:
            return Event(op, NO_TABLE, schema, payload)
        origin = self._origin(source, payload)
        if op is TRUNCATE:
            return Event(op, origin, schema, payload)
        if op is not DELETE and is_null(envelope.after) and origin.connector != MONGODB:
            raise UnreadableRecordError(f"an event with op `{op}` has no `after` row")
        return RowEvent(op, origin, schema, payload, envelope)

    def _origin(self, source: Source | None, payload: bytes) -> Origin:
        if source is None:
            return UNNAMED
        if source == self._latest_source:
            return self._latest_origin
        origin = self.origins.get(source)
        if origin is None:
            names = parse(_decode_rare_envelope, payload).source
            origin = self.origins.get(names) or self.remember(names, _origin_of(names))
            if not source.db:
                return origin
            self.remember(source, origin)
        self._latest_source, self._latest_origin = source, origin
        return origin

    def _read_without_op(
        self, record: Record, schema: Schema | None, payload: bytes, envelope: Envelope
    ) -> Event:
        fields = members(payload)
        op = housekeeping_op(fields)
        if op is not None:
            origin = self._origin(envelope.source, payload) if op is Op.DDL else NO_TABLE
            return Event(op, NO_TABLE if origin is UNNAMED else origin, schema, payload)
        if is_notification_or_signal(fields):
            return Event(UNKNOWN, NO_TABLE, schema, payload)
        if "after" in fields and "op" not in fields and _from_cockroach(record, fields):
            return RowEvent(_cockroach_op(envelope), UNNAMED, schema, payload, envelope)
        _refuse_other_formats(fields)
        raise UnreadableRecordError("the envelope's `op` is missing or is none of c, u, d, r, t, m")


def _origin_of(source: RareSource) -> Origin:
    name = source.table or source.collection or source.table_name
    if not name:
        return UNNAMED
    db = source.db or source.keyspace or source.database_name
    table = TableName(db, source.schema or source.schema_name, name)
    return Origin(table, MONGODB if source.collection else source.connector)


def _refuse_other_formats(fields: Members) -> None:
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
