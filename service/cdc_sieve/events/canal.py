"""`canal-json`: several rows a message, and `old` holding only the columns that changed."""

from itertools import groupby
from typing import Final

import msgspec
from msgspec import Raw
from mypy_extensions import mypyc_attr

from cdc_sieve.events.columns.mysql import mysql_type
from cdc_sieve.events.columns.types import ColumnType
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
from cdc_sieve.events.errors import UnreadableRecordError
from cdc_sieve.events.event import NO_TABLE, Change, Concealer, Event, Exceptional, Origin
from cdc_sieve.events.foresight import Foresight
from cdc_sieve.events.formats import Format
from cdc_sieve.events.heads import CanalHead
from cdc_sieve.events.operations import CREATE, DELETE, READ, TRUNCATE, UPDATE, Op
from cdc_sieve.events.producers import CANAL
from cdc_sieve.events.reader import Reader
from cdc_sieve.events.record import Record
from cdc_sieve.events.rows import Row
from cdc_sieve.events.shapes import apparent_format, refuse_foreign, wrong_format
from cdc_sieve.events.tables import TableName
from cdc_sieve.events.wrapper import Schema

_ROW_OPS: Final = {"INSERT": CREATE, "UPDATE": UPDATE, "DELETE": DELETE, "INIT": READ}
_TYPE_NAMES: Final = {op: raw(name) for name, op in _ROW_OPS.items()}
_OTHER_OPS: Final = {
    "TRUNCATE": TRUNCATE,
    **dict.fromkeys(("CREATE", "ALTER", "ERASE", "RENAME", "CINDEX", "DINDEX", "QUERY"), Op.DDL),
    **dict.fromkeys(("GTID", "XACOMMIT", "XAROLLBACK"), Op.TRANSACTION),
    **dict.fromkeys(("MHEARTBEAT", "TIDB_WATERMARK"), Op.HEARTBEAT),
}
# How each list of types spells text, which is what a starred or hashed column becomes.
_TEXT_TYPES: Final = {"mysqlType": raw("varchar(64)"), "sqlType": raw(12)}
_NO_SQL: Final = raw("")
_UNNAMED: Final = Origin(None, CANAL)
_decode_head: Final = msgspec.json.Decoder(CanalHead).decode
_decode_names: Final = msgspec.json.Decoder(list[str] | None).decode
_decode_type_names: Final = msgspec.json.Decoder(dict[str, str]).decode


@mypyc_attr(acyclic=True)
class CanalEvent(Event):
    __slots__ = ("_head", "_rows")

    def __init__(
        self,
        op: Op,
        origin: Origin,
        schema: Schema | None,
        payload: bytes,
        head: CanalHead,
        rows: list[Raw],
    ) -> None:
        super().__init__(op, origin, schema, payload, len(rows))
        self._head = head
        self._rows = rows
        self.may_hold_statement = True

    def change(self, index: int) -> Change:
        row, olds = Row(self._rows[index]), self._head.old
        if self.op is DELETE:
            return Change(self.op, row, None, index)
        changed = members(olds[index]) if self.op is UPDATE and olds and olds[index] != NULL else {}
        # An update changes something, so an empty entry means that its old values were lost.
        return Change(self.op, Row(None, row.fields() | changed) if changed else None, row, index)

    def layout(self) -> bytes:
        return bytes(self._head.mysql_type)

    def column_types(self, decimals_as_strings: bool) -> dict[str, ColumnType] | None:
        if not is_object(self._head.mysql_type):
            return None
        names: dict[str, str] = parse(_decode_type_names, self._head.mysql_type)
        return {column: mysql_type(name) for column, name in names.items()} or None

    def key_columns(self) -> list[str]:
        names: list[str] | None = parse(_decode_names, self._head.pk_names or NULL)
        return names or []

    def without_statement(self) -> bytes | None:
        is_schema_change = self.op is Op.DDL and self.exceptional is None
        if is_schema_change or self.op is TRUNCATE or not _has_sql(self._head):
            return None
        return encode(members(self.payload) | {"sql": _NO_SQL})

    def rebuild(self, changes: list[Change], concealer: Concealer | None) -> list[bytes]:
        original = members(self.payload)
        message = original.copy()
        if concealer is not None and not self._head.is_ddl:
            _conceal_types(message, concealer)
        if not changes:
            return [self.payload if message == original else encode(message)]
        # One message has one type, so rows that now differ in it become several, in order.
        return [
            encode(message | self._row_fields(op, list(run), concealer, "old" in message))
            for op, run in groupby(changes, _op_of)
        ]

    def _row_fields(
        self, op: Op, run: list[Change], concealer: Concealer | None, has_old: bool
    ) -> Members:
        fields = {
            "data": raw([_data_entry(change) for change in run]),
            "type": _TYPE_NAMES[op],
        }
        if op is UPDATE and self._head.old:
            fields["old"] = raw([self._old_entry(change, concealer) for change in run])
        elif has_old:
            fields["old"] = NULL
        return fields

    def _old_entry(self, change: Change, concealer: Concealer | None) -> Members | None:
        olds = self._head.old
        if change.old is None or olds is None:
            return {} if olds and olds[change.index] != NULL else None
        old = change.old.fields()
        # A null must stay: here, a column left out is one that did not change.
        return {
            name: old.get(name, NULL)
            for name in members(olds[change.index])
            if concealer is None or concealer.how(name) != "remove"
        }


