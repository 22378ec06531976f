"""Fetches every lane from its leader, while what was fetched before is sifted and delivered."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Final, NamedTuple

from aiokafka import errors

from cdc_sieve.kafka.codes import BrokerError, Code
from cdc_sieve.kafka.crew import Crew
from cdc_sieve.kafka.history import NO_LEADER, epoch_ends, leader_of, note_answer
from cdc_sieve.kafka.lanes import DELIVERY_BYTES, NO_OFFSET, Lane
from cdc_sieve.kafka.seams import Client
from cdc_sieve.kafka.sessions import Session, Want
from cdc_sieve.kafka.streaks import Streaks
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
_STARVED_SECONDS: Final = 60
"""A quota may turn several fetches away in a row. It never serves a batch larger than itself."""


class Chunk(NamedTuple):
    """What one fetch brought for one lane. It is stale once the lane's epoch has moved on."""

    lane: Lane
    epoch: int
    unpacker: Unpacker


class _Leader:
    def __init__(self, node_id: int) -> None:
        self.node_id = node_id
        self.lanes: set[Lane] = set()
        self.changed: dict[Lane, None] = {}
        self.wake = asyncio.Event()
        self.session = Session()
        self.answered_at = self._left_out_at = time.monotonic()

    def leave_out(self, lane: Lane) -> None:
        self.session.forget(lane)
        self._left_out_at = time.monotonic()

    def poll_seconds(self) -> float:
        """A lane that was left out cannot rejoin a poll under way, and the longer it has been
        out, the less likely it is to be back soon."""
        if len(self.session.wants) == len(self.lanes):
            return _LONG_POLL_SECONDS
        out_for = time.monotonic() - self._left_out_at
        return min(max(out_for, _SHORT_POLL_SECONDS), _LONG_POLL_SECONDS)


