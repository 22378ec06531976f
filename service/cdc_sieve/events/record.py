"""One Kafka record, with its headers left encoded until a rule asks for them."""

from collections.abc import Sequence
from typing import Final

from cdc_sieve.events.varint import decode_varint, encode_varint

Header = tuple[bytes, bytes | None]

NO_HEADERS: Final = b"\x00"


class Record:
    """`headers` is Kafka's wire form, count included; `offset` is always the input's."""

    __slots__ = ("headers", "key", "offset", "timestamp_ms", "value")

    def __init__(
        self,
        key: bytes | None,
        value: bytes | None,
        headers: bytes = NO_HEADERS,
        timestamp_ms: int = -1,
        offset: int = 0,
    ) -> None:
        self.key = key
        self.value = value
        self.headers = headers
        self.timestamp_ms = timestamp_ms
        self.offset = offset

    def with_value(self, value: bytes | None) -> "Record":
        return Record(self.key, value, self.headers, self.timestamp_ms, self.offset)

    def with_headers(self, headers: Sequence[Header]) -> "Record":
        return Record(self.key, self.value, encode_headers(headers), self.timestamp_ms, self.offset)


def encode_headers(headers: Sequence[Header]) -> bytes:
    parts = [encode_varint(len(headers))]
    for name, value in headers:
        size = -1 if value is None else len(value)
        parts += (encode_varint(len(name)), name, encode_varint(size), value or b"")
    return b"".join(parts)


def decode_headers(encoded: bytes) -> list[Header]:
    count, position = decode_varint(encoded, 0)
    headers: list[Header] = []
    for _ in range(count):
        size, start = decode_varint(encoded, position)
        name = encoded[start : start + size]
        size, start = decode_varint(encoded, start + size)
        position = start + max(size, 0)
        headers.append((name, None if size < 0 else encoded[start:position]))
    return headers


def header_value(encoded: bytes, name: bytes) -> bytes | None:
    """The last header of this name. Most records lack it, which shows without decoding."""
    if name not in encoded:
        return None
    return dict(decode_headers(encoded)).get(name)
