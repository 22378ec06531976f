"""An idempotent producer, in which each output partition succeeds or fails on its own."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Final

from aiokafka import TopicPartition, errors
from aiokafka.protocol.transaction import InitProducerIdRequest

from cdc_sieve.kafka.codes import BrokerError, Code, error_name, is_retriable
from cdc_sieve.kafka.crew import Crew
from cdc_sieve.kafka.fencing import OWN_EPOCHS, Fence
from cdc_sieve.kafka.group import Group
from cdc_sieve.kafka.packing import Batch, Packer
from cdc_sieve.kafka.protocol import Produce
from cdc_sieve.kafka.queues import Parcel, Queue
from cdc_sieve.kafka.seams import Client
from cdc_sieve.kafka.wire import produce_body

TOO_LARGE: Final = frozenset[int]({Code.MESSAGE_TOO_LARGE, Code.RECORD_LIST_TOO_LARGE})
HUNG_UP: Final = -100
"""In place of an error code, for a record whose request the broker will not even read."""

_BACKOFF_SECONDS: Final = 0.1
_FRAMING_BYTES: Final = 300
"""Enough for a request's header, or for a batch's topic name and partition."""
_LEAST_REQUEST_BYTES: Final = 16 * 1024
_MOST_HANG_UPS: Final = 8
"""Enough that a bad network is not taken for a limit: a batch that is split may be doubled."""

_WRITTEN: Final = frozenset[int]({Code.NONE, Code.DUPLICATE_SEQUENCE_NUMBER})
_ONE_RECORDS_FAULT: Final = TOO_LARGE | {Code.INVALID_RECORD, Code.INVALID_TIMESTAMP}
_NOT_APPENDED: Final = _ONE_RECORDS_FAULT | {Code.TOPIC_AUTHORIZATION_FAILED}
_FENCED: Final = frozenset[int]({Code.INVALID_PRODUCER_EPOCH, Code.PRODUCER_FENCED})
_FORGOTTEN: Final = frozenset[int]({Code.OUT_OF_ORDER_SEQUENCE_NUMBER, Code.UNKNOWN_PRODUCER_ID})


class _Request:
    def __init__(self) -> None:
        self.batches: dict[tuple[str, int], tuple[Queue, Batch]] = {}
        self.size = _FRAMING_BYTES
        self.was_sent = False


class Producer:
    """One request at a time to each broker, and none without the group's lease.

    It has one id, which must be committed as a fence before anything is sent. Once `is_spent`,
    it writes no more, and the next assignment starts again from the committed offsets.
    """

    def __init__(
        self, client: Client, crew: Crew, group: Group, on_written: Callable[[str, int, int], None]
    ) -> None:
        self.is_spent = False
        self._client = client
        self._crew = crew
        self._group = group
        self._on_written = on_written
        self._queues: dict[tuple[str, int], Queue] = {}
        self._ready: dict[int, dict[Queue, None]] = {}
        self._throttled_until: dict[int | None, float] = {}
        self._request_bytes: int = client.max_request_bytes
        self._id = -1
        self._asking_for_id = asyncio.Lock()

    @property
    def batch_bytes(self) -> int:
        """The most that fits a request."""
        return self._request_bytes - 2 * _FRAMING_BYTES

    @property
    def has_unanswered(self) -> bool:
        return any(queue.unanswered for queue in self._queues.values())

    def is_throttled(self, queue: Queue) -> bool:
        return time.monotonic() < self._throttled_until.get(self._leader(queue), 0)

    async def producer_id(self) -> int | None:
        """None if we may write to no topic at all. Raises KafkaError."""
        async with self._asking_for_id:
            if self._id < 0:
                link = await self._client.controller_link()
                answer = await self._client.ask(link, InitProducerIdRequest(None, 60_000))
                if answer.error_code == Code.CLUSTER_AUTHORIZATION_FAILED:
                    return None
                if answer.error_code:
                    raise BrokerError(answer.error_code)
                self._id = answer.producer_id
        return self._id

    def send(
        self,
        topic: str,
        partition: int,
        max_bytes: int,
        packer: Packer,
        fences: tuple[Fence, ...],
        on_settled: Callable[[Parcel], None],
    ) -> Parcel:
        queue = self._queues.get((topic, partition))
        if queue is None:
            queue = self._queues[topic, partition] = Queue(topic, partition)
        queue.max_bytes = max_bytes
        parcel = Parcel(queue, packer, on_settled, fences)
        queue.parcels[parcel] = None
        if not queue.scheduled:
            queue.scheduled = True
            self._schedule(queue)
        return parcel

    def disconnect(self) -> None:
        for queue in self._queues.values():
            queue.parcels.clear()
        self._client.disconnect("produce")

    def _schedule(self, queue: Queue) -> None:
        if queue.epoch >= OWN_EPOCHS:
            self._give_up()
        elif not queue.parcels:
            queue.scheduled = False
        elif (node_id := self._leader(queue)) is None or node_id < 0:
            self._defer(queue, "the partition has no leader")
        elif node_id in self._ready:
            self._ready[node_id][queue] = None
        else:
            self._ready[node_id] = {queue: None}
            self._crew.spawn(self._serve(node_id))

    def _leader(self, queue: Queue) -> int | None:
        """None if there is no such partition, and -1 if it has no leader."""
        partition = TopicPartition(queue.topic, queue.partition)
        node_id: int | None = self._client.cluster.leader_for_partition(partition)
        return node_id

    def _defer(self, queue: Queue, trouble: str) -> None:
        queue.trouble = trouble
        self._crew.spawn(self._retry(queue))

    async def _retry(self, queue: Queue) -> None:
        await self._client.refresh_after(_BACKOFF_SECONDS)
        if self._leader(queue) is None:
            # The topic was deleted. Its senders will create it again.
            queue.start_over()
            queue.fenced.forget()
            for parcel in list(queue.parcels):
                queue.withdraw(parcel)
            queue.drop_batch()
        self._schedule(queue)

    async def _serve(self, node_id: int) -> None:
        ready = self._ready[node_id]
        while ready and not self.is_spent:
            request = _Request()
            try:
                await self._produce(node_id, ready, request)
                continue
            except errors.KafkaError as error:
                cause, timed_out = str(error), isinstance(error.__context__, TimeoutError)
            if request.was_sent and not timed_out:
                await self._suspect_size(node_id, request)
            for queue in [*(queue for queue, _ in request.batches.values()), *ready]:
                self._defer(queue, cause)
            ready.clear()
        del self._ready[node_id]

    async def _produce(self, node_id: int, ready: dict[Queue, None], request: _Request) -> None:
        # That waits out a throttle. A muted socket is read later, perhaps after a rebalance.
        link = await self._client.link(node_id, "produce")
        self._fill(request, ready)
        if not request.batches:
            return
        batches = defaultdict(list)
        for queue, batch in request.batches.values():
            batches[queue.topic].append((queue.partition, [queue.header(self._id), *batch.body]))
        produce = Produce(produce_body(batches, int(self._client.timeout_seconds * 750)))
        await self._group.wait_for_lease()
        request.was_sent = True
        for queue, _ in request.batches.values():
            queue.attempts += 1
            queue.unanswered += queue.fence is None
        answer = await self._client.ask(link, produce)
        if answer.throttle_time_ms:
            self._throttled_until[node_id] = time.monotonic() + answer.throttle_time_ms / 1000
        for topic, partition, error_code in answer.batches:
            queue, batch = request.batches[topic, partition]
            self._handle_answer(queue, batch, error_code)

    def _fill(self, request: _Request, ready: dict[Queue, None]) -> None:
        while ready:
            queue = next(iter(ready))
            if queue.parcels:
                queue.max_bytes = min(queue.max_bytes, self.batch_bytes)
                batch = queue.next_batch()
                size = request.size + _FRAMING_BYTES + batch.size
                if request.batches and size > self._request_bytes:
                    return
                request.batches[queue.topic, queue.partition], request.size = (queue, batch), size
            else:
                queue.scheduled = False
            del ready[queue]

    def _handle_answer(self, queue: Queue, batch: Batch, code: int) -> None:
        queue.unanswered -= queue.fence is None
        if code in _WRITTEN:
            self._on_written(queue.topic, batch.count, batch.size)
            queue.confirm(batch)
        elif queue.fence is not None and (code in _FENCED or code in _FORGOTTEN):
            queue.pass_fence(queue.fence)
        elif code in _FENCED:
            cause = "another replica has taken over its input, so the write was refused"
            self._client.warn("write_fenced", None, topic=queue.topic, cause=cause)
            self._give_up()
        elif code in _FORGOTTEN:
            queue.start_over()
        elif is_retriable(code):
            # Only this error proves that nothing was appended, so the batch need not be kept.
            if code == Code.NOT_ENOUGH_REPLICAS and queue.attempts == 1 and queue.fence is None:
                queue.drop_batch()
            self._defer(queue, error_name(code))
            return
        else:
            self._handle_refusal(queue, batch, code)
        self._schedule(queue)

    def _handle_refusal(self, queue: Queue, batch: Batch, code: int) -> None:
        if queue.attempts > 1 or code not in _NOT_APPENDED:
            queue.start_over()
        if code in _ONE_RECORDS_FAULT and batch.count > 1:
            queue.narrow(batch)
        else:
            queue.refuse(code)

    def _give_up(self) -> None:
        self.is_spent = True
        self._group.rejoin()

    async def _suspect_size(self, node_id: int, request: _Request) -> None:
        """A broker says nothing of a request that is past its limit: it hangs up."""
        if request.size <= _LEAST_REQUEST_BYTES:
            return
        try:
            await self._client.send(node_id, Produce(produce_body({}, 0)), group="produce")
        except errors.KafkaError:
            return
        for queue, _ in request.batches.values():
            queue.hang_ups += 1
        if all(queue.hang_ups < _MOST_HANG_UPS for queue, _ in request.batches.values()):
            return
        self._request_bytes = max(min(self._request_bytes, request.size // 2), _LEAST_REQUEST_BYTES)
        self._client.warn(
            "request_too_large",
            node_id,
            broker=node_id,
            cause=f"it hangs up on requests of {request.size} bytes, "
            f"so they are now kept to {self._request_bytes}",
            fix="set SIEVE_MAX_REQUEST_BYTES within the broker's socket.request.max.bytes",
        )
        for queue, batch in request.batches.values():
            queue.hang_ups = 0
            if batch.size > self.batch_bytes and batch.count > 1:
                queue.start_over()
                queue.drop_batch()
            elif len(request.batches) == 1:
                queue.start_over()
                queue.refuse(HUNG_UP)
