"""The records that wait for one output partition, and the one batch that is on its way there."""

from collections.abc import Callable
from typing import Final

from cdc_sieve.kafka.fencing import Fence, Fenced
from cdc_sieve.kafka.packing import BATCH_BYTES, Batch, Packer

_MERGE_BELOW_BYTES: Final = 32 * 1024
"""Below this, packing records again costs less than a round trip of their own."""
_NARROW_BATCHES: Final = 16
"""How many must pass after a refusal before larger ones are tried again."""


class Parcel:
    """One delivery's records for one output partition, which must first know of `fences`.

    It is settled once no more of them will be written: the first `confirmed` were, and the next
    met the broker's error code `refusal`, if that is not 0.
    """

    def __init__(
        self,
        queue: Queue,
        packer: Packer,
        on_settled: Callable[[Parcel], None],
        fences: tuple[Fence, ...] = (),
    ) -> None:
        self.queue = queue
        self.packer: Packer | None = packer
        """None once it is given up on. Records in a batch stay there: they may be written."""
        self.offsets = packer.offsets
        self.fences = fences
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
        self.attempts = self.hang_ups = 0
        self.epoch = self.sequence = 0
        self.unanswered = 0
        """Batches under our own id that the broker could still take."""
        self.fence: Fence | None = None
        """The batch goes under this, and not under our own id."""
        self.fenced = Fenced()
        self.scheduled = False
        self.trouble: str | None = None
        self._fence_delivers = False
        self._batch_bytes = BATCH_BYTES
        self._narrow_batches = 0
        self._batched: list[Parcel] = []

    def next_batch(self) -> Batch:
        if self.batch is None:
            packer = self._pack()
            self.batch, self.attempts, self.hang_ups = packer.finish(packer.codec), 0, 0
        return self.batch

    def header(self, producer_id: int) -> bytes:
        batch, fence = self.next_batch(), self.fence
        if fence is None:
            return batch.header(producer_id, self.epoch, self.sequence)
        return batch.header(fence.producer_id, fence.epoch, 0)

    def _pack(self) -> Packer:
        limit = min(self._batch_bytes, self.max_bytes)
        merged = Packer(limit)
        for parcel in self.parcels:
            packer = parcel.packer
            assert packer is not None
            if parcel.fences and (missing := self.fenced.missing(parcel.fences)):
                return merged if merged.count else self._pack_fence(parcel, packer, missing)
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
            parcel.in_batch = merged.add(packer.unpack(), parcel.confirmed, packer.codec)
            if parcel.in_batch:
                self._batched.append(parcel)
            if parcel.confirmed + parcel.in_batch < packer.count:
                break
        return merged

    def _pack_fence(self, parcel: Parcel, packer: Packer, missing: list[Fence]) -> Packer:
        """Kafka takes no empty batch, so the parcel's next record goes under each fence.

        Only the last of these delivers it, as a late write could still follow the others.
        """
        self.fence = missing[0]
        self._fence_delivers = self.fenced.use(missing[0]) and len(missing) == 1
        alone = Packer(0)
        parcel.in_batch = alone.add(packer.unpack(), parcel.confirmed, packer.codec)
        self._batched = [parcel]
        return alone

    def confirm(self, batch: Batch) -> None:
        self.trouble = None
        if self.fence is not None and not self._fence_delivers:
            self.pass_fence(self.fence)
            return
        if self.fence is None:
            self.sequence, self.unanswered = (self.sequence + batch.count) % 2**31, 0
        else:
            self.fenced.add(self.fence)
        if self._narrow_batches:
            self._narrow_batches -= 1
        elif self._batch_bytes < BATCH_BYTES:
            self._batch_bytes = min(2 * self._batch_bytes + 1, BATCH_BYTES)
        for parcel in self._batched:
            parcel.confirmed += parcel.in_batch
        self.drop_batch()

    def pass_fence(self, fence: Fence) -> None:
        """The partition has seen this epoch or a higher one. The record is still to be sent."""
        self.fenced.add(fence)
        self.drop_batch()

    def start_over(self) -> None:
        """Other records under a batch's sequence numbers would be taken for it, and dropped."""
        if self.fence is None:
            self.epoch, self.sequence = self.epoch + 1, 0

    def narrow(self, batch: Batch) -> None:
        """Halve the batch, to get under an unknown limit or to find the one bad record."""
        self._batch_bytes = min(self._batch_bytes, self.max_bytes, batch.size) // 2
        self._narrow_batches = _NARROW_BATCHES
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
        batched, self._batched, self.batch, self.fence = self._batched, [], None, None
        for parcel in batched:
            parcel.in_batch = 0
        for parcel in batched:
            if parcel.is_written or parcel.packer is None:
                self._settle(parcel)

    def _settle(self, parcel: Parcel) -> None:
        if parcel in self.parcels:
            del self.parcels[parcel]
            parcel.on_settled(parcel)
