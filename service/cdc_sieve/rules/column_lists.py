"""Reads the options that name columns: lists, masks and declared types."""

import re
from typing import Final

from cdc_sieve.events.columns.types import ColumnType
from cdc_sieve.rules.diagnostics import Report, quoted
from cdc_sieve.rules.document import report_duplicate
from cdc_sieve.rules.hidden_columns import Mask
from cdc_sieve.rules.nodes import Items, Node, Scalar, is_null
from cdc_sieve.rules.values import (
    CUT_AT_COMMA,
    Reading,
    ValueKind,
    as_pairs,
    as_scalar,
    as_words,
    choice,
    is_cut_at_comma,
    list_schema,
)


def _unquoted(name: str) -> str | None:
    return name[1:-1] if len(name) > 2 and name[0] == name[-1] == "`" else None


def _bare_column(name: Scalar, report: Report) -> str:
    """Debezium's qualified names and regexes would match nothing here, and so hide nothing."""
    text = name.text.strip()
    if re.search(r"""[.*?|\\\[(`'";\n]""", text) and not _unquoted(text):
        advice = (
            "write it with no table, pattern or quotes, "
            "or in backticks if that is its name or a nested field's path"
        )
        report.error(name.span, f"{quoted(text)} is not a bare column name; {advice}")
    elif " " in text and not _unquoted(text):
        advice = "put commas between names, or backticks around one that holds a space"
        report.warn(name.span, f"{quoted(text)} is read as one column; {advice}")
    return (_unquoted(text) or text).casefold()


def _read_columns(node: Node, reading: Reading) -> frozenset[str]:
    names = as_words(node, reading.report, "column names")
    return frozenset(_bare_column(name, reading.report) for name in names)


def _read_kept_columns(node: Node, reading: Reading) -> frozenset[str]:
    if isinstance(node, Items) and not node.items:
        reading.report.error(node.span, "an empty include list would leave no column")
    return _read_columns(node, reading)


_COLUMNS_SCHEMA: Final = list_schema({"type": ["string", "number", "boolean"], "minLength": 1})
COLUMN_NAMES: Final = ValueKind(_read_columns, "list of columns", _COLUMNS_SCHEMA)
KEPT_COLUMN_NAMES: Final = ValueKind(
    _read_kept_columns, "list of columns", {**_COLUMNS_SCHEMA, "minItems": 1}
)

_MASK: Final[ValueKind[Mask]] = choice("mask", {"null": "null", "stars": "stars", "hash": "hash"})


def _read_masks(node: Node, reading: Reading) -> dict[str, Mask]:
    masks: dict[str, Mask] = {}
    keys: dict[str, Scalar] = {}
    if is_null(node):
        reading.report.error(node.span, "a value is missing; indent 'column: mask' lines below it")
    for key, value in as_pairs(node, reading.report, "a mapping such as 'email: hash'"):
        column = _bare_column(key, reading.report)
        if keys.setdefault(column, key) is not key:
            report_duplicate(reading.report, key, keys[column])
        if isinstance(value, Scalar) and value.source == "~":
            masks[column] = "null"
        elif mask := _MASK.read(value, reading):
            masks[column] = mask
    return masks


MASKS: Final = ValueKind(
    _read_masks,
    f"map of column to {_MASK.takes}",
    {
        "type": "object",
        "additionalProperties": {"anyOf": [{"type": "null"}, *_MASK.schema["anyOf"]]},
    },
)


def _read_types(node: Node, reading: Reading) -> dict[str, ColumnType]:
    from cdc_sieve.events.columns.declared import parse_type

    types = {}
    pairs = as_pairs(node, reading.report, "a mapping such as 'total: DECIMAL(10,2)'")
    if cut := [key for key, value in pairs if is_cut_at_comma(node, value)]:
        reading.report.error(cut[0].span, CUT_AT_COMMA)
        return {}
    for key, value in pairs:
        if scalar := as_scalar(value, reading.report, "a Flink SQL type"):
            try:
                types[_unquoted(key.text) or key.text] = parse_type(scalar.text)
            except ValueError as error:
                reading.report.error(scalar.span, str(error))
    return types


COLUMN_TYPES: Final = ValueKind(
    _read_types,
    "map of column to type",
    {"type": ["object", "null"], "additionalProperties": {"type": "string", "minLength": 1}},
)