class Fetcher:
    """`hand_over` blocks while the agent is busy, which is all the back-pressure there is.

    `on_out_of_range` also hears of a lane whose log was cut below its position and has grown again.
    """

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
        self._valid_in: dict[Lane, int] = {}
        """The leader epoch in whose log each lane's position is known to lie."""
        self._streaks = Streaks()

    def lane_changed(self, lane: Lane) -> None:
        if leader := self._leader_of.get(lane):
            leader.changed[lane] = None
            leader.wake.set()

    def follow_leaders(self, lanes: list[Lane]) -> None:
        for lane in lanes:
            node_id, old = leader_of(self._client, lane.key), self._leader_of.get(lane)
            if old and old.node_id == node_id:
                if self._valid_in.get(lane) != self._client.leader_epoch(lane.key):
                    self.lane_changed(lane)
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
            if doubtful := self._update_session(leader):
                await self._validate(leader, doubtful)
                if leader.changed:
                    continue
            if not leader.session.wants:
                self._streaks.succeeded(leader)
                await leader.wake.wait()
                continue
            next_at = time.monotonic() + _LINGER_SECONDS
            chunks, size = await self._fetch_once(leader)
            if chunks:
                await self._hand_over(chunks)
                if size < _SMALL_FETCH_BYTES and (linger := next_at - time.monotonic()) > 0:
                    await asyncio.sleep(linger)

    def _update_session(self, leader: _Leader) -> dict[Lane, int]:
        """Returns the lanes that must be validated first, each with its last batch's epoch."""
        doubtful = {}
        for lane in leader.changed:
            current = self._client.leader_epoch(lane.key)
            if lane not in leader.lanes or not lane.fetchable:
                leader.leave_out(lane)
            elif (
                current in (NO_EPOCH, lane.leader_epoch, self._valid_in.get(lane))
                or lane.leader_epoch == NO_EPOCH
            ):
                self._valid_in[lane] = current
                leader.session.want(lane, current)
            else:
                leader.leave_out(lane)
                doubtful[lane] = lane.leader_epoch
        leader.changed.clear()
        leader.wake.clear()
        return doubtful

    async def _validate(self, leader: _Leader, doubtful: dict[Lane, int]) -> None:
        """A new leader may lack records that we read, and hold others at their offsets."""
        current = {lane: self._client.leader_epoch(lane.key) for lane in doubtful}
        asked, tried_at = {lane.key: doubtful[lane] for lane in doubtful}, time.monotonic()
        cause: str | None = None
        try:
            ends = await epoch_ends(self._client, leader.node_id, asked)
        except errors.KafkaError as error:
            cause = str(error)
        if cause is not None:
            await self._back_off(leader, cause, tried_at)
            leader.changed |= dict.fromkeys(doubtful)
            return
        for lane, last_read in doubtful.items():
            code, end = ends[lane.key]
            if lane.leader_epoch != last_read or not lane.fetchable:
                self.lane_changed(lane)
            elif code:
                lane.rest(_BACKOFF_SECONDS)
            elif end is not None and end < lane.position:
                self._handle_out_of_range(lane)
            else:
                self._valid_in[lane] = current[lane]
                self.lane_changed(lane)

    async def _fetch_once(self, leader: _Leader) -> tuple[list[Chunk], int]:
        session, tried_at = leader.session, time.monotonic()
        max_bytes = min(_RESPONSE_BYTES, _ALL_RESPONSES_BYTES // len(self._leaders))
        request = session.next_request(max_bytes, leader.poll_seconds())
        cause: str | None = None
        try:
            response = await self._client.send(leader.node_id, request, group="fetch")
            if response.error_code:
                raise BrokerError(response.error_code)
        except errors.KafkaError as error:
            cause = str(error)
        if cause is not None:
            session.failed()
            await self._back_off(leader, cause, tried_at)
            return [], 0
        session.answered(response.session_id)
        if response.partitions or not response.throttle_time_ms:
            self._streaks.succeeded(leader)
        elif self._streaks.keeps_failing(leader, seconds=_STARVED_SECONDS):
            fix = "raise consumer_byte_rate until ten seconds of it exceed the largest batch"
            seconds = response.throttle_time_ms / 1000
            self._report(leader, "a quota turns every fetch away", fix, seconds)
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
            if want.leader_epoch != self._client.leader_epoch(want.lane.key):
                self.lane_changed(want.lane)  # The new leader's log may not hold these.
            elif fetched.error_code == Code.OFFSET_OUT_OF_RANGE:
                self._handle_out_of_range(want.lane)
            elif fetched.error_code:
                was_reported = note_answer(self._client, "Fetch", want.lane.key, fetched.error_code)
                want.lane.rest(_BACKOFF_SECONDS * (8 if was_reported else 1))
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

    def _accept(self, want: Want, fetched: Fetched) -> Chunk | None:
        lane = want.lane
        note_answer(self._client, "Fetch", lane.key, 0)
        lane.end = fetched.stable_offset
        if lane.confirmed == NO_OFFSET:
            lane.confirmed = want.offset
        if fetched.start == fetched.end:
            return None
        unpacker = Unpacker(fetched.data, fetched.start, fetched.end, want.offset, fetched.aborted)
        if not unpacker.has_more():
            return None
        lane.position, lane.leader_epoch = unpacker.final_position()
        lane.add_backlog(1)
        self.lane_changed(lane)
        return Chunk(lane, lane.epoch, unpacker)

    def _handle_out_of_range(self, lane: Lane) -> None:
        lane.rest(_BACKOFF_SECONDS)
        if not lane.backlog:
            self._on_out_of_range(lane)

    async def _back_off(self, leader: _Leader, cause: str, tried_at: float) -> None:
        if self._streaks.keeps_failing(leader, tried_at):
            if leader.node_id == NO_LEADER:
                cause, fix = "a partition has no leader", "bring back a broker that holds it"
            else:
                fix = f"check broker {leader.node_id}, and the way to it"
            self._report(leader, cause, fix, time.monotonic() - tried_at)
        await self._client.refresh_after(_BACKOFF_SECONDS)

    def _report(self, leader: _Leader, cause: str, fix: str, seconds: float) -> None:
        """`seconds` is how long the next try may take."""
        for topic in sorted({lane.topic for lane in leader.lanes}):
            about = {"topic": topic, "cause": cause, "fix": fix, "seconds": round(seconds)}
            self._client.warn("input_unreadable", topic, **about)
