"""The agent's work: a fetched chunk goes through the sieve and on to the courier."""

import asyncio
import time
from bisect import bisect_left
from collections.abc import Callable
from operator import attrgetter
from typing import Final

from cdc_sieve.events.reader import may_be_tombstone
from cdc_sieve.events.record import Record
from cdc_sieve.kafka.bookmarks import Bookmarks
from cdc_sieve.kafka.codes import Code
from cdc_sieve.kafka.crew import Crew
from cdc_sieve.kafka.delivery import Courier, Delivery, refusal_halt
from cdc_sieve.kafka.fetching import Chunk
from cdc_sieve.kafka.history import record_before
from cdc_sieve.kafka.lanes import DELIVERY_BYTES, Lane, Place
from cdc_sieve.kafka.outputs import Need, Outputs
from cdc_sieve.kafka.packing import most_bytes, size_alone
from cdc_sieve.kafka.partitioning import Sorting, looks_hashed
from cdc_sieve.kafka.producing import Producer
from cdc_sieve.kafka.seams import Client, KafkaError
from cdc_sieve.kafka.unpacking import Unpacker
from cdc_sieve.rules.sharing import may_be_shared
from cdc_sieve.sieve.decisions import Halt, Write
from cdc_sieve.sieve.sifting import Sieve, Sifted
from cdc_sieve.worker.problems import REBUILD

RETRY_SECONDS: Final = 5
"""How often a halt is tried again if its cause lies with the broker, not the rules."""

_BACKOFF_SECONDS: Final = 0.5
_YIELD_BYTES: Final = 256 * 1024
_TURN_SECONDS: Final = 0.05
_PAUSE_SHARE: Final = 0.05
_DAMAGE_FIX: Final = (
    "have the partition led by a replica whose copy is whole; if there is none, stop the service, "
    f"move the group's offset past this batch with kafka-consumer-groups, and {REBUILD}"
)


