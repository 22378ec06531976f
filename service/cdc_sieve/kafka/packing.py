"""Builds the record batches that are produced."""

from struct import Struct
from typing import Final

from fastcrc import crc32

from cdc_sieve.events.record import Record
from cdc_sieve.events.varint import encode_varint
from cdc_sieve.kafka.compression import compress
from cdc_sieve.kafka.unpacking import BATCH_HEADER_BYTES

_MOST_RECORD_OVERHEAD: Final = 31
"""The length, attributes, two deltas and two sizes of a record, each at its longest."""

_NULL: Final = encode_varint(-1)
_UNCHECKED_HEADER: Final = Struct(">qiibI")
_CHECKED_HEADER: Final = Struct(">hiqqqhii")


def most_bytes(record: Record) -> int:
    """No less than the record takes in an uncompressed batch."""
    key, value = record.key, record.value
    size = _MOST_RECORD_OVERHEAD + len(record.headers)
    return size + (0 if key is None else len(key)) + (0 if value is None else len(value))


class Packer:
    """Collects records up to `max_bytes`. A larger one is taken too, but only on its own."""

    __slots__ = ("_first_timestamp_ms", "_last_timestamp_ms", "_pieces", "_room", "count")

    def __init__(self, max_bytes: int) -> None:
        self._room = max_bytes - BATCH_HEADER_BYTES
        self._pieces: list[bytes] = []
        self._first_timestamp_ms = self._last_timestamp_ms = -1
        self.count = 0

    def add(self, records: list[Record], start: int) -> int:
        """Add as many of `records[start:]` as fit, and return how many that is."""
        pieces, count, room = self._pieces, self.count, self._room
        if count == 0:
            self._first_timestamp_ms = records[start].timestamp_ms
        timestamp_ms, lead = -2, b""
        for index in range(start, len(records)):
            record = records[index]
            key, value = record.key, record.value
            if record.timestamp_ms != timestamp_ms:
                timestamp_ms = record.timestamp_ms
                lead = b"\x00" + encode_varint(timestamp_ms - self._first_timestamp_ms)
            offset_delta = encode_varint(count)
            key_size = _NULL if key is None else encode_varint(len(key))
            value_size = _NULL if value is None else encode_varint(len(value))
            key, value = key or b"", value or b""
            size = len(lead) + len(offset_delta) + len(key_size) + len(value_size)
            size += len(key) + len(value) + len(record.headers)
            length = encode_varint(size)
            if count and len(length) + size > room:
                break
            pieces.append(length)
            pieces.append(lead)
            pieces.append(offset_delta)
            pieces.append(key_size)
            pieces.append(key)
            pieces.append(value_size)
            pieces.append(value)
            pieces.append(record.headers)
            self._last_timestamp_ms = max(self._last_timestamp_ms, timestamp_ms)
            room -= len(length) + size
            count += 1
        added = count - self.count
        self.count, self._room = count, room
        return added

    def finish(self, codec: int) -> "Batch":
        body = compress(codec, b"".join(self._pieces))
        return Batch(body, codec, self.count, self._first_timestamp_ms, self._last_timestamp_ms)


class Batch:
    """The header stays apart from the body, which then goes to the socket with no copy."""

    __slots__ = ("_codec", "_first_timestamp_ms", "_last_timestamp_ms", "body", "count", "size")

    def __init__(
        self, body: bytes, codec: int, count: int, first_timestamp_ms: int, last_timestamp_ms: int
    ) -> None:
        self.body = body
        self.count = count
        self.size = BATCH_HEADER_BYTES + len(body)
        self._codec = codec
        self._first_timestamp_ms = first_timestamp_ms
        self._last_timestamp_ms = last_timestamp_ms

    def header(self, producer_id: int, producer_epoch: int, sequence: int) -> bytes:
        checked = _CHECKED_HEADER.pack(
            self._codec,
            self.count - 1,
            self._first_timestamp_ms,
            self._last_timestamp_ms,
            producer_id,
            producer_epoch,
            sequence,
            self.count,
        )
        checksum = crc32.iscsi(self.body, crc32.iscsi(checked))
        return _UNCHECKED_HEADER.pack(0, self.size - 12, -1, 2, checksum) + checked


def size_alone(record: Record, codec: int) -> int:
    """The size that a topic's `max.message.bytes` must allow for this record."""
    packer = Packer(0)
    packer.add([record], 0)
    return packer.finish(codec).size
