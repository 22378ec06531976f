"""MongoDB's Extended JSON, in the strict, relaxed and canonical dialects."""

from collections.abc import Callable
from typing import Final

from cdc_sieve.events.columns.decimals import as_number
from cdc_sieve.events.columns.scalars import integer_reader, read_base64, read_string
from cdc_sieve.events.columns.temporal import parse_timestamp
from cdc_sieve.events.columns.types import Kind
from cdc_sieve.events.columns.unavailable import misfit
from cdc_sieve.events.columns.values import NS_PER_MS, Json, Timestamp, Value
from cdc_sieve.events.errors import FieldError

_read_long: Final = integer_reader(Kind.BIGINT)


def _date(content: Json) -> Timestamp:
    if type(content) is str:
        return Timestamp(parse_timestamp(content, zoned=True))
    millis = _read_long(content.get("$numberLong") if type(content) is dict else content)
    if millis is None:
        raise misfit(content, "a $date")
    return Timestamp(millis * NS_PER_MS)


def _binary(content: Json) -> bytes | None:
    return read_base64(content.get("base64", content) if type(content) is dict else content)


_WRAPPERS: Final[dict[str, Callable[[Json], Value]]] = {
    "$oid": read_string,
    "$uuid": read_string,
    "$symbol": read_string,
    "$numberInt": _read_long,
    "$numberLong": _read_long,
    # The other dialects write a double as a JSON fraction, which is a Decimal here too.
    "$numberDouble": lambda content: as_number(content, "a $numberDouble"),
    "$numberDecimal": lambda content: as_number(content, "a $numberDecimal"),
    "$date": _date,
    "$binary": _binary,
    "$undefined": lambda _: None,
}


def wrapper_name(value: Json) -> str | None:
    """`$date` for `{"$date": ...}`, and so on; None for a document or any other value."""
    if type(value) is not dict:
        return None
    if len(value) == 2 and "$binary" in value and "$type" in value:
        return "$binary"
    name: str | None = next(iter(value)) if len(value) == 1 else None
    return name if name in _WRAPPERS else None


def unwrap(value: Json) -> Value:
    """What a wrapper stands for. Any other value comes back as it is."""
    name = wrapper_name(value)
    return value if name is None else _WRAPPERS[name](value[name])


def replace_wrappers(value: Json, replacement: Callable[[Json], Value]) -> Value:
    """The value with `replacement(wrapper)` in place of each wrapper, at every depth."""

    def walk(node: Json) -> Value:
        if type(node) is list:
            return [walk(element) for element in node]
        if type(node) is not dict:
            return node
        if wrapper_name(node) is not None:
            return replacement(node)
        return {key: walk(member) for key, member in node.items()}

    try:
        return walk(value)
    except RecursionError:
        raise FieldError("the document is nested too deeply") from None