class Sifter:
    """It waits for no single lane: one that needs the broker is paused, and fetched again.

    With no `codec`, output is compressed as its input was.
    """

    def __init__(
        self,
        sieve: Sieve,
        client: Client,
        crew: Crew,
        outputs: Outputs,
        bookmarks: Bookmarks,
        producer: Producer,
        courier: Courier,
        codec: int | None,
        beat: Callable[[], None],
    ) -> None:
        self.sieve = sieve
        self._client = client
        self._crew = crew
        self._outputs = outputs
        self._bookmarks = bookmarks
        self._producer = producer
        self._courier = courier
        self._codec = codec
        self._beat = beat
        self._busy_bytes = 0
        self._busy_seconds = 0.0

    async def sift(self, chunk: Chunk) -> None:
        lane, epoch, unpacker = chunk
        while lane.epoch == epoch and unpacker.has_more():
            if self._courier.is_full:
                await self._courier.wait_for_progress(_BACKOFF_SECONDS)
            else:
                self._deliver_some(chunk)
                await self._give_way()
            self._beat()
        lane.add_backlog(-1)

    async def _give_way(self) -> None:
        """Slow rules must not hold up the group's heartbeats, or the replica would be evicted."""
        if self._busy_bytes > _YIELD_BYTES or self._busy_seconds > _TURN_SECONDS:
            # The broker can work while we go on. A heartbeat takes several turns of the loop.
            is_late = self._busy_seconds > 2 * _TURN_SECONDS
            pause = self._busy_seconds * _PAUSE_SHARE if is_late else 0.0
            self._busy_bytes, self._busy_seconds = 0, 0.0
            await asyncio.sleep(pause)

    def _deliver_some(self, chunk: Chunk) -> None:
        lane, epoch, unpacker = chunk
        began = time.monotonic()
        with self._courier.loading(lane) as delivery:
            earlier_bytes = delivery.input_bytes
            while (
                lane.epoch == epoch
                and unpacker.has_more()
                and delivery.input_bytes < DELIVERY_BYTES
                and time.monotonic() < began + _TURN_SECONDS
            ):
                self._sift_slice(delivery, unpacker)
        self._busy_bytes += delivery.input_bytes - earlier_bytes
        self._busy_seconds += time.monotonic() - began

    def _sift_slice(self, delivery: Delivery, unpacker: Unpacker) -> None:
        """Adds the next slice to the delivery, or pauses the lane where it is."""
        lane, halt = delivery.lane, None
        records = taken = unpacker.take()
        if records and self._must_ask_first(lane, records):
            return
        if lane.stop_at is not None and lane.stop_at.offset < unpacker.next_offset:
            halt = lane.stop_at
            records = taken[: bisect_left(taken, halt.offset, key=attrgetter("offset"))]
        elif unpacker.damage is not None:
            halt = Halt(unpacker.next_offset, f"the record batch {unpacker.damage}", _DAMAGE_FIX)
        codec = unpacker.codec if self._codec is None else self._codec
        decided = self._decide(lane, records, codec)
        if decided is None:
            return
        sifted, sorting = decided
        if sifted.halt is None and len(sifted.decisions) < len(records):
            unpacker.put_back(taken[len(sifted.decisions) :])
            halt = None
        delivery.load.add(records, sifted.decisions, sorting, codec)
        delivery.halt = halt = sifted.halt or halt
        lane.cursor = delivery.end = Place(
            unpacker.next_offset if halt is None else halt.offset,
            unpacker.leader_epoch,
            sifted.carry,
            lane.cursor.knows_previous or bool(sifted.decisions),
        )
        lane.checked_limits &= unpacker.has_more()
        if halt is None:
            delivery.input_bytes += unpacker.slice_bytes
        else:
            delivery.input_bytes += sum(map(most_bytes, records[: len(sifted.decisions)]))
            epoch = lane.halted_in = lane.pause()
            lane.fetch_less()
            if halt is lane.stop_at or lane.refused:
                asyncio.get_running_loop().call_later(RETRY_SECONDS, lane.retry, epoch)

    def _must_ask_first(self, lane: Lane, records: list[Record]) -> bool:
        if lane.is_unread and self._bookmarks.must_reread(lane):
            self._crew.spawn(self._reread_notes(lane, lane.pause()))
            return True
        lane.is_unread = False
        if not lane.cursor.knows_previous and may_be_tombstone(records[0]):
            self._crew.spawn(self._read_back(lane, lane.pause(), records[0].offset))
            return True
        partitions = self._outputs.partitions(lane.topic) if lane.looks_hashed else 0
        if partitions > 1 and not looks_hashed(records, lane.partition, partitions):
            self._crew.spawn(self._recount_partitions(lane, lane.pause()))
            return True
        return False

    def _decide(
        self, lane: Lane, records: list[Record], codec: int
    ) -> tuple[Sifted, Sorting] | None:
        """None if an output has to be looked up or claimed first."""
        outputs, carry = self._outputs, lane.cursor.carry
        while True:
            sifted = self.sieve.sift(
                lane.topic, lane.partition, records, carry, lane.refused, _timer(_TURN_SECONDS)
            )
            for event, table, offset, text in sifted.notices:
                at = {"topic": lane.topic, "partition": lane.partition, "offset": offset}
                self._client.warn(event, table, table=table, **at, cause=text)
            sorting = Sorting(outputs.known, lane.partition, outputs.partitions(lane.topic))
            sorting.fill(records, sifted.decisions, lane.written)
            refused = self._find_too_large(lane, sorting, codec)
            if sorting.unknown or not lane.claimed.issuperset(sorting.shares):
                wanted = {*sorting.shares, *sorting.unknown}
                self._crew.spawn(self._prepare(lane, lane.pause(), sorting.unknown, wanted))
                return None
            if not refused:
                return sifted, sorting
            if refused.keys() <= lane.refused.keys():
                raise AssertionError("the sieve wrote again to an output that had refused")
            lane.refused |= refused

    def _find_too_large(
        self, lane: Lane, sorting: Sorting, codec: int
    ) -> dict[tuple[int, str], str]:
        refused = {}
        for offset, write, record in sorting.oversize:
            size, limit = size_alone(record, codec), sorting.shares[write.topic].max_bytes
            if size > limit:
                refused[offset, write.topic] = (
                    f"the record takes {size} bytes, "
                    f"and max.message.bytes of {write.topic} is {limit}"
                )
                if not lane.checked_limits:  # It may have been raised since we last asked.
                    sorting.unknown.setdefault(write.topic, (offset, write))
        return refused

    async def _prepare(
        self, lane: Lane, epoch: int, first: dict[str, tuple[int, Write]], wanted: set[str]
    ) -> None:
        needs = {
            topic: Need(
                lane.topic, write.is_log, may_be_shared(self.sieve.rules, topic, lane.topic)
            )
            for topic, (_, write) in first.items()
        }
        try:
            faults = await self._outputs.prepare(needs) if needs else {}
            producer_id = None if faults else await self._producer.producer_id()
        except KafkaError as error:
            if self._client.streaks.keeps_failing(("outputs", lane.key)):
                topic, cause = min(needs or wanted), f"it cannot be made ready: {error}"
                fix = "see the broker's log"
                self._client.warn("output_stalled", topic, topic=topic, cause=cause, fix=fix)
            lane.resume(epoch, after_seconds=_BACKOFF_SECONDS)
            return
        self._client.streaks.succeeded(("outputs", lane.key))
        if lane.epoch != epoch:
            return
        lane.checked_limits |= bool(needs)
        if faults:
            lane.stop_at = min(Halt(first[topic][0], *fault) for topic, fault in faults.items())
        elif producer_id is None:
            denied = Code.TOPIC_AUTHORIZATION_FAILED
            lane.stop_at = refusal_halt(lane.cursor.offset, min(wanted), denied)
        elif not await self._bookmarks.claim(lane, wanted, producer_id):
            lane.resume(epoch, after_seconds=_BACKOFF_SECONDS)
            return
        lane.resume(epoch)

    async def _reread_notes(self, lane: Lane, epoch: int) -> None:
        carry = await self._bookmarks.reread(lane)
        if lane.epoch == epoch:
            at, lane.is_unread = lane.cursor, False
            lane.cursor = Place(at.offset, at.leader_epoch, carry, at.knows_previous)
            lane.resume(epoch)

    async def _recount_partitions(self, lane: Lane, epoch: int) -> None:
        """Keys that move show that partitions were added before the metadata does. If they kept
        their partition number meanwhile, they would be parted from their earlier changes."""
        lane.looks_hashed = not await self._client.force_metadata_update()
        lane.resume(epoch)

    async def _read_back(self, lane: Lane, epoch: int, offset: int) -> None:
        """A tombstone shares the fate of the delete before it, which another run has sifted."""
        try:
            previous = await record_before(self._client, lane.key, offset)
        except KafkaError:
            lane.resume(epoch, after_seconds=_BACKOFF_SECONDS)
            return
        if lane.epoch == epoch:
            at, carry = lane.cursor, lane.cursor.carry
            if previous is not None:
                carry = self.sieve.sift(lane.topic, lane.partition, [previous], carry).carry
            lane.cursor = Place(at.offset, at.leader_epoch, carry, True)
            lane.resume(epoch)


def _timer(seconds: float) -> Callable[[], bool]:
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() > deadline
