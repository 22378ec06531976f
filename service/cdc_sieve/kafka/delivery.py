"""Delivers each lane's output in order, and moves its offset only past confirmed output."""

import asyncio
import time
from array import array
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Final

from cdc_sieve.kafka.codes import Code, error_name
from cdc_sieve.kafka.lanes import DELIVERY_BYTES, Lane
from cdc_sieve.kafka.outputs import Outputs, uncompact_advice
from cdc_sieve.kafka.packing import BATCH_BYTES
from cdc_sieve.kafka.partitioning import Load
from cdc_sieve.kafka.producing import HUNG_UP, TOO_LARGE, Producer
from cdc_sieve.kafka.queues import Parcel, Queue
from cdc_sieve.sieve.decisions import Halt

BUDGET_BYTES: Final = 24 * 1024 * 1024
"""How much may wait for the broker before sifting stops."""
STALL_SECONDS: Final = 2

_FIXES: Final[dict[int, str]] = {
    Code.TOPIC_AUTHORIZATION_FAILED: "grant Write on {topic}",
    Code.INVALID_TIMESTAMP: "widen message.timestamp.before.max.ms "
    "or message.timestamp.after.max.ms on {topic}",
    Code.INVALID_RECORD: "a compacted topic takes no record without a key; "
    + uncompact_advice("{topic}")
    + ", or skip such records",
    Code.UNSUPPORTED_COMPRESSION_TYPE: "set SIEVE_COMPRESSION to a codec that the broker takes",
    HUNG_UP: "raise the broker's socket.request.max.bytes",
}


def refusal_halt(offset: int, topic: str, code: int) -> Halt:
    why = "its broker hangs up on a request this large" if code == HUNG_UP else error_name(code)
    fix = _FIXES.get(code, "see the broker's log for {topic}").format(topic=topic)
    return Halt(offset, f"{topic} refuses the write: {why}", fix)


class Delivery:
    """A stretch of a lane, from `start` up to `end`."""

    def __init__(self, lane: Lane, batch_bytes: int) -> None:
        self.lane = lane
        self.load = Load(batch_bytes)
        self.start = self.end = lane.cursor
        self.reloads = lane.reloads
        self.input_bytes = 0
        self.halt: Halt | None = None
        self.parcels: list[Parcel] = []
        self.unsettled = 0
        self.sent_at = 0.0
        self.recalled_in: int | None = None
        """The lane's epoch since this was given up on."""


