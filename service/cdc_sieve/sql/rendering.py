"""Values as text, the way Flink's CAST to STRING writes them."""

import math
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any, Final

from cdc_sieve.events.columns.decimals import plain_text
from cdc_sieve.events.columns.scalars import nearest_float32
from cdc_sieve.events.columns.temporal import date_text, time_text, timestamp_text
from cdc_sieve.events.columns.types import ColumnType, Kind
from cdc_sieve.events.columns.values import INFINITY
from cdc_sieve.sql.limits import hold, hold_text
from cdc_sieve.sql.types import TYPE_OF_CLASS, element_of


def joined(separator: str, parts: Iterable[str]) -> str:
    kept = []
    for part in parts:
        hold_text(len(part) + len(separator), part, separator)
        kept.append(part)
    return separator.join(kept)


def shortest_decimal(number: float, kind: Kind = Kind.DOUBLE) -> Decimal:
    """The fewest digits that read back as this FLOAT or DOUBLE."""
    if kind is Kind.FLOAT:
        for digits in range(9):
            text = f"{number:.{digits}e}"
            if nearest_float32(float(text)) == number:
                return Decimal(text)
    return Decimal(repr(number))


def _java_float(number: float, kind: Kind) -> str:
    exact = shortest_decimal(number, kind)
    if not math.isfinite(number):
        return str(exact)
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(float(exact))
    mantissa, exponent = f"{exact.normalize():E}".split("E")
    return f"{mantissa if '.' in mantissa else mantissa + '.0'}E{int(exponent)}"


def _decimal(number: Decimal) -> str:
    hold(abs(number.adjusted()))
    return plain_text(number or number.copy_abs())


def _at_precision(text: str, precision: int | None) -> str:
    whole, _, fraction = text.partition(".")
    return f"{whole}.{fraction.ljust(precision, '0')}" if precision else text


def _timestamp(nanos: int, type_: ColumnType) -> str:
    return _at_precision(timestamp_text(nanos), type_.precision if abs(nanos) < INFINITY else 0)


def _map(entries: dict[Any, Any], type_: ColumnType) -> str:
    key, element = type_.key or element_of(type_), element_of(type_)
    pairs = (f"{as_text(name, key)}={as_text(value, element)}" for name, value in entries.items())
    return f"{{{joined(', ', pairs)}}}"


def _array(values: list[Any], type_: ColumnType) -> str:
    return f"[{joined(', ', (as_text(value, element_of(type_)) for value in values))}]"


def _row(values: dict[str, Any], type_: ColumnType) -> str:
    return f"({', '.join(as_text(values[name], member) for name, member in type_.fields)})"


_RENDERERS: Final[dict[Kind, Callable[[Any, ColumnType], str]]] = {
    Kind.BOOLEAN: lambda value, _: "TRUE" if value else "FALSE",
    Kind.FLOAT: lambda value, _: _java_float(value, Kind.FLOAT),
    Kind.DOUBLE: lambda value, _: _java_float(value, Kind.DOUBLE),
    Kind.DECIMAL: lambda value, _: _decimal(value),
    Kind.BYTES: lambda value, _: value.decode(errors="replace"),
    Kind.DATE: lambda value, _: date_text(value),
    Kind.TIME: lambda value, type_: _at_precision(time_text(value), type_.precision),
    Kind.TIMESTAMP: _timestamp,
    Kind.TIMESTAMP_LTZ: _timestamp,
    Kind.ARRAY: _array,
    Kind.MAP: _map,
    Kind.ROW: _row,
}


def as_text(value: object, type_: ColumnType) -> str:
    if value is None:
        return "NULL"
    if type_.kind is Kind.ANY:
        type_ = TYPE_OF_CLASS[type(value)]
    render = _RENDERERS.get(type_.kind)
    return render(value, type_) if render else str(value)
