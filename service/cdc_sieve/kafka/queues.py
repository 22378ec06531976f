"""The records that wait for one output partition, and the one batch that is on its way there."""

from array import array
from collections.abc import Callable
from typing import Final

from cdc_sieve.events.record import Record
from cdc_sieve.kafka.packing import Batch, Packer

_BATCH_BYTES: Final = 1_000_000
"""Within the limit that a topic has by default."""

ProducerId = tuple[int, int]


class Parcel:
    """One delivery's records for one output partition.

    It is settled once no more of them will be written: the first `confirmed` were, and the next
    met the broker's error code `refusal`, if that is not 0.
    """

    def __init__(
        self, queue: "Queue", records: list[Record], on_settled: Callable[["Parcel"], None]
    ) -> None:
        self.queue = queue
        self.records = records
        self.size = len(records)
        self.confirmed = self.in_batch = self.refusal = 0
        self.on_settled = on_settled
        self._offsets: array[int] | None = None

    def offsets(self) -> "array[int]":
        """The input offset of each record."""
        if self._offsets is None:
            self._offsets = array("q", [record.offset for record in self.records])
        return self._offsets

    def let_go(self) -> None:
        """Free the records. Those in a batch stay there, as they may have been written."""
        self.offsets()
        self.records = []


class Queue:
    """A batch is resent as it is until the broker answers, so that it can spot a repeat."""

    def __init__(self, topic: str, partition: int, max_bytes: int) -> None:
        self.topic = topic
        self.partition = partition
        self.max_bytes = max_bytes
        self.parcels: dict[Parcel, None] = {}
        self.batch: Batch | None = None
        self.attempts = 0
        self.producer: ProducerId | None = None
        self.sequence = 0
        self.scheduled = False
        self.trouble: str | None = None
        self._batch_bytes = _BATCH_BYTES
        self._batched: list[Parcel] = []

    def next_batch(self, codec: int) -> Batch:
        if self.batch is None:
            packer = Packer(min(self._batch_bytes, self.max_bytes))
            for parcel in self.parcels:
                parcel.in_batch = packer.add(parcel.records, parcel.confirmed)
                if parcel.in_batch:
                    self._batched.append(parcel)
                if parcel.confirmed + parcel.in_batch < parcel.size:
                    break
            self.batch, self.attempts = packer.finish(codec), 0
        self.attempts += 1
        return self.batch

    def confirm(self, batch: Batch) -> None:
        self.sequence = (self.sequence + batch.count) % 2**31
        self.trouble = None
        for parcel in self._batched:
            parcel.confirmed += parcel.in_batch
        self.unpack()

    def narrow(self, batch: Batch) -> None:
        """Halve the batch, to get under an unknown limit or to find the one bad record."""
        self._batch_bytes = min(self._batch_bytes, self.max_bytes, batch.size) // 2
        self.unpack()

    def refuse(self, error_code: int) -> None:
        self._batch_bytes = _BATCH_BYTES
        for parcel in self._batched:
            parcel.refusal = error_code
            parcel.let_go()
        self.unpack()

    def withdraw(self, parcel: Parcel) -> None:
        parcel.let_go()
        if not parcel.in_batch:
            self._settle(parcel)

    def unpack(self) -> None:
        """Drop the batch. Its records that are not confirmed go into the next."""
        batched, self._batched, self.batch = self._batched, [], None
        for parcel in batched:
            parcel.in_batch = 0
        for parcel in batched:
            if parcel.confirmed >= len(parcel.records):
                self._settle(parcel)

    def _settle(self, parcel: Parcel) -> None:
        if parcel in self.parcels:
            del self.parcels[parcel]
            parcel.on_settled(parcel)
