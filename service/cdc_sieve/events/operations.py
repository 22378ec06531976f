"""What an event does. The values are the `op` label of the metrics."""

from enum import StrEnum
from typing import Final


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


# Cassandra's connector writes `i` for an insert.
OP_CODES: Final[dict[str | None, Op]] = {code: Op(code) for code in "cudrtm"} | {"i": Op.CREATE}
