"""One Kafka record, left as Kafka encodes it. A part is cut out only when a rule asks for it."""

from collections.abc import Sequence
from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64, mypyc_attr

from cdc_sieve.events.errors import DamagedRecordError
from cdc_sieve.events.varint import decode_varint, write_varint

Header = tuple[bytes, bytes | None]

NO_HEADERS: Final = b"\x00"


@mypyc_attr(acyclic=True)
class Record:
    """The key, value and headers in `data[start:end]`. Raises IndexError if they overrun it.

    `offset` is always the input's.
    """

    __slots__ = (
        "_data", "_end", "_key_at", "_key_end", "_start", "_value_at", "_value_end", "has_key",
        "has_value", "offset", "timestamp_ms",
    )  # fmt: skip

    def __init__(self, data: bytes, start: i64, end: i64, timestamp_ms: int, offset: int) -> None:
        key_size, key_at = decode_varint(data, start)
        key_end = key_at + max(key_size, 0)
        value_size, value_at = decode_varint(data, key_end)
        if key_size >= end - key_at or max(value_size, 0) >= end - value_at:
            raise IndexError("the record is cut short")
        self._data = data
        self._start = start
        self._key_at = key_at
        self._key_end = key_end
        self._value_at = value_at
        self._value_end = value_at + max(value_size, 0)
        self._end = end
        self.has_key = key_size >= 0
        self.has_value = value_size >= 0
        self.timestamp_ms = timestamp_ms
        self.offset = offset

    @property
    def key(self) -> bytes | None:
        return self._data[self._key_at : self._key_end] if self.has_key else None

    @property
    def value(self) -> bytes | None:
        return self._data[self._value_at : self._value_end] if self.has_value else None

    @property
    def headers(self) -> bytes:
        """In Kafka's wire form, count included."""
        return self._data[self._value_end : self._end]

    @property
    def encoded(self) -> bytes:
        return self._data[self._start : self._end]

    @property
    def size(self) -> i64:
        return self._end - self._start

    def with_value(self, value: bytes | None) -> Record:
        return record_of(self.key, value, self.headers, self.timestamp_ms, self.offset)

    def with_headers(self, headers: Sequence[Header]) -> Record:
        return record_of(
            self.key, self.value, encode_headers(headers), self.timestamp_ms, self.offset
        )


def record_of(
    key: bytes | None,
    value: bytes | None,
    headers: bytes = NO_HEADERS,
    timestamp_ms: int = -1,
    offset: int = 0,
) -> Record:
    writer = BytesWriter()
    _write_sized(writer, key)
    _write_sized(writer, value)
    writer.write(headers)
    return Record(writer.getvalue(), 0, len(writer), timestamp_ms, offset)


def _write_sized(writer: BytesWriter, part: bytes | None) -> None:
    write_varint(writer, -1 if part is None else len(part))
    if part is not None:
        writer.write(part)


def encode_headers(headers: Sequence[Header]) -> bytes:
    writer = BytesWriter()
    write_varint(writer, len(headers))
    for name, value in headers:
        _write_sized(writer, name)
        _write_sized(writer, value)
    return writer.getvalue()


def decode_headers(encoded: bytes) -> list[Header]:
    headers: list[Header] = []
    try:
        count, position = decode_varint(encoded, 0)
        for _ in range(count):
            size, start = decode_varint(encoded, position)
            name = encoded[start : start + max(size, 0)]
            size, start = decode_varint(encoded, start + max(size, 0))
            position = start + max(size, 0)
            headers.append((name, None if size < 0 else encoded[start:position]))
    except IndexError:
        raise DamagedRecordError("the record's headers run past its end") from None
    return headers


def header_value(encoded: bytes, name: bytes) -> bytes | None:
    """The last header of this name. Most records lack it, which shows without decoding."""
    if name not in encoded:
        return None
    return dict(decode_headers(encoded)).get(name)
