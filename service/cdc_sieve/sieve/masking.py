"""What a hidden value, and its place in a schema, become at any depth."""

import re
from dataclasses import replace
from typing import Final

import msgspec
from msgspec import Raw

from cdc_sieve.events.cells import is_cell
from cdc_sieve.events.columns.types import MAX_TYPE_DEPTH, UNTYPED, ColumnType
from cdc_sieve.events.decoding import (
    NULL,
    Members,
    is_object,
    members,
    parse,
    raw,
    refuse_too_many_values,
    text_of,
)
from cdc_sieve.events.errors import RecordError, RulesMismatchError, UnreadableRecordError
from cdc_sieve.events.wrapper import FieldSchema, nullable
from cdc_sieve.rules.hidden_columns import HiddenColumns
from cdc_sieve.sieve.table import Table

_STARS: Final = raw("********")
# An array's index in a path, or as `array.encoding=document` names it.
_INDEX: Final = re.compile(r"_?[0-9]+")
_decode_array: Final = msgspec.json.Decoder(list[Raw]).decode


class Masker:
    def __init__(self, table: Table) -> None:
        self._keyed_hash = table.context.keyed_hash
        self._placeholders = table.rules.placeholders
        self._has_cells = table.has_cells

    def mask(self, value: Raw, how: str, as_text: bool = False) -> Raw:
        """`as_text`: a schema is written that calls the masked value a string."""
        if self._has_cells and is_object(value) and is_cell(cell := members(value)):
            return raw(cell | {"value": self._mask_value(cell["value"], how, as_text)})
        return self._mask_value(value, how, as_text)

    def _mask_value(self, value: Raw, how: str, as_text: bool) -> Raw:
        if how == "null" or value == NULL:
            return NULL
        placeholder = self._placeholders.text_in(value)
        if placeholder is not None:
            # It tells a sink to keep what it has, and is no secret.
            return raw(placeholder) if as_text else value
        if how == "stars":
            return _STARS
        digest, json = self._keyed_hash.copy(), bytes(value)
        digest.update(text_of(json).encode() if json.startswith(b'"') else json)
        return raw(digest.hexdigest())

    def hide_within(self, column: str, value: Raw, hidden: HiddenColumns) -> Raw:
        """In a struct, an array, a document, or the JSON text of one."""
        return self._within(column, value, hidden, 0)

    def at_path(self, path: str, value: Raw, hidden: HiddenColumns, depth: int = 0) -> Raw | None:
        """What may be shown of a member, whose name may be a dotted path. None removes it."""
        if _INDEX.fullmatch(path) and depth and not hidden.how_named(path):
            return self._within(path, value, hidden, depth + 1)
        name, dot, rest = path.partition(".")
        how = hidden.how_named(path) or hidden.how(name)
        if how == "remove" and dot and hidden.how(path) is None and not hidden.how_named(name):
            how = None  # An include list names the whole path.
        if how is not None:
            return None if how == "remove" else self.mask(value, how)
        below = hidden.within(name)
        if below is None:
            return value
        steps = [step for step in rest.split(".") if step and not _INDEX.fullmatch(step)]
        if steps:
            return self.at_path(".".join(steps), value, below, depth + 1)
        return self._within(name, value, below, depth + 1)

    def _within(self, column: str, value: Raw, hidden: HiddenColumns, depth: int) -> Raw:
        if depth > MAX_TYPE_DEPTH:
            raise RecordError(f"a column with hidden fields nests over {MAX_TYPE_DEPTH} deep")
        if self._placeholders.text_in(value) is not None:
            return value
        json = bytes(value)
        if json.startswith(b'"'):
            return self._within_text(column, value, hidden, depth)
        if not depth:
            refuse_too_many_values(column, json)
        if json.startswith(b"["):
            elements: list[Raw] = parse(_decode_array, json)
            shown = [self._within(column, one, hidden, depth + 1) for one in elements]
            return value if shown == elements else raw(shown)
        if not json.startswith(b"{"):
            return value if hidden.included is None else NULL
        fields = members(json)
        kept = self._members(column, fields, hidden, depth)
        return value if kept == fields else raw(kept)

    def _members(self, column: str, fields: Members, hidden: HiddenColumns, depth: int) -> Members:
        in_cell = self._has_cells and is_cell(fields)
        wrapped = "value" if in_cell else "updatedFields"
        if wrapped in fields and (in_cell or "removedFields" in fields):
            return fields | {wrapped: self._within(column, fields[wrapped], hidden, depth + 1)}
        return {
            name: shown
            for name, value in fields.items()
            if (shown := self.at_path(name, value, hidden, depth + 1)) is not None
        }

    def _within_text(self, column: str, value: Raw, hidden: HiddenColumns, depth: int) -> Raw:
        json = text_of(value).strip().encode()
        if not json.startswith((b"{", b"[")):
            return value if hidden.included is None else NULL
        refuse_too_many_values(column, json)
        try:
            shown = bytes(self._within(column, Raw(json), hidden, depth + 1))
        except UnreadableRecordError:
            raise RecordError("a column with hidden fields holds text that is not JSON") from None
        return value if shown == json else raw(shown.decode())

    def mask_field(self, field: FieldSchema, how: str) -> FieldSchema:
        inner = field.get("fields")
        if self._has_cells and inner and is_cell([one["field"] for one in inner]):
            cell = [_masked(one, how) if one["field"] == "value" else one for one in inner]
            return _without_default(field) | {"fields": cell}
        return _masked(field, how)

    def field_within(self, field: FieldSchema, hidden: HiddenColumns) -> FieldSchema:
        edited = _without_default(field)
        base = field.get("type")
        if base == "array":
            return edited | {"items": self.field_within(field["items"], hidden)}
        if base == "map":
            return edited | {"values": _map_values(field["values"], hidden)}
        if base != "struct":
            return edited if hidden.included is None else nullable(edited)
        in_cell = self._has_cells and is_cell([one["field"] for one in field["fields"]])
        fields = []
        for one in field["fields"]:
            name = one["field"]
            if in_cell or _INDEX.fullmatch(name):
                fields.append(self.field_within(one, hidden))
            elif (
                shown := self.member_field(one, hidden.how(name), hidden.within(name))
            ) is not None:
                fields.append(shown)
        return edited | {"fields": fields}

    def member_field(
        self, field: FieldSchema, how: str | None, within: HiddenColumns | None
    ) -> FieldSchema | None:
        if how is not None:
            return None if how == "remove" else self.mask_field(field, how)
        return field if within is None else self.field_within(field, within)


