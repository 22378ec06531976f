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


# Per-record code uses these: in Python 3.11, `Op.CREATE` costs as much as a function call.
CREATE: Final = Op.CREATE
UPDATE: Final = Op.UPDATE
DELETE: Final = Op.DELETE
READ: Final = Op.READ
TRUNCATE: Final = Op.TRUNCATE
MESSAGE: Final = Op.MESSAGE
UNKNOWN: Final = Op.UNKNOWN

OP_CODES: Final[dict[str | None, Op]] = {code: Op(code) for code in "cudrtm"}
OP_CODES["i"] = CREATE  # Cassandra's connector
