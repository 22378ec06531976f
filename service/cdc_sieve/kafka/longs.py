"""A number for each record. A list would make an object of each, and hold it until delivery."""

from librt.strings import BytesWriter, read_i64_le, write_i64_le
from mypy_extensions import i64


class Longs:
    """Meant to be filled first, and then read."""

    __slots__ = ("_readable", "_writer", "count")

    def __init__(self) -> None:
        self._writer = BytesWriter()
        self._readable = b""
        self.count: i64 = 0

    def append(self, number: i64) -> None:
        write_i64_le(self._writer, number)
        self.count += 1

    def at(self, index: i64) -> i64:
        if len(self._readable) < len(self._writer):
            self._readable = self._writer.getvalue()
        return read_i64_le(self._readable, 8 * index)

    def first(self, count: int) -> list[int]:
        return [self.at(index) for index in range(count)]