class Courier:
    """A delivery is sent once the one before it is confirmed, so a failure never leaves a hole."""

    def __init__(
        self, producer: Producer, outputs: Outputs, on_confirmed: Callable[[Delivery], None]
    ) -> None:
        self._producer = producer
        self._outputs = outputs
        self._on_confirmed = on_confirmed
        self._pending: dict[Lane, deque[Delivery]] = {}
        self._held_bytes = self._unanswered_bytes = 0
        self._freed = asyncio.Event()

    @property
    def is_idle(self) -> bool:
        return not self._pending

    @property
    def is_full(self) -> bool:
        return self._held_bytes + self._unanswered_bytes > BUDGET_BYTES

    async def wait_for_progress(self, seconds: float) -> None:
        self._freed.clear()
        timer = asyncio.get_running_loop().call_later(seconds, self._freed.set)
        await self._freed.wait()
        timer.cancel()

    @contextmanager
    def loading(self, lane: Lane) -> Iterator[Delivery]:
        """The delivery to add to. A small one that awaits its turn takes more, to save a trip."""
        waiting = self._pending.get(lane)
        last = waiting[-1] if waiting and len(waiting) > 1 else None
        has_room = last and last.halt is None and last.input_bytes < DELIVERY_BYTES // 2
        delivery = last if last and has_room else Delivery(lane, self._producer.batch_bytes)
        start, memory_bytes = delivery.end.offset, delivery.load.memory_bytes
        yield delivery
        self._held_bytes += delivery.load.memory_bytes - memory_bytes
        if delivery is not last and (delivery.end.offset != start or delivery.halt is not None):
            lane.add_backlog(1)
            self._pending.setdefault(lane, deque()).append(delivery)
            if len(self._pending[lane]) == 1:
                self._send_next(lane)

    def review_stalls(self) -> set[Queue]:
        """The outputs that keep us waiting. If memory is short, their lanes give theirs back."""
        overdue = time.monotonic() - STALL_SECONDS
        stalled = [first for first, *_ in self._pending.values() if first.sent_at < overdue]
        queues = {p.queue for each in stalled for p in each.parcels if p in p.queue.parcels}
        self._unanswered_bytes = sum(queue.batch.size for queue in queues if queue.batch)
        if self._held_bytes + self._unanswered_bytes > BUDGET_BYTES // 2:
            for delivery in stalled:
                self._recall(delivery)
        return queues

    def _send_next(self, lane: Lane) -> None:
        waiting = self._pending[lane]
        while waiting:
            delivery = waiting[0]
            delivery.sent_at = time.monotonic()
            on_settled = partial(self._settled, delivery)
            for (topic, partition), packers in delivery.load.packers.items():
                output = self._outputs.known.get(topic)
                limit = BATCH_BYTES if output is None else output.max_bytes
                for packer in packers:
                    delivery.parcels.append(
                        self._producer.send(
                            topic, partition, limit, packer, lane.fences, on_settled
                        )
                    )
            delivery.unsettled = len(delivery.parcels)
            if delivery.unsettled:
                return
            self._confirm(waiting.popleft())
        del self._pending[lane]

    def _settled(self, delivery: Delivery, parcel: Parcel) -> None:
        if not parcel.is_written:
            self._recall(delivery)
        self._count_down(delivery)

    def _count_down(self, delivery: Delivery) -> None:
        delivery.unsettled -= 1
        if delivery.unsettled:
            return
        self._pending[delivery.lane].popleft()
        if delivery.recalled_in is None:
            self._confirm(delivery)
        else:
            self._prepare_retry(delivery, delivery.recalled_in)
        delivery.parcels.clear()  # They refer back to it, and only the collector frees a cycle.
        self._send_next(delivery.lane)

    def _confirm(self, delivery: Delivery) -> None:
        self._release(delivery)
        delivery.lane.confirm(delivery.end, delivery.input_bytes)
        delivery.lane.add_backlog(-1)
        self._on_confirmed(delivery)

    def _release(self, delivery: Delivery) -> None:
        self._held_bytes -= delivery.load.memory_bytes
        delivery.load.release()
        self._freed.set()

    def _recall(self, delivery: Delivery) -> None:
        """Send no more of it, or of those behind it. What is on the wire settles in its time."""
        if delivery.recalled_in is not None:
            return
        lane, waiting = delivery.lane, self._pending[delivery.lane]
        delivery.recalled_in = lane.rewind(delivery.start)
        while len(waiting) > 1:
            self._release(waiting.pop())
            lane.add_backlog(-1)
        self._release(delivery)
        delivery.unsettled += 1
        for parcel in delivery.parcels:
            parcel.queue.withdraw(parcel)
        self._count_down(delivery)

    def _prepare_retry(self, delivery: Delivery, epoch: int) -> None:
        """The next pass leaves out what was written, and knows what was refused."""
        lane = delivery.lane
        for parcel in delivery.parcels:
            if parcel.confirmed and delivery.reloads == lane.reloads:
                written = lane.written.setdefault(parcel.queue.topic, array("q"))
                written.extend(parcel.offsets.first(parcel.confirmed))
        refused = [parcel for parcel in delivery.parcels if parcel.refusal]
        for parcel in refused:
            self._note_refusal(lane, parcel)
        lane.add_backlog(-1)
        lane.fetch_less()
        lane.resume(epoch, after_seconds=0 if refused else STALL_SECONDS)

    def _note_refusal(self, lane: Lane, parcel: Parcel) -> None:
        topic, code = parcel.queue.topic, parcel.refusal
        offset = parcel.offsets.at(parcel.confirmed)
        if code in TOO_LARGE:
            lane.refused[offset, topic] = f"the record is larger than max.message.bytes of {topic}"
        elif lane.stop_at is None or offset < lane.stop_at.offset:
            lane.stop_at = refusal_halt(offset, topic, code)
