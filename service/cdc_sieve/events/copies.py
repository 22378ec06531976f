"""Copies of a row's values that a transform put in further fields, or in headers."""

import re
from functools import lru_cache
from typing import Final, NamedTuple

from msgspec import Raw

from cdc_sieve.events.decoding import NULL, Members, has_inner_object, members, raw, text_of
from cdc_sieve.events.errors import UnreadableRecordError
from cdc_sieve.events.flat import has_unknown_added_field, is_added_field, is_metadata
from cdc_sieve.events.keys import header_text, struct_fields
from cdc_sieve.events.record import NO_HEADERS, Record, decode_headers

_ENVELOPE_PARTS: Final = ("__source", "__transaction")
_COLUMN_OF_IMAGE: Final = re.compile(r"(?:__)?(before|after)[_.](.+)")
_NAMES_OF_IMAGES: Final = ("before", "after", "updatedfields", "updatedescription")
_QUOTED_NAME: Final = re.compile(r'("(?:[\w.]|\\u00[0-7][0-9a-f])++")\s*:')
_NUMBER: Final = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
# A shorter text in another program's header equals some column by chance.
_SHORTEST_TELLING_TEXT: Final = 4


class Extra(NamedTuple):
    """A field or header that may be a copy. `text` is a string's characters, or JSON."""

    name: str
    text: str
    is_header: bool = False


def column_in_name(name: str) -> str | None:
    """The column, casefolded, after which a transform would give a copy this name."""
    of_image = _COLUMN_OF_IMAGE.fullmatch(name.casefold())
    if of_image is not None:
        return str(of_image[2])
    is_own_name = is_added_field(name) and not is_metadata(name)
    return name[2:].casefold() if is_own_name else None


def image_in_name(name: str) -> str | None:
    """`before` or `after`, if the name is that of a column of that row."""
    of_image = _COLUMN_OF_IMAGE.fullmatch(name.casefold())
    return None if of_image is None else str(of_image[1])


def extra_fields(row: Members, payload: bytes) -> list[Extra]:
    """Of a flat row: added fields that are not known metadata, and objects that repeat the row."""
    has_objects = has_inner_object(payload)
    if not has_objects and not has_unknown_added_field(payload):
        return []
    found = []
    for name, value in row.items():
        is_added = is_added_field(name)
        if (is_added or has_objects) and value != NULL:
            is_object = has_objects and bytes(value).startswith((b"{", b'"{'))
            if is_object or (is_added and not is_metadata(name)):
                extra = Extra(name, text_of(value))
                if (is_added and name not in _ENVELOPE_PARTS) or _repeats_row(extra, row):
                    found.append(extra)
    return found


def _repeats_row(extra: Extra, row: Members) -> bool:
    """With `add.fields.prefix` set to something else, only its content tells a copy."""
    fields = fields_in(extra.text)
    if not fields or is_added_field(extra.name):
        return False
    columns = [name for name in row if not is_added_field(name)]
    names = [name.partition(".")[0] for name in fields]
    return names_a_copy(extra.name, names, columns) or all(
        row.get(name) == value for name, value in fields.items()
    )


def names_a_copy(name: str, fields: list[str], columns: list[str]) -> bool:
    """Whether a struct with these fields, among these columns, looks like a copy of the row."""
    if is_added_field(name):
        return name not in _ENVELOPE_PARTS
    has_most = len(fields) > max(2, len(columns) // 2)
    return set(fields) <= set(columns) and (has_most or name.lower().endswith(_NAMES_OF_IMAGES))


@lru_cache(64)
def extra_headers(encoded: bytes) -> list[Extra]:
    """All but Debezium's own, and known metadata. A connector's records mostly have the same."""
    if encoded == NO_HEADERS:
        return []
    extras = [
        Extra(name.decode(errors="replace"), "" if value is None else header_text(value), True)
        for name, value in decode_headers(encoded)
        if not name.startswith(b"__debezium.")
    ]
    return [
        extra
        for extra in extras
        if extra.name not in _ENVELOPE_PARTS
        and (not is_metadata(extra.name) or fields_in(extra.text))
    ]


def without_headers(record: Record, names: list[str]) -> Record:
    if not names:
        return record
    headers = decode_headers(record.headers)
    return record.with_headers(
        [header for header in headers if header[0].decode(errors="replace") not in names]
    )


def fields_in(text: str) -> Members:
    """Of an object or StringConverter's `Struct{…}`; of an update's description, what it set."""
    if text.startswith("Struct{"):
        quoted = {text_of(name.encode()): NULL for name in _QUOTED_NAME.findall(text)}
        return quoted | {name: _as_json(value) for name, value in struct_fields(text)}
    if not text.startswith("{"):
        return {}
    try:
        fields = members(text.encode())
        updated = fields.get("updatedFields")
        return fields if updated is None else fields_in(text_of(updated))
    except UnreadableRecordError:
        return {}


def _as_json(text: str) -> Raw:
    return Raw(text.encode()) if _NUMBER.fullmatch(text) else raw(text)


def columns_copied(extra: Extra, row: Members | None) -> set[str]:
    """The casefolded columns whose values it may hold, going by its name, fields and value."""
    found = {name.partition(".")[0].casefold() for name in fields_in(extra.text)}
    named = column_in_name(extra.name)
    if named is not None or not is_added_field(extra.name):
        found.add(named or extra.name.casefold())
    return found | columns_with_value(extra, row)


def columns_with_value(extra: Extra, row: Members | None) -> set[str]:
    if row is None or not extra.text:
        return set()
    if not is_added_field(extra.name) and len(extra.text) < _SHORTEST_TELLING_TEXT:
        return set()
    return {
        name.casefold()
        for name, value in row.items()
        if name != extra.name and not is_added_field(name) and text_of(value) == extra.text
    }
