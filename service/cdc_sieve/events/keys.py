"""What a record's key and headers say about its row."""

import re
from typing import Final, NamedTuple

import msgspec
from msgspec import Raw

from cdc_sieve.events.decoding import NULL, Members, is_object, members, parse, text_of, value_of
from cdc_sieve.events.errors import UnreadableRecordError
from cdc_sieve.events.limits import MAX_COLUMN_VALUES
from cdc_sieve.events.record import Record, header_value
from cdc_sieve.events.wrapper import Unwrapper

ROUTER_FIELDS: Final = ("__dbz__physicalTableIdentifier", "__dbz__sourceIdentifier")

# What StringConverter makes of a struct: `Struct{id=1,region=eu}`.
_STRUCT_NAME: Final = re.compile(r"[{,]([^{},=]+)=")
_decode_array: Final = msgspec.json.Decoder(list[Raw]).decode


class KeyPart(NamedTuple):
    """One value of a key. `name` is None if the key does not say which column it is from."""

    name: str | None
    text: str


class KeyReader:
    def __init__(self) -> None:
        self._unwrapper = Unwrapper(holds_row=True)

    def fields(self, key: bytes | None) -> Members:
        """Empty for a key that is no JSON object: keys may come from any converter."""
        if key is None:
            return {}
        try:
            found = members(self._unwrapper.split(key)[1])
            # TiCDC leaves the schema out and keeps the wrapper.
            is_wrapped = len(found) == 1 and is_object(found.get("payload"))
            return members(found["payload"]) if is_wrapped else found
        except UnreadableRecordError:
            return {}

    def parts(self, key: bytes) -> list[KeyPart]:
        """Its values but for the topic router's, whatever its converter."""
        payload = self._unwrapper.split(key)[1]
        try:
            fields = self.fields(key)
            if fields and fields.keys() != {"payload"}:
                named = [name for name in fields if name not in ROUTER_FIELDS]
                return [KeyPart(name, text_of(fields[name])) for name in named]
            bare = bytes(fields["payload"]) if fields else payload
            if bare.startswith(b"[") and len(bare) < MAX_COLUMN_VALUES:
                return [KeyPart(None, text_of(part)) for part in parse(_decode_array, bare)]
            text = text_of(bare)
        except UnreadableRecordError:
            text = payload.decode(errors="replace")
        if not text.startswith("Struct{"):
            return [KeyPart(None, text)]
        return [KeyPart(name, of) for name, of in struct_fields(text) if name not in ROUTER_FIELDS]

    def original_topic(self, key: bytes | None) -> str | None:
        """Where the record was bound before Debezium's router merged its topic with others."""
        if key is None or b"__dbz__" not in key:
            return None
        fields = self.fields(key)
        for name in ROUTER_FIELDS:
            if name in fields:
                try:
                    topic = value_of(fields[name])
                except UnreadableRecordError:
                    return None
                return topic if isinstance(topic, str) and topic else None
        return None


def struct_fields(text: str) -> list[tuple[str, str]]:
    _, *pieces = _STRUCT_NAME.split(text.removesuffix("}"))
    return list(zip(pieces[::2], pieces[1::2], strict=True))


def columns_of(part: KeyPart, row: Members) -> list[str]:
    """The column that the part names, or else each that has its value."""
    if part.name in row:
        return [part.name]
    return [name for name, value in row.items() if value != NULL and text_of(value) == part.text]


def is_part_of_key_change(record: Record) -> bool:
    headers = record.headers
    return (
        header_value(headers, b"__debezium.oldkey") is not None
        or header_value(headers, b"__debezium.newkey") is not None
    )


def header_text(value: bytes) -> str:
    """A header as SimpleHeaderConverter writes it, or as JsonConverter does, schema or not."""
    try:
        fields = members(value) if value.startswith(b'{"') else {}
        is_wrapped = fields.keys() == {"schema", "payload"}
        return text_of(bytes(fields["payload"]) if is_wrapped else value)
    except UnreadableRecordError:
        return value.decode(errors="replace")


def connector_in_headers(record: Record) -> str | None:
    name = header_value(record.headers, b"__debezium.context.connectorName")
    return None if name is None else header_text(name)
