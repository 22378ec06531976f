"""`json`: the row itself, as `ExtractNewRecordState` or any other producer writes it."""

import re
from typing import Final

import msgspec
from mypy_extensions import mypyc_attr

from cdc_sieve.events.decoding import (
    NULL,
    as_raw,
    encode,
    may_escape_names,
    members,
    parse,
    raw,
    text_of,
)
from cdc_sieve.events.errors import UnreadableRecordError
from cdc_sieve.events.event import (
    NO_TABLE,
    UNNAMED,
    Change,
    Concealer,
    Event,
    Exceptional,
    Origin,
    read_own_code,
)
from cdc_sieve.events.foreign import foreign_envelope
from cdc_sieve.events.foresight import Foresight
from cdc_sieve.events.formats import Format
from cdc_sieve.events.heads import FlatHead
from cdc_sieve.events.keys import connector_in_headers, header_text
from cdc_sieve.events.operations import DELETE, MESSAGE, OP_CODES, READ, TRUNCATE, UNKNOWN, Op
from cdc_sieve.events.producers import producer_named
from cdc_sieve.events.reader import Reader
from cdc_sieve.events.record import Record, header_value
from cdc_sieve.events.rows import Row
from cdc_sieve.events.shapes import apparent_format, housekeeping_op, wrong_format
from cdc_sieve.events.statements import STATEMENT_FIELDS, is_statement
from cdc_sieve.events.tables import TableName
from cdc_sieve.events.wrapper import Schema

OP_HEADER: Final = b"__op"

# What `add.fields` takes from the envelope, under its own name.
_METADATA: Final = (
    r"(?:op|deleted|table|db|schema|(?:source|transaction)(?:_\w+)?|collection|connector|name"
    r"|version|snapshot|sequence|ts_[mun]s|txId|lsn|xmin|server_id|gtid|file|pos|row|thread|scn"
    r"|commit_scn|change_lsn|commit_lsn|event_serial_no|ord)"
)
_match_metadata: Final = re.compile(f"__{_METADATA}").fullmatch
_find_unknown_field: Final = re.compile(f'__(?!{_METADATA}")'.encode()).search
_STATEMENT_NAMES: Final = [name.encode() for name in STATEMENT_FIELDS]
_decode_head: Final = msgspec.json.Decoder(FlatHead).decode


def is_added_field(name: str) -> bool:
    """Whether a transform added this field or header, which is then no column."""
    return name.startswith("__")


def is_metadata(name: str) -> bool:
    return _match_metadata(name) is not None


def has_unknown_added_field(payload: bytes) -> bool:
    """If not, that shows without parsing. Any text may say yes, as may a name with escapes."""
    return _find_unknown_field(payload) is not None or may_escape_names(payload)


@mypyc_attr(acyclic=True)
class FlatEvent(Event):
    __slots__ = ()

    def change(self, index: int) -> Change:
        row = Row(as_raw(self.payload))
        return Change(self.op, row, None) if self.op is DELETE else Change(self.op, None, row)

    def source_field(self, name: str) -> object:
        fields = members(self.payload)
        value = fields.get(f"__{name}") or fields.get(f"__source_{name}")
        return None if value is None else text_of(value)

    def without_statement(self) -> bytes | None:
        is_named = any(self.payload.find(name) >= 0 for name in _STATEMENT_NAMES)
        if not is_named and not has_unknown_added_field(self.payload):
            return None
        fields = members(self.payload)
        blanked = {
            name: NULL
            for name, value in fields.items()
            if (is_added_field(name) or name.endswith(STATEMENT_FIELDS)) and value != NULL
            if is_statement(name, text_of(value), fields)
        }
        return encode(fields | blanked) if blanked else None

    def rebuild(self, changes: list[Change], concealer: Concealer | None) -> list[bytes]:
        change = changes[0]
        row = change.new or change.old or Row(NULL)
        if change.op is self.op:
            return [encode(row.encodable())]
        fields = members(row.text())
        deleted = fields.get("__deleted")
        if deleted is None:
            return []  # In this stream only a null says delete, and a row would be upserted.
        fields["__deleted"] = raw(True if deleted == raw(False) else "true")
        if "__op" in fields:
            fields["__op"] = raw(change.op)
        return [encode(fields)]


class FlatReader(Reader):
    def __init__(self) -> None:
        super().__init__(holds_row=True)

    def read_payload(
        self, record: Record, schema: Schema | None, payload: bytes, foresight: Foresight
    ) -> Event:
        head: FlatHead = parse(_decode_head, payload)
        if head.op is None and _may_be_no_row(head):
            fields = members(payload)
            op = housekeeping_op(fields)
            if op is not None:
                return Event(op, NO_TABLE, schema, payload)
            envelope = foreign_envelope(fields)
            if envelope is not None:
                event = Event(UNKNOWN, self._origin_named(envelope.table), schema, payload)
                event.exceptional = Exceptional.FOREIGN
                return event
            if apparent_format(fields) is not Format.FLAT:
                raise wrong_format(Format.FLAT, apparent_format(fields))
        event = FlatEvent(_op(record, head), self._origin(head), schema, payload, rows=1)
        event.may_hold_statement = True
        if event.op is READ and b"_range_" in payload:
            read_own_code(event, producer_named(connector_in_headers(record)), READ)
        return event

    def _origin_named(self, table: TableName | None) -> Origin:
        if table is None:
            return UNNAMED
        return self.origins.get(table) or self.remember(table, Origin(table))

    def _origin(self, head: FlatHead) -> Origin:
        table = head.table or head.source_table
        if not table:
            return UNNAMED
        names = (head.db or head.source_db, head.schema or head.source_schema, table)
        origin = self.origins.get(names)
        return origin or self.remember(names, Origin(TableName(*names, partial=True)))


def _may_be_no_row(head: FlatHead) -> bool:
    of_envelopes = head.source or head.before or head.after or head.data or head.op_type
    return bool(of_envelopes or head.ts_ms or head.event_count)


def _op(record: Record, head: FlatHead) -> Op:
    if head.deleted == "true" or head.deleted is True:
        return DELETE
    code = head.op
    if code is None:
        header = header_value(record.headers, OP_HEADER)
        if header is None:
            return UNKNOWN
        code = header_text(header)
    op = OP_CODES.get(code)
    if op is None or op is TRUNCATE or op is MESSAGE:
        raise UnreadableRecordError("the row's `__op` is none of c, u, d, r")
    return op
