"""Tells by its fields what a message is, when it is not the row change that was expected."""

from typing import Final

from cdc_sieve.events.decoding import Members, is_object, raw
from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.events.foreign import foreign_envelope, unread_envelope
from cdc_sieve.events.formats import Format
from cdc_sieve.events.operations import Op
from cdc_sieve.events.record import Record

_MARKER_STATUSES: Final = (raw("BEGIN"), raw("END"))
_HEARTBEAT_FIELDS: Final = frozenset({"ts_ms", "ts_us", "ts_ns", "resolved"})
_CANAL_FIELDS: Final = frozenset({"isDdl", "pkNames", "mysqlType", "sqlType"})
_CHANGEFEED_FIELDS: Final = frozenset(
    {"before", "after", "key", "updated", "mvcc_timestamp", "topic"}
)
# Confluent's registry framing, Avro's single-object encoding, and an Avro file.
_BINARY_MAGIC: Final = (b"\x00", b"\xc3\x01", b"Obj\x01")
_REGISTRY_FRAME_BYTES: Final = 5


def housekeeping_op(fields: Members) -> Op | None:
    """The operation of a record that Debezium writes beside the row changes, if this is one."""
    if is_object(fields.get("source")):
        if "ddl" in fields or "tableChanges" in fields:
            return Op.DDL
        if fields.get("op") == raw("m"):
            return Op.MESSAGE
    if fields and fields.keys() <= _HEARTBEAT_FIELDS:
        return Op.HEARTBEAT
    if fields.get("status") in _MARKER_STATUSES and "event_count" in fields:
        return Op.TRANSACTION
    return None


def is_notification_or_signal(fields: Members) -> bool:
    if "aggregate_type" in fields and "additional_data" in fields:
        return True
    return (
        "type" in fields
        and fields.keys() <= {"id", "type", "data"}
        and is_object(fields.get("data"))
    )


def apparent_format(fields: Members) -> Format:
    if "op" in fields and (
        is_object(fields.get("after"))
        or is_object(fields.get("before"))
        or ({"before", "after"} <= fields.keys() and is_object(fields.get("source")))
    ):
        return Format.DEBEZIUM
    has_row = is_object(fields.get("after")) or is_object(fields.get("before"))
    if has_row and fields.keys() <= _CHANGEFEED_FIELDS:
        return Format.DEBEZIUM
    if "type" in fields and "data" in fields and not _CANAL_FIELDS.isdisjoint(fields):
        return Format.CANAL
    return Format.FLAT


def wrong_format(configured: Format, apparent: Format) -> RulesMismatchError:
    return RulesMismatchError(
        f"the topic's `format` is {configured}, but the record looks like {apparent}",
        f"set `format: {apparent}` on the topic",
    )


def refuse_foreign(fields: Members) -> None:
    envelope = foreign_envelope(fields)
    if envelope is not None:
        raise unread_envelope(envelope.name)


def refuse_binary(record: Record) -> None:
    value = record.value or b""
    framed = len(value) > _REGISTRY_FRAME_BYTES and value.startswith(_BINARY_MAGIC)
    if framed or b"apicurio.value." in record.headers:
        raise RulesMismatchError(
            "the value is Avro or Protobuf, and only JSON is read",
            "give the connector `JsonConverter`, take a new snapshot into a new topic, and name "
            "that one in `topics` in place of this",
        )
