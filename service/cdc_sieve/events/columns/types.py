"""One type system for Connect schemas, Canal's `mysqlType` and declared `columns`."""

from dataclasses import dataclass
from enum import Enum


class Kind(Enum):
    BOOLEAN = "BOOLEAN"
    TINYINT = "TINYINT"
    SMALLINT = "SMALLINT"
    INT = "INT"
    BIGINT = "BIGINT"
    FLOAT = "FLOAT"
    DOUBLE = "DOUBLE"
    DECIMAL = "DECIMAL"
    STRING = "STRING"
    BYTES = "BYTES"
    DATE = "DATE"
    TIME = "TIME"
    TIMESTAMP = "TIMESTAMP"
    TIMESTAMP_LTZ = "TIMESTAMP_LTZ"
    ARRAY = "ARRAY"
    MAP = "MAP"
    ROW = "ROW"
    ANY = "ANY"


@dataclass(frozen=True)
class ColumnType:
    """`element` is an array's element or a map's value. `ANY` is whatever the JSON looks like."""

    kind: Kind
    precision: int | None = None
    scale: int | None = None
    element: "ColumnType | None" = None
    key: "ColumnType | None" = None
    fields: tuple[tuple[str, "ColumnType"], ...] = ()


UNTYPED = ColumnType(Kind.ANY)
