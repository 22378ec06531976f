"""Builds the record batches that are produced."""

from struct import Struct
from typing import Final

from fastcrc import crc32
from librt.strings import BytesWriter
from mypy_extensions import i64

from cdc_sieve.events.record import Record
from cdc_sieve.events.varint import varint_size, write_varint
from cdc_sieve.kafka.compression import compress
from cdc_sieve.kafka.longs import Longs
from cdc_sieve.kafka.unpacking import BATCH_HEADER_BYTES, Unpacker

BATCH_BYTES: Final = 1_000_000
"""Within the limit that a topic has by default."""

_MOST_RECORD_OVERHEAD: Final = 21
"""The length, attributes and two deltas of a record, each at its longest."""

_UNCHECKED_HEADER: Final = Struct(">qiibI")
_CHECKED_HEADER: Final = Struct(">hiqqqhii")


class _Scratch:
    """One buffer serves every batch, as growing a new one would copy each record again."""

    def __init__(self) -> None:
        self._writer = BytesWriter()

    def start(self) -> BytesWriter:
        self._writer.truncate(0)
        return self._writer

    def finish(self) -> bytes:
        written = self._writer.getvalue()
        if len(written) > BATCH_BYTES:
            self._writer = BytesWriter()  # The old one would keep its memory.
        return written


_SCRATCH: Final = _Scratch()


def most_bytes(record: Record) -> int:
    """No less than the record takes in an uncompressed batch."""
    return _MOST_RECORD_OVERHEAD + record.size


class Packer:
    """Encodes records up to `max_bytes`. A larger one is taken too, but only on its own.

    `offsets` holds the input offset of each, and `codec` the last that any was meant to have.
    """

    __slots__ = (
        "_first_timestamp_ms", "_last_timestamp_ms", "_max_bytes", "_runs", "codec", "count",
        "offsets", "size",
    )  # fmt: skip

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._runs: list[bytes] = []
        self._first_timestamp_ms = self._last_timestamp_ms = -1
        self.offsets = Longs()
        self.count = self.codec = 0
        self.size = BATCH_HEADER_BYTES

    def add(self, records: list[Record], start: int, codec: int = 0) -> int:
        """Add as many of `records[start:]` as fit, and return how many that is."""
        writer, offsets = _SCRATCH.start(), self.offsets
        count: i64 = self.count
        room: i64 = self._max_bytes - self.size
        if count == 0:
            self._first_timestamp_ms = records[start].timestamp_ms
        for index in range(start, len(records)):
            record = records[index]
            timestamp_ms: i64 = record.timestamp_ms
            timestamp_delta = timestamp_ms - self._first_timestamp_ms
            size = 1 + varint_size(timestamp_delta) + varint_size(count) + record.size
            if count and varint_size(size) + size > room:
                break
            write_varint(writer, size)
            writer.append(0)  # Kafka defines no attribute of a record.
            write_varint(writer, timestamp_delta)
            write_varint(writer, count)
            writer.write(record.encoded)
            offsets.append(record.offset)
            self._last_timestamp_ms = max(self._last_timestamp_ms, record.timestamp_ms)
            room -= varint_size(size) + size
            count += 1
        self._runs.append(_SCRATCH.finish())
        added = count - self.count
        self.count, self.size = count, self._max_bytes - room
        if added and codec:
            self.codec = codec
        return added

    def finish(self, codec: int) -> Batch:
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
