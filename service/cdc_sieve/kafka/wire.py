"""The two exchanges that every record travels in: Fetch, version 11, and Produce, version 7.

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

_FETCH_HEAD: Final = Struct(">iiiibii")
_FETCH_PARTITION: Final = Struct(">iiqqi")
_PRODUCE_HEAD: Final = Struct(">hhii")
_PRODUCE_PARTITION: Final = Struct(">ii")
_NONE: Final = -1
_ALL_REPLICAS: Final = -1


class Fetched:
    """One partition's part of a response. Its batches are `data[start:end]`.

    `aborted` lists the aborted transactions as (producer id, first offset).
    """

    def __init__(self, topic: str, cursor: _Cursor) -> None:
        self.topic = topic
        self.partition = cursor.int32()
        self.error_code = cursor.int16()
        cursor.skip(8)  # The high watermark.
        self.stable_offset = cursor.int64()
        cursor.skip(8)  # The log's start.
        self.aborted = [(cursor.int64(), cursor.int64()) for _ in range(cursor.int32())]
        cursor.skip(4)  # The replica to read from, of which we ask none.
        size = max(cursor.int32(), 0)
        self.data = cursor.data
        self.start = cursor.skip(size)
        self.end = self.start + size


class FetchAnswer:
    def __init__(self, data: bytes, start: int) -> None:
        cursor = _Cursor(data, start)
        cursor.skip(4)  # The throttle time.
        self.error_code = cursor.int16()
        self.session_id = cursor.int32()
        self.partitions: list[Fetched] = []
        for _ in range(cursor.int32()):
            topic = cursor.text()
            self.partitions += [Fetched(topic, cursor) for _ in range(cursor.int32())]


def fetch_body(
    wanted: dict[str, list[tuple[int, int, int]]],
    max_bytes: int,
    max_wait_ms: int = 0,
    session: tuple[int, int] = (0, -1),
    forgotten: dict[str, list[int]] | None = None,
) -> list[bytes]:
    """`wanted` holds (partition, offset, most bytes); `session` is (id, epoch), by default none."""
    writer, forgotten = BytesWriter(), forgotten or {}
    writer.write(_FETCH_HEAD.pack(_NONE, max_wait_ms, 1, max_bytes, READ_COMMITTED, *session))
    write_i32_be(writer, len(wanted))
    for topic, partitions in wanted.items():
        writer.write(_topic_head(topic, len(partitions)))
        for partition, offset, size in partitions:
            writer.write(_FETCH_PARTITION.pack(partition, _NONE, offset, _NONE, size))
    write_i32_be(writer, len(forgotten))
    for topic, numbers in forgotten.items():
        writer.write(_topic_head(topic, len(numbers)))
        for number in numbers:
            write_i32_be(writer, number)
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


def produce_answer(data: bytes, start: int) -> list[tuple[str, int, int]]:
    """(topic, partition, error code) for each batch."""
    cursor = _Cursor(data, start)
    answers = []
    for _ in range(cursor.int32()):
        topic = cursor.text()
        for _ in range(cursor.int32()):
            answers.append((topic, cursor.int32(), cursor.int16()))
            cursor.skip(24)  # The batch's offset and time, and the log's start.
    return answers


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
