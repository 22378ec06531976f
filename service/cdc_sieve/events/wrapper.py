"""Kafka Connect's `{schema, payload}` wrapper. A schema seen before is compared, not parsed."""

import codecs
import re
from collections.abc import Callable
from typing import Any, Final

import msgspec

from cdc_sieve.events.columns.connect import struct_columns
from cdc_sieve.events.columns.types import MAX_TYPE_DEPTH, ColumnType
from cdc_sieve.events.decoding import NULL, JsonText, encode, is_object, parse, value_of
from cdc_sieve.events.errors import UnreadableRecordError
from cdc_sieve.events.heads import Wrapper
from cdc_sieve.events.limits import SCHEMA_CACHE_BYTES

FieldSchema = dict[str, Any]

_OPENING: Final = b'{"schema":'
_PAYLOAD: Final = b',"payload":'
_NO_SCHEMA: Final = b'{"payload":'
_MAY_BE_WRAPPED: Final = re.compile(rb'\s*\{\s*"(?:schema|payload)"')
# A schema ends with its name, so its length and this much of its end nearly tell it from others.
_TAIL_BYTES: Final = 96
_MEMBERS_OF: Final = {"struct": "fields", "array": "items", "map": "values"}
_QUOTE: Final = 34
_LETTER_P: Final = 112
_LETTER_S: Final = 115
_decode_wrapper: Final = msgspec.json.Decoder(Wrapper).decode


class Schema:
    """All that stands before a payload. `holds_row`: it describes a flat row, not an envelope."""

    __slots__ = ("holds_row", "prefix")

    def __init__(self, prefix: bytes, holds_row: bool) -> None:
        self.prefix = prefix
        self.holds_row = holds_row

    def wrap(self, payload: JsonText) -> bytes:
        return b"".join((self.prefix, payload, b"}"))

    def column_types(self, decimals_as_strings: bool) -> dict[str, ColumnType] | None:
        rows = self._rows(self._parsed())
        return struct_columns(rows[-1], decimals_as_strings) if rows else None

    def fields(self) -> list[FieldSchema]:
        """Each column's field. Empty if it describes no row."""
        rows = self._rows(self._parsed())
        return _fields_of(_checked(rows[-1], 0)) if rows else []

    def edited(self, edit: Callable[[FieldSchema], FieldSchema | None]) -> Schema:
        """The schema with each column's field put through `edit`, where None removes it."""
        schema = self._parsed()
        changed = False
        for row in self._rows(schema):
            fields = [
                edited for edited in map(edit, _checked(row, 0)["fields"]) if edited is not None
            ]
            changed = changed or fields != row["fields"]
            row["fields"] = fields
        return Schema(_OPENING + encode(schema) + _PAYLOAD, self.holds_row) if changed else self

    def _parsed(self) -> Any:
        return value_of(self.wrap(NULL)).get("schema")

    def _rows(self, schema: Any) -> list[FieldSchema]:
        fields = _fields_of(schema)
        if self.holds_row:
            return [schema] if fields else []
        return [row for row in fields if row["field"] in ("before", "after") and _fields_of(row)]


def _fields_of(schema: Any) -> list[FieldSchema]:
    fields = schema.get("fields", []) if isinstance(schema, dict) else []
    if isinstance(fields, list) and all(
        isinstance(field, dict) and isinstance(field.get("field"), str) for field in fields
    ):
        return fields
    raise UnreadableRecordError("the schema's `fields` is not a list of named fields")


def _checked(schema: Any, depth: int) -> FieldSchema:
    """At every depth, below logical types too, so that its members need no check."""
    if not isinstance(schema, dict) or depth > MAX_TYPE_DEPTH + 1:
        raise UnreadableRecordError("a type in the schema is no object, or is nested too deeply")
    needed = _MEMBERS_OF.get(str(schema.get("type")))
    if needed is not None and needed not in schema:
        raise UnreadableRecordError(f"a type in the schema has no `{needed}`")
    for member in _fields_of(schema) + [
        schema[key] for key in ("items", "values") if key in schema
    ]:
        _checked(member, depth + 1)
    return schema


class Unwrapper:
    """Splits values into schema and payload, remembering a bounded amount of schemas."""

    def __init__(self, holds_row: bool) -> None:
        self._holds_row = holds_row
        self._known: dict[tuple[int, bytes], list[Schema]] = {}
        self._known_bytes = 0
        self._latest: Schema | None = None

    def split(self, value: bytes) -> tuple[Schema | None, bytes]:
        if len(value) > 2 and value[1] == _QUOTE:
            first_letter = value[2]
            if first_letter != _LETTER_S and first_letter != _LETTER_P:
                return None, value
        schema = self._latest
        if schema is None or not value.startswith(schema.prefix):
            schema = self._find(value, value.rfind(_PAYLOAD) + len(_PAYLOAD))
        if schema is None or schema.prefix == _NO_SCHEMA or not value.endswith(b"}"):
            return self._parse(value.removeprefix(codecs.BOM_UTF8))
        self._latest = schema
        return schema, value[len(schema.prefix) : -1]

    def _parse(self, value: bytes) -> tuple[Schema | None, bytes]:
        if not _MAY_BE_WRAPPED.match(value):
            return None, value
        try:
            wrapper = parse(_decode_wrapper, value)
        except UnreadableRecordError:
            return None, value  # The format's own reading names the fault, if there is one.
        if is_object(wrapper.schema) or wrapper.schema == NULL:
            prefix = b"".join((_OPENING, wrapper.schema, _PAYLOAD))
        elif wrapper.schema or self._holds_row:
            return None, value  # A row whose columns happen to have these names.
        else:
            prefix = _NO_SCHEMA
        return self._remember(prefix), bytes(wrapper.payload)

    def _find(self, value: bytes, size: int) -> Schema | None:
        """The known schema that is `value[:size]`. Hashing all of it would be slow."""
        for schema in self._known.get(_signature(value, size), ()):
            if value.startswith(schema.prefix):
                return schema
        return None

    def _remember(self, prefix: bytes) -> Schema:
        schema = self._find(prefix, len(prefix))
        if schema is None:
            if self._known_bytes > SCHEMA_CACHE_BYTES:
                self._known, self._known_bytes = {}, 0
            self._known_bytes += len(prefix)
            schema = Schema(prefix, self._holds_row)
            self._known.setdefault(_signature(prefix, len(prefix)), []).append(schema)
        return schema


def _signature(value: bytes, size: int) -> tuple[int, bytes]:
    return size, value[max(size - _TAIL_BYTES, 0) : size]


def nullable(field: FieldSchema) -> FieldSchema:
    """JsonConverter throws at a null in a required field, or fills in its default."""
    return {key: value for key, value in field.items() if key != "default"} | {"optional": True}