def _masked(field: FieldSchema, how: str) -> FieldSchema:
    if how == "null":
        return _without_inner_defaults(nullable(field))
    return {"type": "string", "optional": True, "field": field["field"]}


def _without_default(field: FieldSchema) -> FieldSchema:
    return {key: value for key, value in field.items() if key != "default"}


def _without_inner_defaults(field: FieldSchema) -> FieldSchema:
    edited = _without_default(field)
    for key in ("items", "values"):
        if key in field:
            edited[key] = _without_inner_defaults(field[key])
    if "fields" in field:
        edited["fields"] = [_without_inner_defaults(one) for one in field["fields"]]
    return edited


def _map_values(values: FieldSchema, hidden: HiddenColumns) -> FieldSchema:
    """One schema serves all of a map's values, hidden or not."""
    changes_type = any(how != "null" for how in hidden.masks.values())
    reaches_inside = any("." in name for name in (*hidden.named, *(hidden.included or ())))
    if values.get("type") != "string" and (changes_type or reaches_inside):
        raise RulesMismatchError(
            "a path leads into a map whose schema would not fit its values once they are hidden",
            "hide the whole column, or set `schema-include: false`",
        )
    return nullable(values)


def visible_type(column: ColumnType, hidden: HiddenColumns | None) -> ColumnType:
    """The type less its hidden fields, whose values are no longer of their types."""
    if hidden is None:
        return column
    if column.element is not None and column.key is None:
        return replace(column, element=visible_type(column.element, hidden))
    if column.element is not None:
        return replace(column, element=UNTYPED) if hidden.masks else column
    in_cell = is_cell(dict(column.fields))
    fields = [
        (name, visible_type(member, hidden if in_cell else hidden.within(name)))
        for name, member in column.fields
        if hidden.how_named(name) is None
    ]
    return replace(column, fields=tuple(fields))
