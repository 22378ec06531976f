"""The placeholder that a connector writes for a value that the database did not log."""

from base64 import b64encode, urlsafe_b64encode
from collections.abc import Sequence
from functools import lru_cache
from hashlib import md5
from typing import Final
from uuid import UUID

from msgspec import Raw

from cdc_sieve.events.columns.values import Json
from cdc_sieve.events.decoding import encode, value_of
from cdc_sieve.events.errors import FieldError

UNAVAILABLE: Final = "__debezium_unavailable_value"
_WELL_KNOWN: Final = (UNAVAILABLE.encode(), b"__cflt_unavailable_value")


class Placeholders:
    """Each value of `unavailable.value.placeholder`, as each type of column spells it."""

    def __init__(self, settings: Sequence[bytes]) -> None:
        self._texts: dict[str, str] = {}
        self._collections: list[tuple[Json, str]] = []
        for data in settings:
            text = data.decode(errors="replace")
            # Text, and bytes under each `binary.handling.mode`.
            scalars = [text, b64encode(data).decode(), urlsafe_b64encode(data).decode(), data.hex()]
            uuid = str(UUID(bytes=md5(data, usedforsecurity=False).digest(), version=3))
            hstore = {text: text}
            integers = [byte - 256 if byte > 127 else byte for byte in data]
            self._texts |= dict.fromkeys([*scalars, encode(hstore).decode()], text)
            forms: list[Json] = [*[[one] for one in [*scalars, uuid]], integers, hstore]
            self._collections += [(form, text) for form in forms]
        self._shortest = min([len(text) for text in self._texts])
        self._longest = 8 * max([len(text) for text in self._texts])

    def text_of(self, value: Json) -> str | None:
        """The placeholder as a text column has it, if `value` is one in any form."""
        if isinstance(value, str):
            # Most text is too short, which shows without hashing it.
            return self._texts.get(value) if len(value) >= self._shortest else None
        if isinstance(value, list | dict):
            for form, text in self._collections:
                if value == form:
                    return text
        return None

    def text_in(self, json: Raw) -> str | None:
        """As `text_of`, for a value that is not decoded yet."""
        return self.text_of(value_of(json)) if self._shortest < len(json) < self._longest else None


WELL_KNOWN_PLACEHOLDERS: Final = Placeholders(_WELL_KNOWN)


@lru_cache(64)
def placeholders_with(setting: bytes) -> Placeholders:
    """The well-known ones stay, since a topic can hold events from before it was set."""
    return Placeholders([*_WELL_KNOWN, setting])


class UnavailableValueError(FieldError):
    """The event does not hold this column's value."""

    def __init__(self) -> None:
        super().__init__("the producer did not send the value")


def is_placeholder(value: Json) -> bool:
    return WELL_KNOWN_PLACEHOLDERS.text_of(value) is not None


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
