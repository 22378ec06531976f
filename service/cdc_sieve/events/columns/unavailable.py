"""The placeholder that Debezium writes for a large value that an update did not change."""

from base64 import b64encode
from hashlib import md5
from typing import Final
from uuid import UUID

from cdc_sieve.events.columns.values import Json
from cdc_sieve.events.errors import FieldError

_TEXT: Final = "__debezium_unavailable_value"
_BYTES: Final = _TEXT.encode()
_BASE64: Final = b64encode(_BYTES).decode()
_UUID: Final = str(UUID(bytes=md5(_BYTES, usedforsecurity=False).digest(), version=3))

# Text, bytes under each `binary.handling.mode`, and hstore as JSON text.
PLACEHOLDER_TEXTS: Final = frozenset({_TEXT, _BASE64, _BYTES.hex(), f'{{"{_TEXT}":"{_TEXT}"}}'})
_SHORTEST_TEXT: Final = min(map(len, PLACEHOLDER_TEXTS))
_PLACEHOLDER_ARRAYS: Final = [[_TEXT], [_BASE64], [_BYTES.hex()], [_UUID], list(_BYTES)]
_PLACEHOLDER_MAP: Final = {_TEXT: _TEXT}


class UnavailableValueError(FieldError):
    """The event does not hold this column's value."""

    def __init__(self) -> None:
        super().__init__(
            f"the event holds {_TEXT} in place of the value; "
            "on PostgreSQL, REPLICA IDENTITY FULL makes Debezium send it"
        )


def is_placeholder(value: Json) -> bool:
    if isinstance(value, str):
        # Most text is too short, which shows without hashing it.
        return len(value) >= _SHORTEST_TEXT and value in PLACEHOLDER_TEXTS
    if isinstance(value, list):
        return value in _PLACEHOLDER_ARRAYS
    return isinstance(value, dict) and value == _PLACEHOLDER_MAP


def misfit(value: Json, expected: str) -> FieldError:
    """The error for a value that its type cannot read. It names the JSON kind, not the value."""
    if is_placeholder(value):
        return UnavailableValueError()
    found = _JSON_KINDS.get(type(value).__name__, "another kind of value")
    return FieldError(f"expected {expected}, found {found}")


_JSON_KINDS: Final = {
    "NoneType": "null",
    "bool": "a boolean",
    "int": "an integer",
    "Decimal": "a number with a fraction or exponent",
    "str": "other text",
    "list": "an array",
    "dict": "an object",
}
