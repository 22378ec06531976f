"""The made-up values that Debezium puts in a delete's columns when it knows only the key."""

import re
from decimal import Decimal
from typing import Any, Final

from cdc_sieve.events.columns.types import ColumnType, Kind
from cdc_sieve.events.columns.values import Json

_EPOCH: Final = "1970-01-01T00:00:00"
_ZERO_DECIMAL: Final = "AA=="
_ZERO_TEXTS: Final = frozenset(
    {
        "", "{}", "[]", _ZERO_DECIMAL, "1970-01-01Z", "00:00:00Z", "P0Y0M0DT0H0M0S",
        "00000000-0000-0000-0000-000000000000", "AQEAAAAAAAAAAAAAAAAAAAAAAAAA",
    }
)  # fmt: skip
_ZERO_TEXT_OF_KIND: Final = {
    Kind.STRING: "",
    Kind.BYTES: "",
    Kind.DATE: "1970-01-01Z",
    Kind.TIME: "00:00:00Z",
    Kind.TIMESTAMP: f"{_EPOCH}Z",
    Kind.TIMESTAMP_LTZ: f"{_EPOCH}Z",
}
# The years 2001 to 2033, in Debezium's units or as its text.
_EARLIEST_MS: Final = 10**12
_LATEST_MS: Final = 2 * 10**12
_CLOCK_READING: Final = re.compile(r"20[0-3]\d-\d\d-\d\dT\d\d:\d\d:\d\d\.(?!000|999)\d{3,9}Z")
_EPOCH_PARTS: Final = {"year": 1970, "month": 1, "day": 1}


def filler_for(field: dict[str, Json], column: ColumnType) -> Json:
    """Null if the schema allows it, or else the default, or else the type's zero."""
    if field.get("optional"):
        return None
    return field["default"] if field.get("default") is not None else _zero(field, column)


def _zero(field: dict[str, Json], column: ColumnType) -> Json:
    base = field.get("type")
    if base == "string":
        return _ZERO_TEXT_OF_KIND.get(column.kind, "0")
    if base == "bytes":
        return _ZERO_DECIMAL if column.kind is Kind.DECIMAL else ""
    if base == "struct":
        return _zero_struct(field, column)
    if base == "map":
        return {} if column.key is not None and column.key.kind is Kind.STRING else []
    if base == "array":
        return []
    if base == "boolean":
        return False
    return Decimal("0.0") if column.kind in (Kind.FLOAT, Kind.DOUBLE) else 0


def _zero_struct(field: dict[str, Json], column: ColumnType) -> Json:
    if column.kind is Kind.DECIMAL:
        return {"scale": 0, "value": _ZERO_DECIMAL}
    members = field.get("fields") or ()
    if column.kind is Kind.ROW:
        types = dict(column.fields)
        return {one["field"]: filler_for(one, types[one["field"]]) for one in members}
    return {
        one["field"]: _EPOCH_PARTS.get(one["field"], 0) if one.get("type") != "string" else None
        for one in members
    }


def is_blank(value: Json, default: Json) -> bool:
    return value is None or is_zero(value) or (default is not None and value == default)


def is_zero(value: Json) -> bool:
    if type(value) is int:
        return not value
    if type(value) is str:
        return (
            value in _ZERO_TEXTS
            or is_epoch(value)
            or (value.startswith("0") and not value.strip("0."))
        )
    if type(value) is dict:
        return all(is_blank(member, _EPOCH_PARTS.get(name)) for name, member in value.items())
    return value is not None and not value


def is_epoch(value: Json) -> bool:
    return type(value) is str and value.startswith(_EPOCH) and not value[19:].strip(".0Z")


def is_clock_reading(value: Json) -> bool:
    """A recent instant with a fraction of a second, as no column's default is."""
    if type(value) is int:
        count: int = value
        for _ in range(2):
            count = count // 1000 if count >= _LATEST_MS else count
        return _EARLIEST_MS <= count < _LATEST_MS and count % 1000 not in (0, 999)
    return (
        type(value) is str and value.endswith("Z") and _CLOCK_READING.fullmatch(value) is not None
    )


def looks_like_filler(
    row: dict[str, Json],
    key: dict[str, Any],
    read: tuple[str, ...],
    defaults: dict[str, Json] | None,
) -> bool:
    """`read` are the columns that it is judged on. Erring towards yes costs a needless delete.

    `defaults` is None where they are not known, so that any value may be one.
    """
    blanks = zeros = others = others_read = zeros_read = 0
    has_epoch = False
    for name, value in row.items():
        if name in key:
            continue
        if value is None:
            blanks += 1
        elif is_blank(value, None if defaults is None else defaults.get(name)):
            has_epoch = has_epoch or is_epoch(value)
            blanks += 1
            zeros += 1
            zeros_read += value is not False and name in read
        elif defaults is not None or is_clock_reading(value):
            return False
        else:
            others += 1
            others_read += name in read
    if not blanks:
        return not others and not all(name in row for name in read)
    is_mostly_blank = blanks > others or (zeros > 0 and blanks == others)
    return has_epoch or is_mostly_blank or others == others_read or zeros_read == len(read)
