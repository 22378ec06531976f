"""Sorts the sieve's writes by output partition, packs them, and counts its outcomes."""

from array import array
from typing import Final

from librt.strings import read_u32_le
from mypy_extensions import i64

from cdc_sieve.events.record import Record
from cdc_sieve.kafka.longs import Longs
from cdc_sieve.kafka.packing import BATCH_BYTES, Packer, most_bytes
from cdc_sieve.kafka.unpacking import BATCH_HEADER_BYTES
from cdc_sieve.sieve.decisions import Decision, Outcome, Write

_MIX: Final = 0x5BD1E995
_LOW_32: Final = 0xFFFFFFFF
_RECORD_BYTES: Final = 32
_PACKER_BYTES: Final = 1400
"""Roughly what Python spends on a record and on a batch, besides its bytes."""


def murmur2(key: bytes) -> i64:
    """The hash by which Java's producer places a key, with its sign bit cleared."""
    size: i64 = len(key)
    state: i64 = 0x9747B28C ^ size
    at: i64 = 0
    word: i64
    while at + 4 <= size:
        word = i64(read_u32_le(key, at)) * _MIX & _LOW_32
        state = (state * _MIX ^ (word ^ word >> 24) * _MIX) & _LOW_32
        at += 4
    if at < size:
        word = 0
        while at < size:
            size -= 1
            word = word << 8 | key[size]
        state = (state ^ word) * _MIX & _LOW_32
    state = (state ^ state >> 13) * _MIX & _LOW_32
    return (state ^ state >> 15) & 0x7FFFFFFF


def looks_hashed(records: list[Record], partition: i64, partitions: i64) -> bool:
    """Whether every key is where Java's producer puts it among that many partitions."""
    for record in records:
        key = record.key
        if key is not None and murmur2(key) % partitions != partition:
            return False
    return True


class Output:
    """What is known of an output topic."""

    __slots__ = ("is_log", "max_bytes", "partitions")

    def __init__(self, partitions: int, max_bytes: int, is_log: bool) -> None:
        self.partitions = partitions
        self.max_bytes = max_bytes
        self.is_log = is_log


class Share:
    """One output topic's part of a slice: its records by partition, in input order."""

    __slots__ = ("_keeps_partition", "_own", "_partitions", "by_partition", "max_bytes")

    def __init__(self, output: Output, partition: int, input_partitions: int) -> None:
        self._partitions = output.partitions
        self.max_bytes = output.max_bytes
        self._keeps_partition = output.partitions in (1, input_partitions)
        self._own: list[Record] = []
        self.by_partition = {partition % output.partitions: self._own}

    def add(self, record: Record) -> bool:
        """Returns whether it is sure to fit the topic."""
        key = None if self._keeps_partition else record.key
        if key is None:
            self._own.append(record)
        else:
            partition = murmur2(key) % self._partitions
            records = self.by_partition.get(partition)
            if records is None:
                self.by_partition[partition] = [record]
            else:
                records.append(record)
        return BATCH_HEADER_BYTES + most_bytes(record) <= self.max_bytes


class Sorting:
    """The writes of one slice of an input partition, by output.

    It is fit to load if `unknown` (the first offset and write for each output that has yet to be
    looked up) is empty, and each record in `oversize` fits after all.
    """

    __slots__ = ("_input_partitions", "_outputs", "_partition", "oversize", "shares", "unknown")

    def __init__(self, outputs: dict[str, Output], partition: int, input_partitions: int) -> None:
        self._outputs = outputs
        self._partition = partition
        self._input_partitions = input_partitions
        self.shares: dict[str, Share] = {}
        self.unknown: dict[str, tuple[int, Write]] = {}
        self.oversize: list[tuple[int, Write, Record]] = []

    def fill(
        self, records: list[Record], decisions: list[Decision], written: dict[str, array[int]]
    ) -> None:
        """`written` has, by topic, the input offset of each write that an earlier try made."""
        made = _count_pairs(written)
        topic = ""
        share: Share | None = None
        for index in range(len(decisions)):
            decision, source = decisions[index], records[index]
            for write in decision.writes:
                if written and _was_made(write, decision, source.offset, made):
                    continue
                if write.topic is not topic:
                    topic, share = write.topic, self._share(write, source.offset)
                if share is not None:
                    record = source if write.record is None else write.record
                    if not share.add(record):
                        self.oversize.append((source.offset, write, record))

    def _share(self, write: Write, offset: int) -> Share | None:
        share = self.shares.get(write.topic)
        if share is None:
            output = self._outputs.get(write.topic)
            if output is None:
                self.unknown.setdefault(write.topic, (offset, write))
            else:
                share = Share(output, self._partition, self._input_partitions)
                self.shares[write.topic] = share
        return share


class _Tally:
    """Counts in place, where a number in a dictionary would be a new object each time."""

    __slots__ = ("count",)

    def __init__(self) -> None:
        self.count = 0


class Load:
    """What some slices of an input partition come to: packed batches, and counts for metrics."""

    __slots__ = ("_batch_bytes", "_tallies", "memory_bytes", "packers", "timestamps_ms")

    def __init__(self, batch_bytes: int = BATCH_BYTES) -> None:
        self._batch_bytes = min(batch_bytes, BATCH_BYTES)
        self.packers: dict[tuple[str, int], list[Packer]] = {}
        self._tallies: dict[Outcome, _Tally] = {}
        self.timestamps_ms = Longs()
        self.memory_bytes = 0

    @property
    def outcomes(self) -> dict[Outcome, int]:
        return {outcome: tally.count for outcome, tally in self._tallies.items()}

    def add(
        self, records: list[Record], decisions: list[Decision], sorting: Sorting, codec: int = 0
    ) -> None:
        tallies, timestamps_ms = self._tallies, self.timestamps_ms
        for index in range(len(decisions)):
            decision = decisions[index]
            for outcome in decision.outcomes:
                tally = tallies.get(outcome)
                if tally is None:
                    tally = tallies[outcome] = _Tally()
                tally.count += 1
            if decision.writes:
                timestamps_ms.append(records[index].timestamp_ms)
        for topic, share in sorting.shares.items():
            for partition, bound in share.by_partition.items():
                if bound:
                    packers = self.packers.setdefault((topic, partition), [])
                    self._pack(packers, bound, min(share.max_bytes, self._batch_bytes), codec)

    def release(self) -> None:
        self.packers.clear()
        self.memory_bytes = 0

    def _pack(self, packers: list[Packer], records: list[Record], limit: int, codec: int) -> None:
        self.memory_bytes += _RECORD_BYTES * len(records)
        done, is_full = 0, not packers
        while done < len(records):
            if is_full:
                packers.append(Packer(limit))
                self.memory_bytes += _PACKER_BYTES
            size = packers[-1].size
            done += packers[-1].add(records, done, codec)
            self.memory_bytes += packers[-1].size - size
            is_full = True


def _was_made(
    write: Write, decision: Decision, offset: int, made: dict[tuple[int, str], int]
) -> bool:
    """A refusal since may have added a dead letter, which must not pass for another route's."""
    count = made.get((offset, write.topic), 0)
    if write.is_log:
        return count >= len([each for each in decision.writes if each.topic == write.topic])
    if count:
        made[offset, write.topic] = count - 1
    return count > 0


def _count_pairs(written: dict[str, array[int]]) -> dict[tuple[int, str], int]:
    counts: dict[tuple[int, str], int] = {}
    for topic, offsets in written.items():
        for offset in offsets:
            counts[offset, topic] = counts.get((offset, topic), 0) + 1
    return counts
