"""Turns the record batches of a fetch into records, as a `read_committed` consumer sees them."""

from typing import Final

from fastcrc import crc32
from mypy_extensions import i64

from cdc_sieve.events.record import Record
from cdc_sieve.events.varint import decode_varint
from cdc_sieve.kafka.compression import DamagedBatchError, decompress

BATCH_HEADER_BYTES: Final = 61

SLICE_BYTES: Final = 256 * 1024
SLICE_RECORDS: Final = 256
"""How much is unpacked at a time: little enough to be sifted and packed while it is in cache."""

_LENGTH_END: Final = 12
_CHECKED_FROM: Final = 21
_CODEC: Final = 0x07
_LOG_APPEND_TIME: Final = 0x08
_TRANSACTIONAL: Final = 0x10
_CONTROL: Final = 0x20

_crc32c: Final = crc32.iscsi


def _unsigned(data: bytes, at: i64) -> i64:
    number: i64 = data[at]
    return ((number << 8 | data[at + 1]) << 8 | data[at + 2]) << 8 | data[at + 3]


def _signed(data: bytes, at: i64) -> i64:
    return (_unsigned(data, at) ^ 0x80000000) - 0x80000000


def _long(data: bytes, at: i64) -> i64:
    return _signed(data, at) << 32 | _unsigned(data, at + 4)


def _batch_end(data: bytes, start: i64, end: i64) -> i64:
    """Where the batch at `start` ends, or -1 if the fetch cut it off."""
    if start + _LENGTH_END > end:
        return -1
    batch_end = start + _LENGTH_END + _unsigned(data, start + 8)
    return batch_end if batch_end <= end else -1


def _offset_after(data: bytes, start: i64) -> i64:
    return _long(data, start) + _unsigned(data, start + 23) + 1


