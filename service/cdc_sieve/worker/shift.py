"""All that lasts from one assignment of partitions until the next rebalance."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import Final

from cdc_sieve.kafka.bookmarks import Bookmarks
from cdc_sieve.kafka.crew import Crew
from cdc_sieve.kafka.delivery import Courier, Delivery
from cdc_sieve.kafka.destinations import Destinations
from cdc_sieve.kafka.fetching import Chunk, Fetcher
from cdc_sieve.kafka.group import Group
from cdc_sieve.kafka.history import Partition
from cdc_sieve.kafka.lanes import NO_OFFSET, Lane
from cdc_sieve.kafka.log_ends import find_gap, update_ends
from cdc_sieve.kafka.outputs import Outputs
from cdc_sieve.kafka.producing import Producer
from cdc_sieve.kafka.seams import Client
from cdc_sieve.sieve.carry import Carry
from cdc_sieve.sieve.decisions import Halt
from cdc_sieve.sieve.sifting import Sieve
from cdc_sieve.worker.logs import log
from cdc_sieve.worker.problems import REBUILD, Kind
from cdc_sieve.worker.sifter import Sifter
from cdc_sieve.worker.status import Status

COMMIT_SECONDS: Final = 0.5
DRAIN_SECONDS: Final = 15
_LAST_COMMIT_SECONDS: Final = 5
_LOGS_SECONDS: Final = 1
_ENDS_SECONDS: Final = 2
_ALL_ENDS_EVERY: Final = 5
_DIVERSION_SHOWN_SECONDS: Final = 3600
_PAST_END_CAUSE: Final = (
    "the group's offset lay past the end of the log, and no leader epoch tells where they parted"
)
_PAST_END_FIX: Final = (
    "stop the service, and reset this partition's offset with kafka-consumer-groups --to-earliest; "
    f"if the log has lost changes, {REBUILD}"
)


class Shift:
    """Nothing is carried into the next shift but the committed offsets."""

    def __init__(
        self,
        client: Client,
        group: Group,
        partitions: list[Partition],
        sieve: Sieve,
        destinations: Destinations,
        codec: int | None,
        status: Status,
        hand_over: Callable[[list[Chunk]], Awaitable[None]],
        on_written: Callable[[], None],
        on_failure: Callable[[BaseException], None],
    ) -> None:
        self._client = client
        self._group = group
        self._status = status
        self._crew = crew = Crew(on_failure)
        self._fetcher = Fetcher(client, crew, hand_over, self._out_of_range)
        self._lanes = [
            Lane(topic, number, client.topic_ids.get(topic, ""), self._fetcher.lane_changed)
            for topic, number in partitions
        ]
        self._lags: dict[Lane, int | None] = {}
        self._bookmarks = Bookmarks(client, group, destinations, self._lanes, on_written)
        self._outputs = Outputs(client)
        self._producer = Producer(client, crew, group, status.metrics.count_output)
        self._courier = Courier(self._producer, self._outputs, self._report_delivery)
        self.sifter = Sifter(
            sieve,
            client,
            crew,
            self._outputs,
            self._bookmarks,
            self._producer,
            self._courier,
            codec,
            status.beat,
        )

    def start(self, choose_start: Callable[[Bookmarks], Awaitable[None]]) -> None:
        self.follow_metadata()
        self._crew.spawn(self._run(choose_start))

    def is_caught_up(self) -> bool:
        return all(lane.is_halted or lane.confirmed >= lane.end >= 0 for lane in self._lanes)

    def follow_metadata(self) -> None:
        self._outputs.follow_metadata()
        self._fetcher.follow_leaders(self._lanes)
        for lane in self._lanes:
            if self._client.topic_ids.get(lane.topic) != lane.topic_id:
                self._client.warn("input_deleted", lane.topic, topic=lane.topic)
                lane.close()
                self._status.resume(lane.key)
                self._group.rejoin()

    def keep_to(self, topics: set[str]) -> None:
        for lane in self._lanes:
            if lane.topic not in topics:
                lane.close()

    def use(self, sieve: Sieve) -> None:
        """What is on its way stays as the old rules decided it."""
        self.sifter.sieve = sieve
        for lane in self._lanes:
            lane.reloaded()

    async def end(self) -> None:
        """Deliver and commit what has been sifted, for as long as the partitions are ours."""
        for lane in self._lanes:
            lane.close()
        try:
            deadline = time.monotonic() + DRAIN_SECONDS
            while (
                not (self._courier.is_idle or self._crew.has_failed or self._producer.is_spent)
                and self._group.holds_lease()
                and time.monotonic() < deadline
            ):
                await self._courier.wait_for_progress(0.1)
        finally:
            await self._crew.dismiss()
            self._fetcher.disconnect()
            self._producer.disconnect()
        if not self._producer.has_unanswered:
            self._bookmarks.release()
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_COMMIT_SECONDS):
                while not await self._bookmarks.commit() and self._group.holds_lease():
                    await asyncio.sleep(0.1)

    async def _run(self, choose_start: Callable[[Bookmarks], Awaitable[None]]) -> None:
        await choose_start(self._bookmarks)
        if diverted := await self._bookmarks.start_lanes():
            self._report_diverted(diverted)
        for lane in self._lanes:
            halt = self._status.halts.get(lane.key)
            if self._bookmarks.is_past_end(lane):
                self._halt_past_end(lane)
            elif halt is not None and halt.offset != lane.confirmed:
                self._status.resume(lane.key)
        self._status.joined = True
        self._crew.spawn(self._watch_ends())
        self._crew.spawn(self._watch_outputs())
        self._crew.spawn(self._watch_logs())
        while True:
            await asyncio.sleep(COMMIT_SECONDS)
            self._report_lags()
            await self._bookmarks.commit()

    async def _watch_ends(self) -> None:
        """A lane learns its end from its fetches. One that is held up, or quiet, has to ask."""
        for turn in count(1):
            await asyncio.sleep(_ENDS_SECONDS)
            asks_all = turn % _ALL_ENDS_EVERY == 0
            lanes = [
                lane
                for lane in self._lanes
                if asks_all or not lane.fetchable or lane.end == NO_OFFSET
            ]
            await update_ends(self._client, lanes)

    async def _watch_outputs(self) -> None:
        while True:
            await asyncio.sleep(COMMIT_SECONDS)
            self._report_lags()
            for queue in self._courier.review_stalls():
                if self._producer.is_throttled(queue):
                    continue  # That was warned of when it began.
                at = {"topic": queue.topic, "partition": queue.partition}
                cause = queue.trouble or "the broker has not answered"
                self._client.warn("output_stalled", queue.topic, **at, cause=cause)

    async def _watch_logs(self) -> None:
        while True:
            await asyncio.sleep(_LOGS_SECONDS)
            await self._outputs.review_logs()

    def _out_of_range(self, lane: Lane) -> None:
        self._crew.spawn(self._recover(lane, lane.pause()))

    async def _recover(self, lane: Lane, epoch: int) -> None:
        gap = await find_gap(self._client, lane, epoch)
        if gap is None:
            return
        if gap.resume_at is None:
            self._bookmarks.note_past_end(lane)
            self._halt_past_end(lane)
            return
        if lane.confirmed != NO_OFFSET:
            self._report_loss(lane, gap.offset, gap.resume_at)
        carry = lane.cursor.carry
        lane.start_at(gap.resume_at, None if carry is None else Carry(carry.columns))

    def _halt_past_end(self, lane: Lane) -> None:
        """No retry: once the log has grown, going on would skip its records in silence."""
        lane.close()
        self._report_halt(lane, Halt(lane.confirmed, _PAST_END_CAUSE, _PAST_END_FIX))

    def _report_lags(self) -> None:
        for lane in self._lanes:
            is_known = NO_OFFSET not in (lane.end, lane.confirmed)
            lag = lane.end - lane.confirmed if is_known else None
            if lag != self._lags.get(lane):
                self._lags[lane] = lag
                self._status.set_lag(lane.key, lag)

    def _report_delivery(self, delivery: Delivery) -> None:
        lane, halt, metrics = delivery.lane, delivery.halt, self._status.metrics
        metrics.count_events(delivery.load.outcomes)
        metrics.count_input(lane.topic, delivery.input_bytes)
        metrics.event_age.ages.observe(delivery.load.timestamps_ms, time.time_ns() // 1_000_000)
        earlier = self._status.halts.get(lane.key)
        if halt is not None:
            self._report_halt(lane, halt)
        elif earlier is not None and delivery.end.offset != earlier.offset:
            self._status.resume(lane.key)
            log.info("partition_resumed", **_where(lane), offset=earlier.offset)

    def _report_halt(self, lane: Lane, halt: Halt) -> None:
        if halt != self._status.halts.get(lane.key):
            self._status.halt(lane.key, halt)
            log.error("partition_halted", **_where(lane), **halt._asdict())

    def _report_loss(self, lane: Lane, offset: int, resumed_at: int) -> None:
        lost = abs(resumed_at - offset)
        if offset < resumed_at:
            cause = f"retention removed {lost} offsets before they were read"
            fix = f"keep the topic for longer, and {REBUILD}"
        else:
            cause = f"a new leader cut {lost} offsets off the log after they were read"
            fix = f"turn unclean leader election off, and {REBUILD}"
        self._status.lost_offsets(lane.key, lost, cause, fix)
        self._status.resume(lane.key)
        at = {**_where(lane), "offset": offset, "resumed_at": resumed_at}
        log.error("offsets_lost", **at, cause=cause, fix=fix)

    def _report_diverted(self, topics: list[str]) -> None:
        group_id = self._group.group_id
        others = f" and {len(topics) - 1} more topics" if len(topics) > 1 else ""
        cause = (
            f"the group {group_id} last sent {topics[0]}{others} to none of these rules' outputs, "
            "which lack what it read meanwhile"
        )
        kind = Kind.GROUP_OUTPUTS_CHANGED
        self._status.problems.report(kind, group_id, cause, seconds=_DIVERSION_SHOWN_SECONDS)
        log.warning(kind.label, group=group_id, cause=cause, fix=kind.fix)


def _where(lane: Lane) -> dict[str, object]:
    return {"topic": lane.topic, "partition": lane.partition}
