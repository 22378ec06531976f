"""Decoding the few columns that a predicate reads, and skipping the others."""

import sys
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, Final

import msgspec

from cdc_sieve.events.decoding import ABSENT, JsonText, members, parse, value_of
from cdc_sieve.events.heads import Envelope

_PICKERS_KEPT: Final = 1024


class Picker:
    """What it picks has one of `attributes` for each column: its value, or ABSENT.

    A column has the same attribute in every picker, so one that `covers` another can stand in.
    `decode_envelope` gives an envelope whose rows are picked, or is None if it cannot be had.
    """

    def __init__(self, columns: tuple[str, ...]) -> None:
        self.columns = columns
        self.attributes = [sys.intern(f"c{ascii(name).encode().hex()}") for name in columns]
        self.decode_envelope: Callable[[JsonText], Any] | None = None
        self._decode_row: Callable[[JsonText], Any] | None = None
        self._covered_by = self
        if all(map(_can_name_a_field, columns)):
            row: Any = msgspec.defstruct(
                "Picked",
                [(attribute, Any, ABSENT) for attribute in self.attributes],
                rename=dict(zip(self.attributes, columns, strict=True)),
                gc=False,
            )
            images = [(image, row | None, ABSENT) for image in ("before", "after")]
            self._decode_row = _decoder(row)
            self.decode_envelope = _decoder(msgspec.defstruct("Rows", images, bases=(Envelope,)))

    def pick(self, row: JsonText) -> object:
        if self._decode_row is not None:
            return parse(self._decode_row, row)
        texts = members(row)
        values = [value_of(texts[name]) if name in texts else ABSENT for name in self.columns]
        return SimpleNamespace(**dict(zip(self.attributes, values, strict=True)))

    def covers(self, other: "Picker") -> bool:
        if other._covered_by is not self:
            if not set(other.columns) <= set(self.columns):
                return False
            other._covered_by = self
        return True


@lru_cache(_PICKERS_KEPT)
def picker_of(columns: tuple[str, ...]) -> Picker:
    """Tables that share a predicate share its picker."""
    return Picker(columns)


def _can_name_a_field(column: str) -> bool:
    """msgspec takes no name that JSON would have to escape."""
    return column.isprintable() and '"' not in column and "\\" not in column


def _decoder(struct: Any) -> Callable[[JsonText], Any]:
    return msgspec.json.Decoder(struct, float_hook=Decimal).decode


NO_COLUMNS: Final = Picker(())
"""For events that are likely to be rebuilt, whose envelope is best split from the start."""
