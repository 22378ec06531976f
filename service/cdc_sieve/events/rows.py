"""A row as one route sees it. It is split once at most, and keeps its text until it is edited."""

from typing import Any

from msgspec import Raw
from mypy_extensions import mypyc_attr

from cdc_sieve.events.decoding import members, raw, values_in
from cdc_sieve.events.picking import Picker


@mypyc_attr(acyclic=True)
class Row:
    """`is_original`: it is still what the message holds. Made from `fields`, it is not."""

    __slots__ = ("_fields", "_text", "is_original")

    def __init__(self, text: Raw | None, fields: dict[str, Any] | None = None) -> None:
        self._text = text
        self._fields = fields
        self.is_original = fields is None

    def text(self) -> Raw:
        return raw(self._fields) if self._text is None else self._text

    def fields(self) -> dict[str, Any]:
        """Each column's JSON text. An editor may put in any value, and then calls `edited`."""
        if self._fields is None:
            self._fields = members(self.text())
        return self._fields

    def values(self) -> dict[str, Any]:
        """Each column, decoded."""
        return values_in(self.text())

    def edited(self) -> None:
        self._text = None
        self.is_original = False

    def encodable(self) -> object:
        return self.text() if self.is_original else self._fields

    def pick(self, picker: Picker) -> object:
        return picker.pick(self.text())
