"""A column as Cassandra, Scylla and YugabyteDB send it: `{"value": …, "set": true}`."""

from collections.abc import Collection
from typing import Final

from cdc_sieve.events.columns.types import ColumnType, Kind
from cdc_sieve.events.columns.unavailable import UNAVAILABLE
from cdc_sieve.events.columns.values import Json

_CELL_FIELDS: Final = frozenset({"value", "set", "deletion_ts"})


def is_cell(fields: Collection[str]) -> bool:
    return "value" in fields and _CELL_FIELDS.issuperset(fields)


def value_in_cell(cell: Json) -> Json:
    if type(cell) is dict and is_cell(cell):
        return UNAVAILABLE if cell.get("set") is False else cell["value"]
    return cell


def type_in_cell(column: ColumnType) -> ColumnType:
    fields = dict(column.fields)
    return fields["value"] if column.kind is Kind.ROW and is_cell(fields) else column
