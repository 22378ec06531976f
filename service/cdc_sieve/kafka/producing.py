"""An idempotent producer, in which each output partition succeeds or fails on its own."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Final

from aiokafka import TopicPartition, errors
from aiokafka.protocol.transaction import InitProducerIdRequest

from cdc_sieve.kafka.crew import Crew
from cdc_sieve.kafka.packing import Batch, Packer
from cdc_sieve.kafka.protocol import INVALID_RECORD, Produce, error_name
from cdc_sieve.kafka.queues import Parcel, ProducerId, Queue
from cdc_sieve.kafka.seams import Client, Link
from cdc_sieve.kafka.wire import produce_body

TOO_LARGE: Final = (errors.MessageSizeTooLargeError.errno, errors.RecordListTooLargeError.errno)

_REQUEST_BYTES: Final = 4 * 1024 * 1024
_BACKOFF_SECONDS: Final = 0.1
_WRITTEN: Final = (0, errors.DuplicateSequenceNumber.errno)
_ONE_RECORDS_FAULT: Final = (*TOO_LARGE, INVALID_RECORD, errors.InvalidTimestampError.errno)
_FORGOTTEN_PRODUCER: Final = (
    errors.OutOfOrderSequenceNumber.errno,
    errors.InvalidProducerEpoch.errno,
    errors.UnknownProducerId.errno,
)


class Producer:
    """One request at a time to each broker, and none without `wait_for_lease` returning first."""

    def __init__(
        self,
        client: Client,
        crew: Crew,
        codec: int,
        wait_for_lease: Callable[[], Awaitable[None]],
        on_written: Callable[[str, int, int], None],
    ) -> None:
        self.codec = codec
        self._client = client
        self._crew = crew
        self._wait_for_lease = wait_for_lease
        self._on_written = on_written
        self._queues: dict[tuple[str, int], Queue] = {}
        self._ready: dict[int, dict[Queue, None]] = {}
        self._producer: ProducerId | None = None

    def send(
        self,
        topic: str,
        partition: int,
        max_bytes: int,
        packer: Packer,
        on_settled: Callable[[Parcel], None],
    ) -> Parcel:
        queue = self._queues.get((topic, partition))
        if queue is None:
            queue = self._queues[topic, partition] = Queue(topic, partition)
        queue.max_bytes = max_bytes
        parcel = Parcel(queue, packer, on_settled)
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
        if not queue.parcels:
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
            self._forget_producer(queue)
            for parcel in list(queue.parcels):
                queue.withdraw(parcel)
            queue.drop_batch()
        self._schedule(queue)

    async def _serve(self, node_id: int) -> None:
        ready = self._ready[node_id]
        while ready:
            sent: dict[tuple[str, int], tuple[Queue, Batch]] = {}
            try:
                await self._produce(node_id, ready, sent)
            except errors.KafkaError as error:
                for queue in [*(queue for queue, _ in sent.values()), *ready]:
                    self._defer(queue, str(error))
                ready.clear()
        del self._ready[node_id]

    async def _produce(
        self,
        node_id: int,
        ready: dict[Queue, None],
        sent: dict[tuple[str, int], tuple[Queue, Batch]],
    ) -> None:
        link = await self._client.link(node_id, "produce")
        producer = self._producer or await self._new_producer(link)
        batches, size = defaultdict(list), 0
        while ready and size < _REQUEST_BYTES:
            del ready[queue := next(iter(ready))]
            if not queue.parcels:
                queue.scheduled = False
                continue
            batch = queue.next_batch(self.codec)
            if producer is None:
                queue.refuse(errors.TopicAuthorizationFailedError.errno)
                self._schedule(queue)
                continue
            queue.producer = queue.producer or producer
            header = batch.header(*queue.producer, queue.sequence)
            batches[queue.topic].append((queue.partition, [header, *batch.body]))
            sent[queue.topic, queue.partition] = queue, batch
            size += batch.size
        if not sent:
            return
        request = Produce(produce_body(batches, int(self._client.timeout_seconds * 750)))
        await self._wait_for_lease()
        for topic, partition, error_code in (await self._client.ask(link, request)).batches:
            self._handle_answer(*sent[topic, partition], error_code)

    async def _new_producer(self, link: Link) -> ProducerId | None:
        """None if we may write to no topic at all."""
        response = await self._client.ask(link, InitProducerIdRequest(None, 60_000))
        if response.error_code == errors.ClusterAuthorizationFailedError.errno:
            return None
        if response.error_code:
            raise errors.for_code(response.error_code)()
        self._producer = response.producer_id, response.producer_epoch
        return self._producer

    def _handle_answer(self, queue: Queue, batch: Batch, code: int) -> None:
        if code in _WRITTEN:
            self._on_written(queue.topic, batch.count, batch.size)
            queue.confirm(batch)
        elif code in _FORGOTTEN_PRODUCER:
            self._forget_producer(queue)
        elif errors.for_code(code).retriable:
            # Only this error proves that nothing was appended, so the batch need not be kept.
            if code == errors.NotEnoughReplicasError.errno and queue.attempts == 1:
                queue.drop_batch()
            self._defer(queue, error_name(code))
            return
        else:
            self._handle_refusal(queue, batch, code)
        self._schedule(queue)

    def _handle_refusal(self, queue: Queue, batch: Batch, code: int) -> None:
        if queue.attempts > 1 or code not in _ONE_RECORDS_FAULT:
            # The batch may be in the log, and other records under its sequence numbers
            # would then be acknowledged as repeats and dropped.
            self._forget_producer(queue)
        if code in _ONE_RECORDS_FAULT and batch.count > 1:
            queue.narrow(batch)
        else:
            queue.refuse(code)

    def _forget_producer(self, queue: Queue) -> None:
        """The queue goes on under an id that it has never used."""
        if self._producer == queue.producer:
            self._producer = None
        queue.producer, queue.sequence = None, 0
