"""The two exchanges that every record travels in: Fetch and Produce.

aiokafka's codec makes several calls a field and copies the batches. It is the tests' oracle.
"""

from struct import Struct
from typing import Final

from librt.strings import (
    BytesWriter,
    read_i16_be,
    read_i32_be,
    read_i64_be,
    write_i16_be,
    write_i32_be,
)
from mypy_extensions import i64

READ_COMMITTED: Final = 1
NO_EPOCH: Final = -1

Wanted = dict[str, list[tuple[int, int, int, int]]]
"""By topic: (partition, its leader's epoch, offset, most bytes)."""

# The first version of Fetch that has each.
_SESSIONS: Final = 7
_LEADER_EPOCHS: Final = 9
_RACKS: Final = 11

_FETCH_HEAD: Final = Struct(">iiiib")
_FETCH_RANGE: Final = Struct(">qqi")
_PRODUCE_HEAD: Final = Struct(">hhii")
_PRODUCE_PARTITION: Final = Struct(">ii")
_NONE: Final = -1
_ALL_REPLICAS: Final = -1


class Fetched:
    """One partition's part of a response. Its batches are `data[start:end]`.

    `aborted` lists the aborted transactions as (producer id, first offset).
    """

    def __init__(self, topic: str, cursor: _Cursor, version: int) -> None:
        self.topic = topic
        self.partition = cursor.int32()
        self.error_code = cursor.int16()
        cursor.skip(8)  # The high watermark.
        self.stable_offset = cursor.int64()
        cursor.skip(8)  # The log's start.
        self.aborted = [(cursor.int64(), cursor.int64()) for _ in range(cursor.int32())]
        if version >= _RACKS:
            cursor.skip(4)  # The replica to read from, of which we ask none.
        size = max(cursor.int32(), 0)
        self.data = cursor.data
        self.start = cursor.skip(size)
        self.end = self.start + size


class FetchAnswer:
    """A broker that throttles a fetch leaves out every partition."""

    def __init__(self, data: bytes, start: int, version: int) -> None:
        cursor = _Cursor(data, start)
        self.throttle_time_ms = cursor.int32()
        self.error_code = cursor.int16() if version >= _SESSIONS else 0
        self.session_id = cursor.int32() if version >= _SESSIONS else 0
        self.partitions: list[Fetched] = []
        for _ in range(cursor.int32()):
            topic = cursor.text()
            self.partitions += [Fetched(topic, cursor, version) for _ in range(cursor.int32())]


class ProduceAnswer:
    """`batches` holds (topic, partition, error code) for each batch."""

    def __init__(self, data: bytes, start: int) -> None:
        cursor = _Cursor(data, start)
        self.batches: list[tuple[str, int, int]] = []
        for _ in range(cursor.int32()):
            topic = cursor.text()
            for _ in range(cursor.int32()):
                self.batches.append((topic, cursor.int32(), cursor.int16()))
                cursor.skip(24)  # The batch's offset and time, and the log's start.
        self.throttle_time_ms = cursor.int32()


def fetch_body(
    version: int,
    wanted: Wanted,
    max_bytes: int,
    max_wait_ms: int,
    session: tuple[int, int],
    forgotten: dict[str, list[int]],
) -> list[bytes]:
    """`session` is (id, epoch). What the version has no field for is left out."""
    writer = BytesWriter()
    writer.write(_FETCH_HEAD.pack(_NONE, max_wait_ms, 1, max_bytes, READ_COMMITTED))
    if version >= _SESSIONS:
        write_i32_be(writer, session[0])
        write_i32_be(writer, session[1])
    write_i32_be(writer, len(wanted))
    for topic, partitions in wanted.items():
        writer.write(_topic_head(topic, len(partitions)))
        for partition, leader_epoch, offset, size in partitions:
            write_i32_be(writer, partition)
            if version >= _LEADER_EPOCHS:
                write_i32_be(writer, leader_epoch)
            writer.write(_FETCH_RANGE.pack(offset, _NONE, size))
    if version >= _SESSIONS:
        write_i32_be(writer, len(forgotten))
        for topic, numbers in forgotten.items():
            writer.write(_topic_head(topic, len(numbers)))
            for number in numbers:
                write_i32_be(writer, number)
    if version >= _RACKS:
        write_i16_be(writer, 0)  # No rack.
    return [writer.getvalue()]


def produce_body(batches: dict[str, list[tuple[int, list[bytes]]]], timeout_ms: int) -> list[bytes]:
    """Each batch is (partition, its pieces), and these go to the socket unjoined."""
    body = [_PRODUCE_HEAD.pack(_NONE, _ALL_REPLICAS, timeout_ms, len(batches))]
    for topic, partitions in batches.items():
        body.append(_topic_head(topic, len(partitions)))
        for partition, pieces in partitions:
            body.append(_PRODUCE_PARTITION.pack(partition, sum([len(each) for each in pieces])))
            body += pieces
    return body


def _topic_head(topic: str, partitions: int) -> bytes:
    writer, name = BytesWriter(), topic.encode()
    write_i16_be(writer, len(name))
    writer.write(name)
    write_i32_be(writer, partitions)
    return writer.getvalue()


class _Cursor:
    """Raises IndexError where the response is cut short."""

    def __init__(self, data: bytes, position: i64) -> None:
        self.data = data
        self._position = position

    def skip(self, size: int) -> int:
        """Returns where the skipped bytes start."""
        start = self._position
        if not 0 <= size <= len(self.data) - start:
            raise IndexError("the response is cut short")
        self._position += size
        return start

    def int16(self) -> int:
        return read_i16_be(self.data, self.skip(2))

    def int32(self) -> int:
        return read_i32_be(self.data, self.skip(4))

    def int64(self) -> int:
        return read_i64_be(self.data, self.skip(8))

    def text(self) -> str:
        start = self.skip(self.int16())
        return self.data[start : self._position].decode()
