"""Builds the record batches that are produced."""

from struct import Struct
from typing import Final

from fastcrc import crc32

from cdc_sieve.events.record import Record
from cdc_sieve.events.varint import encode_varint
from cdc_sieve.kafka.compression import compress
from cdc_sieve.kafka.unpacking import BATCH_HEADER_BYTES, Unpacker

BATCH_BYTES: Final = 1_000_000
"""Within the limit that a topic has by default."""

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
    """Encodes records up to `max_bytes`. A larger one is taken too, but only on its own.

    `offsets` holds the input offset of each.
    """

    __slots__ = (
        "_first_timestamp_ms", "_last_timestamp_ms", "_max_bytes", "_runs", "count", "offsets",
        "size",
    )  # fmt: skip

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._runs: list[bytes] = []
        self._first_timestamp_ms = self._last_timestamp_ms = -1
        self.offsets: list[int] = []
        self.count = 0
        self.size = BATCH_HEADER_BYTES

    def add(self, records: list[Record], start: int) -> int:
        """Add as many of `records[start:]` as fit, and return how many that is."""
        pieces: list[bytes] = []
        count, room = self.count, self._max_bytes - self.size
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
            self.offsets.append(record.offset)
            self._last_timestamp_ms = max(self._last_timestamp_ms, timestamp_ms)
            room -= len(length) + size
            count += 1
        self._runs.append(b"".join(pieces))
        added = count - self.count
        self.count, self.size = count, self._max_bytes - room
        return added

    def finish(self, codec: int) -> "Batch":
        body = [compress(codec, b"".join(self._runs))] if codec else self._runs
        return Batch(body, codec, self.count, self._first_timestamp_ms, self._last_timestamp_ms)

    def unpack(self) -> list[Record]:
        """Its records again, for a batch that has to be split or merged."""
        data = b"".join([self.finish(0).header(0, 0, 0), *self._runs])
        unpacker = Unpacker(data, 0, len(data), 0, [])
        records: list[Record] = []
        while unpacker.has_more():
            records += unpacker.take()
        return records


class Batch:
    """The body stays in pieces, which go to the socket with no copy."""

    __slots__ = ("_codec", "_first_timestamp_ms", "_last_timestamp_ms", "body", "count", "size")

    def __init__(
        self,
        body: list[bytes],
        codec: int,
        count: int,
        first_timestamp_ms: int,
        last_timestamp_ms: int,
    ) -> None:
        self.body = body
        self.count = count
        self.size = BATCH_HEADER_BYTES + sum([len(piece) for piece in body])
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
        checksum = crc32.iscsi(checked)
        for piece in self.body:
            checksum = crc32.iscsi(piece, checksum)
        return _UNCHECKED_HEADER.pack(0, self.size - 12, -1, 2, checksum) + checked


def size_alone(record: Record, codec: int) -> int:
    """The size that a topic's `max.message.bytes` must allow for this record."""
    packer = Packer(0)
    packer.add([record], 0)
    return packer.finish(codec).size
