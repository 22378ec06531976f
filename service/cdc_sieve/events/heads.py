"""The few fields that say what a message is. msgspec checks the rest and skips it."""

from typing import Any

from msgspec import Raw, Struct, field

from cdc_sieve.events.decoding import ABSENT


class Wrapper(Struct, forbid_unknown_fields=True):
    payload: Raw
    schema: Raw = ABSENT


class Names(Struct, frozen=True, gc=False):
    """Where an event came from. Each field here slows the skipping of all the others."""

    connector: str | None = None
    db: str | None = None
    schema: str | None = None
    table: str | None = None
    collection: str | None = None


class Source(Names, frozen=True, gc=False):
    """With the fields that can hold the SQL statement."""

    query: Any = None
    redo_sql: Any = None


class RareSource(Names, frozen=True, gc=False):
    """With the other producers' names for a table's parts. Read once for each table."""

    keyspace: str | None = None
    keyspace_name: str | None = None
    database_name: str | None = None
    schema_name: str | None = None
    table_name: str | None = None


class SourceText(Struct, gc=False):
    source: Raw


class Envelope(Struct, gc=False):
    before: Raw = ABSENT
    after: Raw = ABSENT
    source: Source | None = None
    op: str | None = None


class CanalHead(Struct, gc=False):
    type: str
    data: list[Raw] | None = None
    old: list[Raw] | None = None
    database: str | None = None
    table: str | None = None
    is_ddl: bool | None = field(name="isDdl", default=None)
    sql: Raw = ABSENT
    pk_names: Raw = field(name="pkNames", default=ABSENT)
    mysql_type: Raw = field(name="mysqlType", default=ABSENT)


class FlatHead(Struct, gc=False):
    """What `ExtractNewRecordState` adds, and fields that hint at something other than a row."""

    op: str | None = field(name="__op", default=None)
    deleted: str | bool | None = field(name="__deleted", default=None)
    table: str | None = field(name="__table", default=None)
    source_table: str | None = field(name="__source_table", default=None)
    schema: str | None = field(name="__schema", default=None)
    source_schema: str | None = field(name="__source_schema", default=None)
    db: str | None = field(name="__db", default=None)
    source_db: str | None = field(name="__source_db", default=None)
    ts_ms: Raw = ABSENT
    source: Raw = ABSENT
    after: Raw = ABSENT
    data: Raw = ABSENT
    before: Raw = ABSENT
    op_type: Raw = ABSENT
    event_count: Raw = ABSENT
