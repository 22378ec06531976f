"""Rewriting a column's JSON as Flink's format options ask. No digit is lost on the way."""

from collections.abc import Callable
from decimal import Decimal
from typing import Final

import msgspec
from msgspec import Raw

from cdc_sieve.events.columns.extended_json import replace_wrappers, unwrap, wrapper_name
from cdc_sieve.events.columns.scalar_writing import Writer, scalar_writer, write_float
from cdc_sieve.events.columns.style import Style
from cdc_sieve.events.columns.types import EXTENDED_JSON, UNTYPED, ColumnType, Kind, Spelling
from cdc_sieve.events.columns.unavailable import UnavailableValueError, misfit
from cdc_sieve.events.columns.values import Json
from cdc_sieve.events.decoding import NULL, encode
from cdc_sieve.events.errors import FieldError

__all__ = ["OnError", "Rewriter", "Style", "rewriter"]

type Rewriter = Callable[[Raw], object]
type OnError = Callable[[FieldError], None]

_decode: Final = msgspec.json.Decoder(float_hook=Decimal).decode
_decode_array: Final = msgspec.json.Decoder(list[Raw] | None).decode
_decode_row: Final = msgspec.json.Decoder(dict[str, Raw] | None).decode
# Connect writes a map whose keys are not text as pairs.
_decode_map: Final = msgspec.json.Decoder(dict[str, Raw] | list[tuple[Raw, Raw]] | None).decode


def rewriter(column: ColumnType, style: Style, on_error: OnError) -> Rewriter | None:
    """Return None if the style leaves this type alone.

    The rewriter's result is ready for `msgspec.json.encode`, and is None for a null. For a bad
    value, at any depth, it calls `on_error`, which may raise, and writes null there. Debezium's
    placeholder for an unavailable value stays as it is.
    """
    if column.kind is Kind.ARRAY:
        return _array_rewriter(column, style, on_error)
    if column.kind is Kind.MAP:
        return _map_rewriter(column, style, on_error)
    if column.kind is Kind.ROW:
        return _row_rewriter(column, style, on_error)
    if column == EXTENDED_JSON:
        return _document_rewriter(style, on_error)
    write = scalar_writer(column, style)
    return None if write is None else _scalar_rewriter(write, on_error)


def _scalar_rewriter(write: Writer, on_error: OnError) -> Rewriter:
    def rewrite(raw: Raw) -> object:
        try:
            value = _decode(raw)
            return None if value is None else write(value)
        except UnavailableValueError:
            return raw
        except FieldError as error:
            on_error(error)
        except ValueError, ArithmeticError, RecursionError:
            on_error(_undecodable())
        return None

    return rewrite


def _undecodable() -> FieldError:
    return FieldError("the value is not UTF-8, or is too large or too deep to decode")


def _container_rewriter(
    decode: Callable[[Raw], Json], expected: str, write: Writer, on_error: OnError
) -> Rewriter:
    """Members stay `Raw`, so those that no option touches keep their bytes."""

    def refuse(value: Json) -> object:
        raise misfit(value, expected)

    report = _scalar_rewriter(refuse, on_error)

    def rewrite(raw: Raw) -> object:
        try:
            members = decode(raw)
        except ValueError, RecursionError:
            return report(raw)
        return None if members is None else write(members)

    return rewrite


def _array_rewriter(column: ColumnType, style: Style, on_error: OnError) -> Rewriter | None:
    rewrite = rewriter(column.element or UNTYPED, style, on_error)
    if rewrite is None:
        return None
    return _container_rewriter(
        _decode_array, "an array", lambda elements: list(map(rewrite, elements)), on_error
    )


def _map_rewriter(column: ColumnType, style: Style, on_error: OnError) -> Rewriter | None:
    """Keys stay as they came: to `JsonConverter` their type also says how the map is laid out."""
    rewrite = rewriter(column.element or UNTYPED, style, on_error)
    if rewrite is None:
        return None

    def write(entries: Json) -> object:
        if type(entries) is dict:
            return {key: rewrite(value) for key, value in entries.items()}
        return [(key, rewrite(value)) for key, value in entries]

    return _container_rewriter(_decode_map, "a map", write, on_error)


def _row_rewriter(column: ColumnType, style: Style, on_error: OnError) -> Rewriter | None:
    candidates = [(name, rewriter(member, style, on_error)) for name, member in column.fields]
    rewriters = [(name, rewrite) for name, rewrite in candidates if rewrite is not None]
    if not rewriters and not style.ignore_null_fields:
        return None

    def write(row: Json) -> object:
        for name, rewrite in rewriters:
            if name in row:
                row[name] = rewrite(row[name])
        if style.ignore_null_fields:
            return {name: item for name, item in row.items() if item is not None and item != NULL}
        return row

    return _container_rewriter(_decode_row, "an object", write, on_error)


def _document_rewriter(style: Style, on_error: OnError) -> Rewriter | None:
    """A MongoDB field, whose wrappers carry their own types. `typed_scalars` unwraps the plain."""
    candidates = {
        "$date": scalar_writer(_extended(Kind.TIMESTAMP_LTZ), style),
        "$numberDecimal": scalar_writer(_extended(Kind.DECIMAL), style),
    }
    if style.typed_scalars:
        candidates |= dict.fromkeys(("$oid", "$uuid", "$numberInt", "$numberLong"), unwrap)
        candidates["$numberDouble"] = lambda wrapper: write_float(unwrap(wrapper))
    writers = {name: write for name, write in candidates.items() if write is not None}
    if not writers:
        return None

    def rewrite(raw: Raw) -> object:
        if b"$" not in bytes(raw):
            return None if raw == NULL else raw
        faults: list[FieldError] = []

        def replacement(wrapper: Json) -> object:
            write = writers.get(wrapper_name(wrapper) or "")
            try:
                return wrapper if write is None else write(wrapper)
            except FieldError as fault:
                faults.append(fault)
                return None

        def write_document(value: Json) -> object:
            document = replace_wrappers(value, replacement)
            return None if document is None else Raw(encode(document))

        result = _scalar_rewriter(write_document, on_error)(raw)
        for fault in faults:
            on_error(fault)
        return result

    return rewrite


def _extended(kind: Kind) -> ColumnType:
    return ColumnType(kind, spelling=Spelling.EXTENDED_JSON)
