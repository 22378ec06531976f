"""From a column's JSON to its value. A reader is built once per type and called per row."""

from dataclasses import replace
from typing import Final

from cdc_sieve.events.columns import scalars
from cdc_sieve.events.columns.decimals import decimal_reader
from cdc_sieve.events.columns.epochs import temporal_reader
from cdc_sieve.events.columns.extended_json import replace_wrappers, unwrap
from cdc_sieve.events.columns.types import (
    INTEGER_BITS,
    LABELLED,
    TEMPORAL_KINDS,
    UNTYPED,
    ColumnType,
    Kind,
    Spelling,
)
from cdc_sieve.events.columns.unavailable import UnavailableValueError, is_placeholder, misfit
from cdc_sieve.events.columns.values import Json, Reader, Value
from cdc_sieve.events.errors import RulesMismatchError

__all__ = ["UnavailableValueError", "reader"]

_FIXED_READERS: Final[dict[Kind, Reader]] = {
    Kind.ANY: scalars.read_untyped,
    Kind.BOOLEAN: scalars.read_boolean,
    Kind.FLOAT: scalars.read_float,
    Kind.DOUBLE: scalars.read_double,
    Kind.STRING: scalars.read_string,
    Kind.BYTES: scalars.read_base64,
    **{kind: scalars.integer_reader(kind) for kind in INTEGER_BITS},
}
_BYTES_READERS: Final[dict[Spelling, Reader]] = {
    Spelling.LATIN_1: scalars.read_latin_1,
    Spelling.HEX: scalars.read_hex,
    Spelling.URL_SAFE: scalars.read_url_safe_base64,
}


def reader(column: ColumnType) -> Reader:
    """Null reads as None. A value that does not fit raises FieldError; nothing is rounded."""
    if column.unknown is not None:
        raise RulesMismatchError(f"the stream gives a column the unknown type {column.unknown!r}")
    if column.spelling is Spelling.EXTENDED_JSON:
        return _extended_json_reader(column)
    if column.spelling in _BYTES_READERS:
        return _BYTES_READERS[column.spelling]
    if column.spelling in LABELLED:
        return scalars.label_reader(column)
    if column.kind is Kind.DECIMAL:
        return decimal_reader(column)
    if column.kind in TEMPORAL_KINDS:
        return temporal_reader(column)
    if column.kind is Kind.ARRAY:
        return _array_reader(reader(column.element or UNTYPED))
    if column.kind is Kind.MAP:
        return _map_reader(reader(column.key or UNTYPED), reader(column.element or UNTYPED))
    if column.kind is Kind.ROW:
        return _row_reader([(name, reader(member)) for name, member in column.fields])
    return _FIXED_READERS[column.kind]


def _extended_json_reader(column: ColumnType) -> Reader:
    if column.kind is Kind.ANY:
        return lambda value: replace_wrappers(value, unwrap)
    read_plain = reader(replace(column, spelling=Spelling.PLAIN))
    return lambda value: read_plain(unwrap(value))


def _array_reader(read_element: Reader) -> Reader:
    def read(value: Json) -> Value:
        if value is None:
            return None
        if type(value) is not list or is_placeholder(value):
            raise misfit(value, "an array")
        return [read_element(element) for element in value]

    return read


def _map_reader(read_key: Reader, read_member: Reader) -> Reader:
    def read(value: Json) -> Value:
        if value is None:
            return None
        if type(value) is dict and not is_placeholder(value):
            return {read_key(key): read_member(member) for key, member in value.items()}
        # Connect writes a map whose keys are not text as pairs.
        if type(value) is not list or not all(_is_pair(pair) for pair in value):
            raise misfit(value, "a map")
        return {read_key(key): read_member(member) for key, member in value}

    return read


def _is_pair(pair: Json) -> bool:
    return type(pair) is list and len(pair) == 2 and type(pair[0]) not in (list, dict)


def _row_reader(members: list[tuple[str, Reader]]) -> Reader:
    def read(value: Json) -> Value:
        if value is None:
            return None
        if type(value) is not dict:
            raise misfit(value, "an object")
        return {name: read_member(value.get(name)) for name, read_member in members}

    return read
