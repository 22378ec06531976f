"""What an event does. The values are the `op` label of the metrics."""

from enum import StrEnum


class Op(StrEnum):
    CREATE = "c"
    UPDATE = "u"
    DELETE = "d"
    READ = "r"
    TRUNCATE = "t"
    MESSAGE = "m"
    TOMBSTONE = "tombstone"
    DDL = "ddl"
    HEARTBEAT = "heartbeat"
    TRANSACTION = "transaction"
    UNKNOWN = "unknown"
