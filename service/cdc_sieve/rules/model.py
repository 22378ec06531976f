"""The options in force for one table of one topic, after all layers are applied."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from cdc_sieve.events.columns.encodings import Encodings
from cdc_sieve.events.columns.types import ColumnType
from cdc_sieve.events.columns.unavailable import Placeholders
from cdc_sieve.events.formats import Format
from cdc_sieve.events.operations import Op
from cdc_sieve.rules.hidden_columns import HiddenColumns

if TYPE_CHECKING:
    from cdc_sieve.sql.predicate import Predicate


@dataclass(frozen=True)
class Route:
    """One output of a table. `to`, `side_output` and `dead_letter_topic` are templates.

    `skipped` holds the operations as written, `all` being every `Op`. A format option is None
    where it is unset. The names in the sets of columns are casefolded.
    """

    name: str
    to: str
    skipped: frozenset[Op]
    where: Predicate | None
    before_image: Literal["full", "key-only"] | None
    ignore_changes: frozenset[str] | None
    side_output: str | None
    hidden: HiddenColumns | None
    optional: frozenset[str]
    reviewed: frozenset[str]
    dead_letter_topic: str | None
    output_format: Format
    schema_include: bool | None
    timestamp_format: Literal["SQL", "ISO-8601"] | None
    decimal_as_plain_number: bool | None
    ignore_null_fields: bool
    fail_on_missing_field: bool


@dataclass(frozen=True)
class TableRules:
    """`entry` is the name of the `tables` entry that applied, if one did."""

    entry: str | None
    columns: Mapping[str, ColumnType]
    encodings: Encodings
    placeholders: Placeholders
    ignore_parse_errors: bool
    routes: tuple[Route, ...]
