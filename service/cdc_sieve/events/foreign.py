"""Envelopes that are not read. They must not be taken for flat rows, whose rules would miss."""

from typing import Final, NamedTuple

from cdc_sieve.events.decoding import Members, is_object, members, text_of
from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.events.tables import TableName

_MAXWELL_TYPES: Final = frozenset(
    {"insert", "update", "delete", "bootstrap-insert", "bootstrap-start", "bootstrap-complete"}
)


class ForeignEnvelope(NamedTuple):
    name: str
    table: TableName | None


def foreign_envelope(fields: Members) -> ForeignEnvelope | None:
    def text(name: str) -> str | None:
        value = fields.get(name)
        return text_of(value) if value is not None and bytes(value).startswith(b'"') else None

    table = text("table")
    if table and "database" in fields and is_object(fields.get("data")):
        if text("type") in _MAXWELL_TYPES:
            return ForeignEnvelope("Maxwell", TableName(text("database"), None, table))
    elif "op_type" in fields and _has_goldengate_shape(fields):
        *qualifiers, table = (table or "").split(".")
        db, schema = [None, None, *qualifiers][-2:]
        return ForeignEnvelope("GoldenGate", TableName(db, schema, table, True) if table else None)
    elif fields.keys() == {"data", "metadata"} and is_object(fields["metadata"]):
        metadata = members(fields["metadata"])
        if {"record-type", "operation", "table-name"} <= metadata.keys():
            schema = text_of(metadata["schema-name"]) if "schema-name" in metadata else None
            name = TableName(None, schema, text_of(metadata["table-name"]), True)
            return ForeignEnvelope("DMS", name)
    if {"specversion", "id", "type"} <= fields.keys() and text("source") is not None:
        table = text("iodebeziumtable") or text("iodebeziumcollection")
        name = TableName(text("iodebeziumdb"), text("iodebeziumschema"), table or "", True)
        return ForeignEnvelope("CloudEvents", name if table else None)
    return None


def _has_goldengate_shape(fields: Members) -> bool:
    has_row = is_object(fields.get("before")) or is_object(fields.get("after"))
    return has_row or {"op_ts", "pos", "table"} <= fields.keys()


def unread_envelope(name: str) -> RulesMismatchError:
    return RulesMismatchError(
        f"the record is a {name} envelope, a format that is not read, so no rule can reach its row "
        "or its operation",
        "have the producer write Debezium's or Canal's JSON to a new topic, and name that one in "
        "`topics` in place of this",
    )
