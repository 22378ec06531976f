"""Fetches every lane from its leader, while what was fetched before is sifted and delivered."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Final, NamedTuple

from aiokafka import TopicPartition, errors

from cdc_sieve.kafka.crew import Crew
from cdc_sieve.kafka.lanes import DELIVERY_BYTES, NO_OFFSET, Lane
from cdc_sieve.kafka.protocol import Fetch, error_name
from cdc_sieve.kafka.seams import Client
from cdc_sieve.kafka.unpacking import Unpacker
from cdc_sieve.kafka.wire import NO_EPOCH, FetchAnswer, Fetched

_RESPONSE_BYTES: Final = DELIVERY_BYTES
"""A larger response has left the cache by the time that it is sifted."""
_ALL_RESPONSES_BYTES: Final = 16 * 1024 * 1024
_LONG_POLL_SECONDS: Final = 0.5
_SHORT_POLL_SECONDS: Final = 0.002
_BACKOFF_SECONDS: Final = 0.25
_LINGER_SECONDS: Final = 0.005
"""The least time between two small fetches: a round trip costs as much as 200 records."""
_SMALL_FETCH_BYTES: Final = 128 * 1024


class Chunk(NamedTuple):
    """What one fetch brought for one lane. It is stale once the lane's epoch has moved on."""

    lane: Lane
    epoch: int
    unpacker: Unpacker


class _Want(NamedTuple):
    lane: Lane
    epoch: int
    offset: int
    max_bytes: int

    def is_stale(self) -> bool:
        """The lane was rewound meanwhile, or served by its new leader."""
        return self.epoch != self.lane.epoch or self.offset != self.lane.position


class Session:
    """An incremental fetch session, in which a quiet partition costs neither side anything."""

    def __init__(self) -> None:
        self.wants: dict[tuple[str, int], _Want] = {}
        self._changed: dict[tuple[str, int], None] = {}
        self._known: set[tuple[str, int]] = set()
        self._id = self._epoch = 0

    def want(self, lane: Lane) -> None:
        # To the back, so that partitions take turns even if the broker grants no session.
        self.wants.pop(lane.key, None)
        self.wants[lane.key] = _Want(lane, lane.epoch, lane.position, lane.fetch_bytes)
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
                wanted[key[0]].append((key[1], NO_EPOCH, want.offset, want.max_bytes))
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


class _Leader:
    def __init__(self, node_id: int) -> None:
        self.node_id = node_id
        self.lanes: set[Lane] = set()
        self.changed: dict[Lane, None] = {}
        self.wake = asyncio.Event()
        self.session = Session()
        self.answered_at = self._left_out_at = time.monotonic()

    def update_session(self) -> None:
        for lane in self.changed:
            if lane in self.lanes and lane.fetchable:
                self.session.want(lane)
            else:
                self.session.forget(lane)
                self._left_out_at = time.monotonic()
        self.changed.clear()
        self.wake.clear()

    def poll_seconds(self) -> float:
        """A lane that was left out cannot rejoin a poll under way, and the longer it has been
        out, the less likely it is to be back soon."""
        if len(self.session.wants) == len(self.lanes):
            return _LONG_POLL_SECONDS
        out_for = time.monotonic() - self._left_out_at
        return min(max(out_for, _SHORT_POLL_SECONDS), _LONG_POLL_SECONDS)


