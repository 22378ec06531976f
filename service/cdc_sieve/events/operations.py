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


# Per-record code uses these: compiled, a constant is quicker to reach than `Op.CREATE`.
CREATE: Final = Op.CREATE
UPDATE: Final = Op.UPDATE
DELETE: Final = Op.DELETE
READ: Final = Op.READ
TRUNCATE: Final = Op.TRUNCATE
MESSAGE: Final = Op.MESSAGE
UNKNOWN: Final = Op.UNKNOWN

OP_CODES: Final[dict[str | None, Op]] = {code: Op(code) for code in "cudrtm"}
OP_CODES["i"] = CREATE  # Cassandra's insert, which means nothing else anywhere.
