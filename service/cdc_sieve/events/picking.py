"""Decoding the few columns that a predicate reads, and skipping the others."""

import sys
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, Final

import msgspec

from cdc_sieve.events.decoding import (
    ABSENT,
    JsonText,
    members,
    parse,
    refuse_too_many_values,
    value_of,
)
from cdc_sieve.events.limits import MAX_COLUMN_VALUES

_PICKERS_KEPT: Final = 1024


class Picker:
    """What it picks has one of `attributes` for each column: its value, or ABSENT.

    A column has the same attribute in every picker, so one that `covers` another can stand in.
    `row` is the type that msgspec decodes a row to, or None if the names allow no such type.
    """

    def __init__(self, columns: tuple[str, ...]) -> None:
        self.columns = columns
        self.attributes = [sys.intern(f"c{ascii(name).encode().hex()}") for name in columns]
        self.row: Any = None
        self._decode_row: Callable[[JsonText], Any] | None = None
        self._covered_by = self
        if all(map(_can_name_a_field, columns)):
            self.row = msgspec.defstruct(
                "Picked",
                [(attribute, Any, ABSENT) for attribute in self.attributes],
                rename=dict(zip(self.attributes, columns, strict=True)),
                gc=False,
            )
            self._decode_row = msgspec.json.Decoder(self.row, float_hook=Decimal).decode

    def pick(self, row: JsonText) -> object:
        if self._decode_row is not None and len(row) <= MAX_COLUMN_VALUES:
            return parse(self._decode_row, row)
        texts = members(row)
        for name in self.columns:
            refuse_too_many_values(name, texts.get(name, ABSENT))
        values = [value_of(texts[name]) if name in texts else ABSENT for name in self.columns]
        return SimpleNamespace(**dict(zip(self.attributes, values, strict=True)))

    def covers(self, other: Picker) -> bool:
        if other is not self and other._covered_by is not self:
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
