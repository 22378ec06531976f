"""Every option, declared once. Validation, the JSON Schema and the reference derive from here."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Final, Literal

from cdc_sieve.events.columns.encodings import BINARY_MODES
from cdc_sieve.events.formats import Format
from cdc_sieve.events.producers import TIME_MODES
from cdc_sieve.rules.column_lists import COLUMN_NAMES, COLUMN_TYPES, KEPT_COLUMN_NAMES, MASKS
from cdc_sieve.rules.operation_lists import OPERATIONS
from cdc_sieve.rules.topic_names import TEMPLATE
from cdc_sieve.rules.values import BOOLEAN, PLACEHOLDER, PREDICATE, TEXT, ValueKind, choice


class Level(IntEnum):
    """Where an option is written. A later level wins over an earlier one."""

    DEFAULTS = 0
    TOPIC = 1
    TABLE = 2
    ROUTE = 3


PLACES: Final = {
    Level.DEFAULTS: "'defaults'",
    Level.TOPIC: "a topic",
    Level.TABLE: "a table",
    Level.ROUTE: "a route",
}


@dataclass(frozen=True, eq=False)
class Option[T]:
    """`default` is as a user would write it; `if_unset` describes one that cannot be written.

    `side` marks Flink's format options, which take a format as a prefix. Where both the input's
    and the output's prefix are written, that side's wins.
    """

    name: str
    kind: ValueKind[T]
    help: str
    default: str | None = None
    if_unset: str = ""
    deepest: Level = Level.ROUTE
    aliases: tuple[str, ...] = ()
    side: Literal["input", "output"] | None = None

    def spellings(self) -> dict[str, Format | None]:
        """Each key that sets this option, with the format that it is limited to."""
        prefixed = {f"{format}.{self.name}": format for format in Format if self.side}
        return {**dict.fromkeys((self.name, *self.aliases)), **prefixed}


_FORMATS: Final = choice("format", {format.value: format for format in Format})

SKIPPED: Final = Option(
    "skipped.operations",
    OPERATIONS,
    "Operations to drop. Skipping `d` also drops truncates and tombstones.",
    default="none",
    aliases=("debezium.skipped.operations",),
)
TO: Final = Option(
    "to",
    TEMPLATE,
    "The output topic. It may hold `{topic}`, `{db}`, `{schema}` and `{table}`.",
    default="filtered.{topic}",
)
WHERE: Final = Option(
    "where",
    PREDICATE,
    "Keeps the rows for which this Flink SQL predicate is true. A row that stops matching is "
    "deleted downstream.",
)
WHERE_INHERITED: Final[Option[Literal["and", "replace"]]] = Option(
    "where.inherited",
    choice("value", {"and": "and", "replace": "replace"}),
    "What this layer's `where` does with an earlier layer's. Required where there is one.",
)
BEFORE_IMAGE: Final[Option[Literal["full", "key-only"]]] = Option(
    "before-image",
    choice("value", {"full": "full", "key-only": "key-only"}),
    "Whether an event's old row can be trusted. With `full`, an event that lacks one halts.",
    if_unset="by connector",
)
IGNORE_CHANGES: Final = Option(
    "ignore-changes",
    COLUMN_NAMES,
    "Drops an update that changes only these columns and removed ones. `[]` drops updates that "
    "change nothing.",
)
SIDE_OUTPUT: Final = Option(
    "side-output",
    TEMPLATE,
    "A topic that logs the records for which the route wrote nothing, each with a "
    "`sieve.reason` header.",
)
INCLUDED: Final = Option(
    "column.include.list", KEPT_COLUMN_NAMES, "Removes every column but these."
)
EXCLUDED: Final = Option("column.exclude.list", COLUMN_NAMES, "Removes these columns.")
MASKED: Final = Option(
    "column.mask",
    MASKS,
    "Replaces a column's values. `hash` is HMAC-SHA-256 in hex, keyed by `SIEVE_MASK_KEY`.",
)
OPTIONAL_COLUMNS: Final = Option(
    "column.optional.list",
    COLUMN_NAMES,
    "Columns that the rules name and a row may lack. They read as NULL.",
)
REVIEWED_COLUMNS: Final = Option(
    "column.reviewed.list",
    COLUMN_NAMES,
    "New columns that are no hidden column under another name, and may pass.",
)
COLUMNS: Final = Option(
    "columns",
    COLUMN_TYPES,
    "Flink SQL types for events that carry no schema, such as `total: DECIMAL(10,2)`.",
    deepest=Level.TABLE,
)
DECIMALS_AS_STRINGS: Final = Option(
    "decimal.handling.mode",
    choice("mode", {"precise": False, "string": True}),
    "The connector's setting of this name: whether a decimal's text is base64 or digits.",
    default="precise",
    deepest=Level.TABLE,
)
TIME_MODE: Final = Option(
    "time.precision.mode",
    choice("mode", TIME_MODES),
    "The connector's setting of this name, which gives the unit of times in `columns`.",
    if_unset="by connector",
    deepest=Level.TABLE,
)
BINARY_MODE: Final = Option(
    "binary.handling.mode",
    choice("mode", {mode: mode for mode in BINARY_MODES}),
    "The connector's setting of this name: how the binary values in `columns` are spelt.",
    default="bytes",
    deepest=Level.TABLE,
)
UNAVAILABLE_PLACEHOLDER: Final = Option(
    "unavailable.value.placeholder",
    PLACEHOLDER,
    "The connector's setting of this name: what stands for a value that it did not send.",
    if_unset="Debezium's and Confluent Cloud's",
    deepest=Level.TABLE,
)
FORMAT: Final = Option(
    "format",
    _FORMATS,
    "The input's format. `json` is flat rows, such as `ExtractNewRecordState` writes.",
    default=Format.DEBEZIUM.value,
    deepest=Level.TOPIC,
)
OUTPUT_FORMAT: Final = Option(
    "output.format",
    _FORMATS,
    "The input's format, or `json` for the row alone, in which a delete is a tombstone.",
    if_unset="as `format`",
)
DEAD_LETTER_TOPIC: Final = Option(
    "dead-letter-topic",
    TEMPLATE,
    "Where a bad record goes, unchanged, so that its partition need not halt.",
)
IGNORE_PARSE_ERRORS: Final = Option(
    "ignore-parse-errors",
    BOOLEAN,
    "Writes null for an unreadable field, and skips an unreadable record unless it can be "
    "dead-lettered.",
    default="false",
    deepest=Level.TABLE,
    side="input",
)
FAIL_ON_MISSING_FIELD: Final = Option(
    "fail-on-missing-field",
    BOOLEAN,
    "A row that lacks one of `columns` is a bad record. Not together with `ignore-parse-errors`.",
    default="false",
    side="input",
)
SCHEMA_INCLUDE: Final = Option(
    "schema-include",
    BOOLEAN,
    "`false` removes the `{schema, payload}` wrapper. `true` keeps it, and a record with none is "
    "unreadable.",
    if_unset="as it came",
    side="output",
)
TIMESTAMP_FORMAT: Final[Option[Literal["SQL", "ISO-8601"]]] = Option(
    "timestamp-format.standard",
    choice("standard", {"SQL": "SQL", "ISO-8601": "ISO-8601"}),
    "Writes dates and times as text, with a space (`SQL`) or a `T` before the time.",
    side="output",
)
DECIMAL_AS_PLAIN_NUMBER: Final = Option(
    "encode.decimal-as-plain-number",
    BOOLEAN,
    "Writes decimals as JSON numbers: `20.00` if true, `2E+1` if false.",
    side="output",
)
IGNORE_NULL_FIELDS: Final = Option(
    "encode.ignore-null-fields",
    BOOLEAN,
    "Leaves null columns out of rows.",
    default="false",
    side="output",
)
MAP_NULL_KEY_MODE: Final = Option(
    "map-null-key.mode",
    choice("mode", {mode: mode for mode in ("FAIL", "DROP", "LITERAL")}),
    "Has no effect, because JSON input holds no null keys.",
    side="output",
)
MAP_NULL_KEY_LITERAL: Final = Option(
    "map-null-key.literal",
    TEXT,
    "Has no effect, because JSON input holds no null keys.",
    side="output",
)

OPTIONS: Final[tuple[Option[Any], ...]] = tuple(
    declared for declared in list(globals().values()) if isinstance(declared, Option)
)
SPELLINGS: Final = {
    key: (option, prefix) for option in OPTIONS for key, prefix in option.spellings().items()
}
OUTPUTS: Final = (TO, SIDE_OUTPUT, DEAD_LETTER_TOPIC)
HIDING: Final[tuple[Option[Any], ...]] = (INCLUDED, EXCLUDED, MASKED)

SECTIONS: Final = {
    "topics": "The topics to read, each with the options for its events.",
    "defaults": "Options for every event.",
    "tables": "Options for each table, and its routes.",
    "functions": "Python functions that `where` may call, each as `name: module:function`.",
}
ROUTES: Final = "routes"