class Fetcher:
    """`hand_over` blocks while the agent is busy, which is all the back-pressure there is."""

    def __init__(
        self,
        client: Client,
        crew: Crew,
        hand_over: Callable[[list[Chunk]], Awaitable[None]],
        on_out_of_range: Callable[[Lane], None],
    ) -> None:
        self._client = client
        self._crew = crew
        self._hand_over = hand_over
        self._on_out_of_range = on_out_of_range
        self._leaders: dict[int, _Leader] = {}
        self._leader_of: dict[Lane, _Leader] = {}

    def lane_changed(self, lane: Lane) -> None:
        if leader := self._leader_of.get(lane):
            leader.changed[lane] = None
            leader.wake.set()

    def follow_leaders(self, lanes: list[Lane]) -> None:
        for lane in lanes:
            node_id = self._client.cluster.leader_for_partition(TopicPartition(*lane.key))
            old = self._leader_of.get(lane)
            if node_id in (None, -1) or (old and old.node_id == node_id):
                continue
            if old:
                old.lanes.remove(lane)
                self.lane_changed(lane)
            if node_id not in self._leaders:
                self._leaders[node_id] = _Leader(node_id)
                self._crew.spawn(self._fetch_from(self._leaders[node_id]))
            self._leader_of[lane] = self._leaders[node_id]
            self._leaders[node_id].lanes.add(lane)
            self.lane_changed(lane)

    def disconnect(self) -> None:
        self._client.disconnect("fetch")

    async def _fetch_from(self, leader: _Leader) -> None:
        while True:
            leader.update_session()
            if not leader.session.wants:
                await leader.wake.wait()
                continue
            next_at = time.monotonic() + _LINGER_SECONDS
            chunks, size = await self._fetch_once(leader)
            if chunks:
                await self._hand_over(chunks)
                if size < _SMALL_FETCH_BYTES and (linger := next_at - time.monotonic()) > 0:
                    await asyncio.sleep(linger)

    async def _fetch_once(self, leader: _Leader) -> tuple[list[Chunk], int]:
        session = leader.session
        max_bytes = min(_RESPONSE_BYTES, _ALL_RESPONSES_BYTES // len(self._leaders))
        request = session.next_request(max_bytes, leader.poll_seconds())
        try:
            response = await self._client.send(leader.node_id, request, group="fetch")
        except errors.KafkaError:
            response = None
        if response is None or response.error_code:
            session.failed()
            await self._client.refresh_after(_BACKOFF_SECONDS)
            return [], 0
        session.answered(response.session_id)
        if time.monotonic() - leader.answered_at > 2 * _LONG_POLL_SECONDS:
            # While we were not looking, a topic may have been deleted and created again.
            await self._client.force_metadata_update()
        leader.answered_at = time.monotonic()
        return self._accept_all(session, response, max_bytes)

    def _accept_all(
        self, session: Session, response: FetchAnswer, max_bytes: int
    ) -> tuple[list[Chunk], int]:
        chunks, passed_over, size = [], [], 0
        for fetched in response.partitions:
            want = session.wants.get((fetched.topic, fetched.partition))
            if want is None or want.is_stale():
                continue
            if fetched.error_code:
                self._handle_error(want.lane, fetched.error_code)
            elif chunk := self._accept(want, fetched):
                chunks.append(chunk)
                size += fetched.end - fetched.start
            elif fetched.stable_offset > want.offset:
                passed_over.append(want.lane)
        if size < max_bytes // 2:
            # There was room, so their next batch is larger than they asked for. The broker
            # sends such a batch for only one partition of a response.
            for lane in passed_over:
                lane.fetch_more()
        return chunks, size

    def _accept(self, want: _Want, fetched: Fetched) -> Chunk | None:
        lane = want.lane
        lane.end = fetched.stable_offset
        if lane.confirmed == NO_OFFSET:
            lane.confirmed = want.offset
        if fetched.start == fetched.end:
            return None
        unpacker = Unpacker(fetched.data, fetched.start, fetched.end, want.offset, fetched.aborted)
        if not unpacker.has_more():
            return None
        lane.position, _ = unpacker.final_position()
        lane.add_backlog(1)
        self.lane_changed(lane)
        return Chunk(lane, lane.epoch, unpacker)

    def _handle_error(self, lane: Lane, code: int) -> None:
        kind = errors.for_code(code)
        if kind is errors.OffsetOutOfRangeError:
            lane.rest(_BACKOFF_SECONDS)
            if not lane.backlog:
                self._on_out_of_range(lane)
        elif kind.retriable:
            lane.rest(_BACKOFF_SECONDS)
            self._client.force_metadata_update()
        else:
            lane.rest(_BACKOFF_SECONDS * 8)
            denied = kind is errors.TopicAuthorizationFailedError
            self._client.warn(
                "input_unreadable",
                lane.topic,
                topic=lane.topic,
                partition=lane.partition,
                cause=error_name(code),
                fix="grant Read on the topic" if denied else "see the broker's log",
            )
