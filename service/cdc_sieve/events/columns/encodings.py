"""How a stream spells the types that `columns` declares."""

from dataclasses import dataclass, replace
from typing import Final

from cdc_sieve.events.columns.types import ColumnType, Kind, Spelling
from cdc_sieve.events.columns.values import NS_PER_MS, NS_PER_US
from cdc_sieve.events.producers import Producer, TimeUnits

# By `binary.handling.mode`. None is `bytes`, which a schema never calls a string.
BINARY_MODES: Final = {
    "bytes": None,
    "base64": Spelling.PLAIN,
    "base64-url-safe": Spelling.URL_SAFE,
    "hex": Spelling.HEX,
}


@dataclass(frozen=True)
class Encodings:
    """The connector's settings as the rules state them. None leaves one to the producer."""

    decimals_as_strings: bool = False
    time_units: TimeUnits | None = None
    binary: Spelling | None = None


def in_stream(declared: ColumnType, producer: Producer, encodings: Encodings) -> ColumnType:
    def spelt(column: ColumnType) -> ColumnType:
        if column.kind is Kind.ROW:
            return replace(column, fields=tuple((name, spelt(of)) for name, of in column.fields))
        if column.element is not None:
            key = column.key and spelt(column.key)
            return replace(column, key=key, element=spelt(column.element))
        unit_ns = _unit_ns(column, encodings.time_units or producer.time_units)
        return replace(column, spelling=_spelling(column, producer, encodings), unit_ns=unit_ns)

    return spelt(declared)


def _spelling(column: ColumnType, producer: Producer, encodings: Encodings) -> Spelling:
    if producer.writes_documents:
        return Spelling.EXTENDED_JSON
    if column.kind is Kind.BYTES:
        return Spelling.LATIN_1 if producer.bytes_as_latin_1 else encodings.binary or Spelling.PLAIN
    as_digits = producer.decimals_as_digits or encodings.decimals_as_strings
    return Spelling.BASE64 if column.kind is Kind.DECIMAL and not as_digits else Spelling.PLAIN


def _unit_ns(column: ColumnType, units: TimeUnits) -> int | None:
    if column.kind not in (Kind.TIME, Kind.TIMESTAMP, Kind.TIMESTAMP_LTZ):
        return None
    fixed = units.time if column.kind is Kind.TIME else units.timestamp
    if fixed is not None or column.precision is None:
        return fixed
    return NS_PER_MS if column.precision <= 3 else NS_PER_US if column.precision <= 6 else 1