def _data_entry(change: Change) -> object:
    row = change.new or change.old
    return None if row is None else row.encodable()


def _op_of(change: Change) -> Op:
    return change.op


def _has_sql(head: CanalHead) -> bool:
    return not is_null(head.sql) and head.sql != _NO_SQL


def _conceal_types(message: Members, concealer: Concealer) -> None:
    for field, text_type in _TEXT_TYPES.items():
        if is_object(message.get(field)):
            message[field] = raw(
                {
                    name: text_type if concealer.how(name) in ("stars", "hash") else column_type
                    for name, column_type in members(message[field]).items()
                    if concealer.how(name) != "remove"
                }
            )


class CanalReader(Reader):
    def __init__(self) -> None:
        super().__init__(holds_row=False)

    def read_payload(
        self, record: Record, schema: Schema | None, payload: bytes, foresight: Foresight
    ) -> Event:
        try:
            return self._read(schema, payload, parse(_decode_head, payload))
        except UnreadableRecordError:
            fields = members(payload)
            refuse_foreign(fields)
            if fields and fields.keys().isdisjoint(("data", "isDdl", "pkNames")):
                raise wrong_format(Format.CANAL, apparent_format(fields)) from None
            raise

    def _read(self, schema: Schema | None, payload: bytes, head: CanalHead) -> Event:
        op = _ROW_OPS.get(head.type)
        if op is not None:
            is_statement = head.data is None and not head.old and _has_sql(head)
            rows = [] if is_statement else _rows(op, head)
            event = CanalEvent(op, self._origin(head), schema, payload, head, rows)
            event.exceptional = Exceptional.CHANGE_WITHOUT_ROWS if is_statement else None
            return event
        op = _OTHER_OPS.get(head.type)
        if op is None or head.data:
            raise UnreadableRecordError("the message's `type` is not one of Canal's")
        origin = self._origin(head)
        if op is not TRUNCATE and (op is not Op.DDL or origin is _UNNAMED):
            origin = NO_TABLE
        event = CanalEvent(op, origin, schema, payload, head, [])
        event.exceptional = Exceptional.QUERY if head.type == "QUERY" else None
        return event

    def _origin(self, head: CanalHead) -> Origin:
        if not head.table:
            return _UNNAMED
        names = (head.database, head.table)
        origin = self.origins.get(names)
        return origin or self.remember(
            names, Origin(TableName(head.database, None, head.table), CANAL)
        )


def _rows(op: Op, head: CanalHead) -> list[Raw]:
    # Older Flink CDC put a deleted row in `old`.
    rows = head.old if head.data is None and op is DELETE else head.data
    if rows is None or NULL in rows:
        raise UnreadableRecordError("the message's `data` is null or holds a null row")
    if op is UPDATE and head.old and len(head.old) != len(rows):
        raise UnreadableRecordError("the message's `old` does not line up with its `data`")
    return rows