class Unpacker:
    """Reads `data[start:end]`, fetched from `offset`, one slice at a time.

    `aborted` lists the aborted transactions as (producer id, first offset). All offsets before
    `next_offset` have been dealt with. Reading ends early at a batch that sets `damage`.
    `leader_epoch` is that of the last batch opened, and `codec` that of the last compressed batch
    in the latest slice, or 0: librdkafka leaves small batches uncompressed among the others.
    """

    __slots__ = (
        "_aborted", "_aborting", "_base_offset", "_base_timestamp_ms", "_batch", "_batch_codec",
        "_body", "_body_end", "_cursor", "_data", "_end", "_next_batch", "_rest",
        "_shares_timestamp", "_view", "codec", "damage", "leader_epoch", "next_offset",
        "slice_bytes",
    )  # fmt: skip

    def __init__(
        self, data: bytes, start: int, end: int, offset: int, aborted: list[tuple[int, int]]
    ) -> None:
        self._data = data
        self._view = memoryview(data)
        self._batch = self._next_batch = start
        self._end = end
        self._aborted = sorted([(first, producer) for producer, first in aborted], reverse=True)
        self._aborting: set[int] = set()
        self._body = b""
        self._cursor = self._body_end = self._base_offset = self._base_timestamp_ms = 0
        self._shares_timestamp = False
        self.next_offset = offset
        self.slice_bytes = self.codec = self._batch_codec = 0
        self.leader_epoch = -1
        self.damage: str | None = None
        self._rest: tuple[list[Record], int, str | None] | None = None

    def final_position(self) -> tuple[int, int]:
        """The offset and leader epoch that reading will end at, so the next fetch need not wait."""
        start: i64 = self._next_batch
        last: i64 = -1
        while (end := _batch_end(self._data, start, self._end)) >= start + BATCH_HEADER_BYTES:
            last, start = start, end
        if last < 0:
            return self.next_offset, self.leader_epoch
        offset = max(self.next_offset, _offset_after(self._data, last))
        return offset, _signed(self._data, last + _LENGTH_END)

    def has_more(self) -> bool:
        return self.damage is None and (
            self._cursor < self._body_end
            or self._rest is not None
            or _batch_end(self._data, self._next_batch, self._end) >= 0
        )

    def take(self) -> list[Record]:
        """The next slice. It may be empty, and still move `next_offset`."""
        records: list[Record] = []
        if self._rest is not None:
            records, self.next_offset, self.damage = self._rest
            self._rest, self.slice_bytes = None, 0
            return records
        self.slice_bytes = self.codec = 0
        while self.slice_bytes < SLICE_BYTES and len(records) < SLICE_RECORDS and self.has_more():
            whole = len(records)
            try:
                if self._cursor == self._body_end:
                    self._open_batch()
                self._read_records(records)
                if self._batch_codec and len(records) > whole:
                    self.codec = self._batch_codec
            except DamagedBatchError as error:
                self.damage = str(error)
            except IndexError:
                self.damage = "holds a record that is cut short"
                del records[whole:]
        return records

    def put_back(self, records: list[Record]) -> None:
        """The end of the latest slice becomes the next one. Its bytes are not counted again."""
        self._rest = records, self.next_offset, self.damage
        self.next_offset, self.damage = records[0].offset, None

    def _open_batch(self) -> None:
        data = self._data
        start = self._batch = self._next_batch
        end = self._next_batch = _batch_end(data, start, self._end)
        if end < start + BATCH_HEADER_BYTES or data[start + 16] != 2:
            raise DamagedBatchError("is not in record format 2, which Kafka has written since 0.11")
        if _crc32c(self._view[start + _CHECKED_FROM : end]) != _unsigned(data, start + 17):
            raise DamagedBatchError("fails its CRC-32C check")
        attributes = data[start + 22]
        self._batch_codec = attributes & _CODEC
        self.leader_epoch = _signed(data, start + _LENGTH_END)
        self._base_offset = _long(data, start)
        self._shares_timestamp = attributes & _LOG_APPEND_TIME != 0
        self._base_timestamp_ms = _long(data, start + (35 if self._shares_timestamp else 27))
        first = start + BATCH_HEADER_BYTES
        if first == end or (attributes & _TRANSACTIONAL and self._is_withheld(start, attributes)):
            self._cursor = self._body_end = 0
        elif self._batch_codec:
            self._body = b""  # Frees the last one first: either may be large.
            self._body = decompress(self._batch_codec, self._view[first:end])
            self._cursor, self._body_end = 0, len(self._body)
        else:
            self._body, self._cursor, self._body_end = data, first, end

    def _is_withheld(self, start: int, attributes: int) -> bool:
        """Whether this batch of a transaction is its end marker, or was aborted."""
        producer = _long(self._data, start + 43)
        while self._aborted and self._aborted[-1][0] < _offset_after(self._data, start):
            self._aborting.add(self._aborted.pop()[1])
        if attributes & _CONTROL:
            self._aborting.discard(producer)
            return True
        return producer in self._aborting

    def _read_records(self, records: list[Record]) -> None:
        body = self._body
        cursor: i64 = self._cursor
        body_end: i64 = self._body_end
        base_offset: i64 = self._base_offset
        base_timestamp_ms: i64 = self._base_timestamp_ms
        next_offset: i64 = self.next_offset
        stop = min(body_end, cursor + SLICE_BYTES - self.slice_bytes)
        while cursor < stop and len(records) < SLICE_RECORDS:
            size, at = decode_varint(body, cursor)
            if not 0 < size <= body_end - at:
                raise IndexError
            cursor = at + size
            timestamp_delta, at = decode_varint(body, at + 1)
            offset_delta, at = decode_varint(body, at)
            offset = base_offset + offset_delta
            # The first batch of a fetch may begin before the offset that was asked for.
            if offset >= next_offset:
                timestamp_ms = base_timestamp_ms + (
                    0 if self._shares_timestamp else timestamp_delta
                )
                records.append(Record(body, at, cursor, timestamp_ms, offset))
                next_offset = offset + 1
        self.slice_bytes += cursor - self._cursor
        self._cursor = cursor
        if cursor == body_end:
            # Compaction may have removed the batch's last records.
            next_offset = max(next_offset, _offset_after(self._data, self._batch))
            self._body = b""
        self.next_offset = next_offset
