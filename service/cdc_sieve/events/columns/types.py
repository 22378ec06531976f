"""One type system for Connect schemas, Canal's `mysqlType` and declared `columns`."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Final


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


class Spelling(Enum):
    """How a stream writes a value, where the JSON alone cannot tell."""

    PLAIN = auto()
    BASE64 = auto()  # a DECIMAL string is its unscaled integer
    LATIN_1 = auto()  # BYTES as Canal writes them, a character a byte
    HEX = auto()  # BYTES under `binary.handling.mode=hex`
    URL_SAFE = auto()  # and under `base64-url-safe`
    ENUM_POSITION = auto()  # Canal's ENUM: the place of its label, from 1
    SET_MASK = auto()  # Canal's SET: a bit for each label
    EXTENDED_JSON = auto()  # MongoDB's `{"$numberLong": "1"}` and the like


@dataclass(frozen=True)
class ColumnType:
    """`element` is an array's element or a map's value. `ANY` is whatever the JSON looks like.

    `unit_ns` is what 1 means where a TIME or TIMESTAMP comes as a number. `zoned` marks a TIME
    with a zone. `labels` are an ENUM's or SET's. `unknown` is the stream's name for a type that
    has no counterpart here.
    """

    kind: Kind
    precision: int | None = None
    scale: int | None = None
    element: ColumnType | None = None
    key: ColumnType | None = None
    fields: tuple[tuple[str, ColumnType], ...] = ()
    spelling: Spelling = Spelling.PLAIN
    unit_ns: int | None = None
    zoned: bool = False
    labels: tuple[str, ...] = ()
    unknown: str | None = None

    def __str__(self) -> str:
        """The type as Flink SQL writes it."""
        if self.kind is Kind.ROW:
            return f"ROW<{', '.join(f'{name} {member}' for name, member in self.fields)}>"
        if self.element is not None:
            return f"MAP<{self.key}, {self.element}>" if self.key else f"ARRAY<{self.element}>"
        if self.precision is None or self.kind in (Kind.STRING, Kind.BYTES):
            return self.unknown or self.kind.value
        scale = "" if self.scale is None else f", {self.scale}"
        return f"{self.kind.value}({self.precision}{scale})"


UNTYPED: Final = ColumnType(Kind.ANY)
EXTENDED_JSON: Final = ColumnType(Kind.ANY, spelling=Spelling.EXTENDED_JSON)

INTEGER_BITS: Final = {Kind.TINYINT: 8, Kind.SMALLINT: 16, Kind.INT: 32, Kind.BIGINT: 64}
LABELLED: Final = frozenset({Spelling.ENUM_POSITION, Spelling.SET_MASK})
TEMPORAL_KINDS: Final = frozenset({Kind.DATE, Kind.TIME, Kind.TIMESTAMP, Kind.TIMESTAMP_LTZ})

# How deep ARRAY, MAP and ROW may nest in a schema or a declaration.
MAX_TYPE_DEPTH: Final = 64
