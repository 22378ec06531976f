"""How far one input partition has been fetched, sifted and confirmed."""

import asyncio
from array import array
from collections.abc import Callable
from typing import Final, NamedTuple

from cdc_sieve.kafka.fencing import Fence
from cdc_sieve.sieve.carry import Carry
from cdc_sieve.sieve.decisions import Halt

NO_OFFSET: Final = -1
DELIVERY_BYTES: Final = 3_000_000
"""How much input is fetched and delivered at a time. A round trip's cost is spread over it."""

_LEAST_FETCH_BYTES: Final = 16 * 1024
_MOST_BACKLOG: Final = 3
"""One delivery on its way out, one ready to follow it and one being fetched."""


class Place(NamedTuple):
    """An offset, and what is known of the records before it."""

    offset: int
    leader_epoch: int = -1
    carry: Carry | None = None
    knows_previous: bool = False
    """Whether the carry has met the last of them, which may be a tombstone's delete."""


class Lane:
    """`confirmed <= cursor <= position`, each the next offset for its step.

    Whatever goes wrong, the remedy is to `rewind`, which drops what was fetched beyond that
    point, and to `resume` later. So a partition in trouble holds no memory and no other back.
    """

    def __init__(
        self, topic: str, partition: int, topic_id: str, on_change: Callable[[Lane], None]
    ) -> None:
        self.topic = topic
        self.partition = partition
        self.topic_id = topic_id
        self.confirmed = self.end = NO_OFFSET
        self.position = 0
        self.cursor = self.last_confirmed = Place(0)
        self.epoch = 0
        """Rises with each rewind, which makes all that was fetched before it stale."""
        self.leader_epoch = -1
        """That of the last batch that was fetched, by which a cut in the log is found."""
        self.backlog = 0
        self.fetch_bytes = _LEAST_FETCH_BYTES

        self.is_unread = True
        self.claimed: set[str] = set()
        """The outputs that may be written to, as the committed note tells the next owner of it."""
        self.fences: tuple[Fence, ...] = ()
        """For the former owners whose writes may still be on their way."""
        self.reloads = 0
        self.written: dict[str, array[int]] = {}
        """By output, the input offset of each write made past `confirmed`, so none is repeated."""
        self.refused: dict[tuple[int, str], str] = {}
        self.stop_at: Halt | None = None
        """A record that an output would not take, at which the next pass must halt."""
        self.checked_limits = False
        self.looks_hashed = True
        self.halted_in = -1
        """The epoch of its last halt."""

        self._on_change = on_change
        self._paused = True
        self._resting = self._closed = False
        self._replay_end = NO_OFFSET

    @property
    def key(self) -> tuple[str, int]:
        return self.topic, self.partition

    @property
    def fetchable(self) -> bool:
        return self.backlog < _MOST_BACKLOG and not (self._paused or self._resting or self._closed)

    @property
    def is_halted(self) -> bool:
        return self._paused and self.halted_in == self.epoch

    def start_at(self, offset: int, carry: Carry | None = None, leader_epoch: int = -1) -> None:
        """Go on from an offset whose predecessor has not been seen. NO_OFFSET is the earliest."""
        self.confirmed, self.last_confirmed = offset, Place(max(offset, 0), leader_epoch, carry)
        self.written, self.refused, self.stop_at = {}, {}, None
        self.resume(self.rewind(self.last_confirmed))

    def rewind(self, place: Place) -> int:
        """Pauses there, and returns the epoch to resume with."""
        self.cursor, self.position, self.leader_epoch = place, place.offset, place.leader_epoch
        self.epoch += 1
        self._paused = True
        self._on_change(self)
        return self.epoch

    def pause(self) -> int:
        return self.rewind(self.cursor)

    def resume(self, epoch: int, after_seconds: float = 0) -> None:
        """Has no effect if the lane was rewound since `epoch`."""
        if after_seconds:
            asyncio.get_running_loop().call_later(after_seconds, self.resume, epoch)
        elif epoch == self.epoch:
            self._paused = False
            self._on_change(self)

    def retry(self, epoch: int) -> None:
        """Resume, and give the outputs another chance at what they refused."""
        if epoch == self.epoch:
            self.refused, self.stop_at, self.checked_limits = {}, None, False
            self.resume(epoch)

    def reloaded(self) -> None:
        """New rules may write where the old did not, and a key's later changes must follow that."""
        self.reloads += 1
        self.written = {}
        if self.is_halted:
            self.retry(self.epoch)

    def rest(self, seconds: float) -> None:
        """Stop fetching for a moment, but keep what has been fetched."""
        self._set_resting(True)
        asyncio.get_running_loop().call_later(seconds, self._set_resting, False)

    def close(self) -> None:
        self._closed = True
        self.pause()

    def add_backlog(self, change: int) -> None:
        was_fetchable = self.fetchable
        self.backlog += change
        if self.fetchable != was_fetchable:
            self._on_change(self)

    def fetch_less(self) -> None:
        self.fetch_bytes = _LEAST_FETCH_BYTES

    def fetch_more(self) -> None:
        if self.fetch_bytes < DELIVERY_BYTES:
            self.fetch_bytes = DELIVERY_BYTES
            self._on_change(self)

    def confirm(self, place: Place, size_bytes: int) -> None:
        self.last_confirmed = place
        self.confirmed = offset = place.offset
        if self.fences:
            self._retire_fences()
        self.fetch_bytes = min(DELIVERY_BYTES, max(self.fetch_bytes, 4 * size_bytes))
        if self.written or self.refused:
            self.refused = {at: cause for at, cause in self.refused.items() if at[0] >= offset}
            self.written = {
                topic: later
                for topic, offsets in self.written.items()
                if (later := array("q", (each for each in offsets if each >= offset)))
            }

    def _retire_fences(self) -> None:
        """Once all that former owners can have read is written, each of its outputs is fenced."""
        if self._replay_end == NO_OFFSET:
            self._replay_end = self.end
        if NO_OFFSET < self._replay_end <= self.confirmed:
            self.fences = ()

    def _set_resting(self, resting: bool) -> None:
        self._resting = resting
        self._on_change(self)
