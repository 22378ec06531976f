"""`json`: the row itself, as `ExtractNewRecordState` or any other producer writes it."""

from typing import Final

import msgspec
from mypy_extensions import mypyc_attr

from cdc_sieve.events.decoding import NULL, as_raw, encode, members, parse, raw
from cdc_sieve.events.errors import UnreadableRecordError
from cdc_sieve.events.event import NO_TABLE, UNNAMED, Change, Conceal, Event, Origin
from cdc_sieve.events.foresight import Foresight
from cdc_sieve.events.formats import Format
from cdc_sieve.events.heads import FlatHead
from cdc_sieve.events.operations import DELETE, MESSAGE, OP_CODES, TRUNCATE, UNKNOWN, Op
from cdc_sieve.events.reader import Reader
from cdc_sieve.events.record import Record, header_value
from cdc_sieve.events.rows import Row
from cdc_sieve.events.shapes import apparent_format, housekeeping_op, wrong_format
from cdc_sieve.events.tables import TableName
from cdc_sieve.events.wrapper import Schema

OP_HEADER: Final = b"__op"

_ADDED_FIELDS: Final = frozenset({"__op", "__deleted", "__table", "__schema", "__db", "__lsn"})
_ADDED_PREFIXES: Final = ("__source_", "__transaction_", "__ts_")
_QUERY_FIELDS: Final = ("__query", "__source_query", "__redo_sql", "__source_redo_sql")
_decode_head: Final = msgspec.json.Decoder(FlatHead | None).decode


def is_query_field(name: str) -> bool:
    """Whether the flattening copied the SQL statement, and so row values, into this field."""
    return name in _QUERY_FIELDS


def is_added_field(name: str) -> bool:
    """Whether the flattening added this field or header, which is then no column."""
    added = name in _ADDED_FIELDS or name.startswith(_ADDED_PREFIXES)
    return added and not is_query_field(name)


@mypyc_attr(acyclic=True)
class FlatEvent(Event):
    __slots__ = ()

    def change(self, index: int) -> Change:
        row = Row(as_raw(self.payload))
        return Change(self.op, row, None) if self.op is DELETE else Change(self.op, None, row)

    def rebuild(self, changes: list[Change], conceal: Conceal | None) -> list[bytes]:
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
        head: FlatHead | None = parse(_decode_head, payload)
        if head is None:
            return Event(Op.TOMBSTONE, UNNAMED, schema, payload)
        if head.op is None and (
            head.ts_ms or head.source or head.after or head.data or head.event_count
        ):
            fields = members(payload)
            op = housekeeping_op(fields)
            if op is not None:
                return Event(op, NO_TABLE, schema, payload)
            if apparent_format(fields) is not Format.FLAT:
                raise wrong_format(Format.FLAT, apparent_format(fields))
        return FlatEvent(_op(record, head), self._origin(head), schema, payload, rows=1)

    def _origin(self, head: FlatHead) -> Origin:
        table = head.table or head.source_table
        if not table:
            return UNNAMED
        names = (head.db or head.source_db, head.schema or head.source_schema, table)
        origin = self.origins.get(names)
        return origin or self.remember(names, Origin(TableName(*names, partial=True)))


def _op(record: Record, head: FlatHead) -> Op:
    if head.deleted == "true" or head.deleted is True:
        return DELETE
    code = head.op
    if code is None:
        header = header_value(record.headers, OP_HEADER)
        if header is None:
            return UNKNOWN
        code = header.decode(errors="replace")
    op = OP_CODES.get(code)
    if op is None or op is TRUNCATE or op is MESSAGE:
        raise UnreadableRecordError("the row's `__op` is none of c, u, d, r")
    return op
