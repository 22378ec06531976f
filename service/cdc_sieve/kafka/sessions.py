"""What a broker has been asked for, so that each fetch need only say what has changed."""

from collections import defaultdict
from typing import NamedTuple

from cdc_sieve.kafka.lanes import Lane
from cdc_sieve.kafka.protocol import Fetch


class Want(NamedTuple):
    lane: Lane
    epoch: int
    leader_epoch: int
    offset: int
    max_bytes: int

    def is_stale(self) -> bool:
        """The lane was rewound meanwhile, or served by its new leader."""
        return self.epoch != self.lane.epoch or self.offset != self.lane.position


class Session:
    """An incremental fetch session, in which a quiet partition costs neither side anything."""

    def __init__(self) -> None:
        self.wants: dict[tuple[str, int], Want] = {}
        self._changed: dict[tuple[str, int], None] = {}
        self._known: set[tuple[str, int]] = set()
        self._id = self._epoch = 0

    def want(self, lane: Lane, leader_epoch: int) -> None:
        # To the back, so that partitions take turns even if the broker grants no session.
        self.wants.pop(lane.key, None)
        self.wants[lane.key] = Want(lane, lane.epoch, leader_epoch, lane.position, lane.fetch_bytes)
        self._changed[lane.key] = None

    def forget(self, lane: Lane) -> None:
        self.wants.pop(lane.key, None)
        self._changed[lane.key] = None

    def next_request(self, max_bytes: int, max_wait_seconds: float) -> Fetch:
        wanted, forgotten = defaultdict(list), defaultdict(list)
        if not self._epoch:
            self._changed, self._known = dict.fromkeys(self.wants), set()
        for key in self._changed:
            if want := self.wants.get(key):
                wanted[key[0]].append((key[1], want.leader_epoch, want.offset, want.max_bytes))
                self._known.add(key)
            elif key in self._known:
                forgotten[key[0]].append(key[1])
                self._known.remove(key)
        self._changed = {}
        wait_ms = int(max_wait_seconds * 1000)
        return Fetch(wanted, max_bytes, wait_ms, (self._id, self._epoch), forgotten)

    def answered(self, session_id: int) -> None:
        """An id of 0 means that the broker keeps none, and the next request is a full one."""
        self._id = session_id
        self._epoch = self._epoch % (2**31 - 1) + 1 if session_id else 0

    def failed(self) -> None:
        self._epoch = 0
