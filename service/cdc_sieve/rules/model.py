"""The options in force for one table of one topic, after all layers are applied."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from cdc_sieve.events.columns.types import ColumnType
from cdc_sieve.events.formats import Format
from cdc_sieve.events.operations import Op

if TYPE_CHECKING:
    from cdc_sieve.sql.predicate import Predicate

Mask = Literal["null", "stars", "hash"]


@dataclass(frozen=True)
class HiddenColumns:
    """What all layers together hide. Names are casefolded.

    `included` is None where no layer has an include list. `must_exist` holds the names written
    under an exact table entry, where a typo would otherwise leak the column.
    """

    included: frozenset[str] | None
    excluded: frozenset[str]
    masks: Mapping[str, Mask]
    must_exist: frozenset[str]


@dataclass(frozen=True)
class Route:
    """One output of a table. `to`, `side_output` and `dead_letter_topic` are templates.

    `skipped` holds the operations as written, `all` being every `Op`. A format option is None
    where it is unset. The names in `ignore_changes` are casefolded.
    """

    name: str
    to: str
    skipped: frozenset[Op]
    where: Predicate | None
    before_image: Literal["full", "key-only"] | None
    ignore_changes: frozenset[str] | None
    side_output: str | None
    hidden: HiddenColumns | None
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
    decimals_as_strings: bool
    ignore_parse_errors: bool
    routes: tuple[Route, ...]
