"""All that lasts from one assignment of partitions until the next rebalance."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Final

from cdc_sieve.kafka.bookmarks import Bookmarks
from cdc_sieve.kafka.crew import Crew
from cdc_sieve.kafka.delivery import Courier, Delivery
from cdc_sieve.kafka.fetching import Chunk, Fetcher
from cdc_sieve.kafka.group import Group
from cdc_sieve.kafka.history import Partition
from cdc_sieve.kafka.lanes import NO_OFFSET, Lane
from cdc_sieve.kafka.outputs import Outputs
from cdc_sieve.kafka.producing import Producer
from cdc_sieve.kafka.seams import Client
from cdc_sieve.sieve.sifting import Sieve
from cdc_sieve.worker.logs import log
from cdc_sieve.worker.sifter import Sifter
from cdc_sieve.worker.status import Status

COMMIT_SECONDS: Final = 0.5
DRAIN_SECONDS: Final = 15
_LAST_COMMIT_SECONDS: Final = 5
_ENDS_SECONDS: Final = 2


class Shift:
    """Nothing is carried into the next shift but the committed offsets."""

    def __init__(
        self,
        client: Client,
        group: Group,
        partitions: list[Partition],
        sieve: Sieve,
        codec: int,
        status: Status,
        hand_over: Callable[[list[Chunk]], Awaitable[None]],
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
        self._lags: dict[Lane, int] = {}
        self._bookmarks = Bookmarks(client, group, self._lanes, self._report_loss)
        self._outputs = Outputs(client)
        count_output = status.metrics.count_output
        self._producer = Producer(client, crew, codec, group.wait_for_lease, count_output)
        self._courier = Courier(self._producer, self._outputs, self._report_delivery)
        self.sifter = Sifter(sieve, client, crew, self._outputs, self._courier, codec, status.beat)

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
                self._group.rejoin()

    def use(self, sieve: Sieve) -> None:
        """What is on its way stays as the old rules decided it."""
        self.sifter.sieve = sieve
        for lane in self._lanes:
            if not sieve.rules.reads(lane.topic):
                lane.close()
            elif lane.is_halted:
                lane.retry(lane.epoch)

    async def end(self) -> None:
        """Deliver and commit what has been sifted, for as long as the partitions are ours."""
        for lane in self._lanes:
            lane.close()
        try:
            deadline = time.monotonic() + DRAIN_SECONDS
            while (
                not (self._courier.is_idle or self._crew.has_failed)
                and self._group.holds_lease()
                and time.monotonic() < deadline
            ):
                await self._courier.wait_for_progress(0.1)
        finally:
            await self._crew.dismiss()
            self._fetcher.disconnect()
            self._producer.disconnect()
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_COMMIT_SECONDS):
                while not await self._bookmarks.commit() and self._group.holds_lease():
                    await asyncio.sleep(0.1)

    async def _run(self, choose_start: Callable[[Bookmarks], Awaitable[None]]) -> None:
        await choose_start(self._bookmarks)
        await self._bookmarks.start_lanes()
        self._status.joined = True
        self._crew.spawn(self._watch_ends())
        self._crew.spawn(self._watch_outputs())
        while True:
            await asyncio.sleep(COMMIT_SECONDS)
            self._report_lags()
            await self._bookmarks.commit()

    async def _watch_ends(self) -> None:
        while True:
            await asyncio.sleep(_ENDS_SECONDS)
            await self._bookmarks.update_ends()

    async def _watch_outputs(self) -> None:
        while True:
            await asyncio.sleep(COMMIT_SECONDS)
            self._report_lags()
            for queue in self._courier.review_stalls():
                at = {"topic": queue.topic, "partition": queue.partition}
                cause = queue.trouble or "the broker has not answered"
                self._client.warn("output_stalled", queue.topic, **at, cause=cause)

    def _out_of_range(self, lane: Lane) -> None:
        self._crew.spawn(self._bookmarks.recover(lane, lane.pause()))

    def _report_lags(self) -> None:
        for lane in self._lanes:
            lag = lane.end - lane.confirmed
            if lag != self._lags.get(lane) and NO_OFFSET not in (lane.end, lane.confirmed):
                self._lags[lane] = lag
                self._status.set_lag(lane.key, lag)

    def _report_delivery(self, delivery: Delivery) -> None:
        lane, halt, metrics = delivery.lane, delivery.halt, self._status.metrics
        metrics.count_events(delivery.load.outcomes)
        metrics.count_input(lane.topic, delivery.input_bytes)
        metrics.event_age.ages.observe(delivery.load.timestamps_ms, time.time_ns() // 1_000_000)
        earlier = self._status.halts.get(lane.key)
        if halt is not None and halt != earlier:
            self._status.halt(lane.key, halt)
            log.error("partition_halted", **_where(lane), **halt._asdict())
        elif halt is None and earlier is not None and delivery.next_offset != earlier.offset:
            self._status.resume(lane.key)
            log.info("partition_resumed", **_where(lane), offset=earlier.offset)

    def _report_loss(self, lane: Lane, offset: int, earliest: int) -> None:
        if offset < earliest:
            self._status.lost_offsets(lane.key, earliest - offset)
            cause = f"retention removed {earliest - offset} offsets before they were read"
            fix = "take a new snapshot of the table, and keep its topic for longer"
        else:
            cause = "the log now ends before this offset, so it was cut back or replaced"
            fix = "check that the sink holds no change that the log has lost"
        self._status.resume(lane.key)
        at = {**_where(lane), "offset": offset, "resumed_at": earliest}
        log.error("offsets_lost", **at, cause=cause, fix=fix)


def _where(lane: Lane) -> dict[str, object]:
    return {"topic": lane.topic, "partition": lane.partition}
