"""Bounds the memory of what is worked out for each table, however many tables there are."""

from collections.abc import Callable
from typing import Final

MAX_BYTES: Final = 40 << 20

# Estimates, from profiles of the heap.
BYTES_PER_ROUTE: Final = 4000
BYTES_PER_COLUMN: Final = 120
BYTES_PER_SCHEMA_BYTE: Final = 3


class Share:
    """One table's part. `forget` frees it, for the table to work out again when it returns."""

    __slots__ = ("forget", "size")

    def __init__(self) -> None:
        self.size = 0
        self.forget: Callable[[], None] | None = None


class Budget:
    def __init__(self) -> None:
        self._shares: list[Share] = []
        self._size = 0

    def charge(self, share: Share, size: int) -> None:
        if not share.size:
            self._shares.append(share)
        share.size += size
        self._size += size

    def make_room(self) -> None:
        """The newest go first: where tables take turns, the oldest are the next to be needed."""
        if self._size > MAX_BYTES:
            while self._size > MAX_BYTES * 7 // 8:
                share = self._shares.pop()
                self._size -= share.size
                share.size = 0
                if share.forget is not None:
                    share.forget()
