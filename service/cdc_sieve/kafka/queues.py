"""The records that wait for one output partition, and the one batch that is on its way there."""

from collections.abc import Callable
from typing import Final

from cdc_sieve.kafka.packing import BATCH_BYTES, Batch, Packer

_MERGE_BELOW_BYTES: Final = 32 * 1024
"""Below this, packing records again costs less than a round trip of their own."""

ProducerId = tuple[int, int]


class Parcel:
    """One delivery's records for one output partition.

    It is settled once no more of them will be written: the first `confirmed` were, and the next
    met the broker's error code `refusal`, if that is not 0.
    """

    def __init__(self, queue: Queue, packer: Packer, on_settled: Callable[[Parcel], None]) -> None:
        self.queue = queue
        self.packer: Packer | None = packer
        """None once it is given up on. Records in a batch stay there: they may be written."""
        self.offsets = packer.offsets
        self.confirmed = self.in_batch = self.refusal = 0
        self.on_settled = on_settled

    @property
    def is_written(self) -> bool:
        return self.confirmed == self.offsets.count


class Queue:
    """A batch is resent as it is until the broker answers, so that it can spot a repeat."""

    def __init__(self, topic: str, partition: int) -> None:
        self.topic = topic
        self.partition = partition
        self.max_bytes = BATCH_BYTES
        self.parcels: dict[Parcel, None] = {}
        self.batch: Batch | None = None
        self.attempts = 0
        self.producer: ProducerId | None = None
        self.sequence = 0
        self.scheduled = False
        self.trouble: str | None = None
        self._batch_bytes = BATCH_BYTES
        self._batched: list[Parcel] = []

    def next_batch(self, codec: int) -> Batch:
        if self.batch is None:
            self.batch, self.attempts = self._pack().finish(codec), 0
        self.attempts += 1
        return self.batch

    def _pack(self) -> Packer:
        limit = min(self._batch_bytes, self.max_bytes)
        merged = Packer(limit)
        for parcel in self.parcels:
            packer = parcel.packer
            assert packer is not None
            stands_alone = len(self.parcels) == 1 or packer.size >= _MERGE_BELOW_BYTES
            if stands_alone and merged.count:
                break
            if (
                stands_alone
                and not parcel.confirmed
                and (packer.size <= limit or packer.count == 1)
            ):
                parcel.in_batch, self._batched = packer.count, [parcel]
                return packer
            parcel.in_batch = merged.add(packer.unpack(), parcel.confirmed)
            if parcel.in_batch:
                self._batched.append(parcel)
            if parcel.confirmed + parcel.in_batch < packer.count:
                break
        return merged

    def confirm(self, batch: Batch) -> None:
        self.sequence = (self.sequence + batch.count) % 2**31
        self.trouble = None
        for parcel in self._batched:
            parcel.confirmed += parcel.in_batch
        self.drop_batch()

    def narrow(self, batch: Batch) -> None:
        """Halve the batch, to get under an unknown limit or to find the one bad record."""
        self._batch_bytes = min(self._batch_bytes, self.max_bytes, batch.size) // 2
        self.drop_batch()

    def refuse(self, error_code: int) -> None:
        self._batch_bytes = BATCH_BYTES
        for parcel in self._batched:
            parcel.refusal = error_code
            parcel.packer = None
        self.drop_batch()

    def withdraw(self, parcel: Parcel) -> None:
        parcel.packer = None
        if not parcel.in_batch:
            self._settle(parcel)

    def drop_batch(self) -> None:
        """Its records that are not confirmed go into the next."""
        batched, self._batched, self.batch = self._batched, [], None
        for parcel in batched:
            parcel.in_batch = 0
        for parcel in batched:
            if parcel.is_written or parcel.packer is None:
                self._settle(parcel)

    def _settle(self, parcel: Parcel) -> None:
        if parcel in self.parcels:
            del self.parcels[parcel]
            parcel.on_settled(parcel)
