"""Looks into a partition's log, outside the flow of fetches and with no consumer group."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import suppress
from typing import Final

from aiokafka import TopicPartition, errors
from aiokafka.protocol.offset import OffsetRequest

from cdc_sieve.events.record import Record
from cdc_sieve.kafka.codes import BrokerError, Code, error_name, is_retriable, needs_metadata
from cdc_sieve.kafka.compression import DamagedBatchError
from cdc_sieve.kafka.lanes import DELIVERY_BYTES
from cdc_sieve.kafka.protocol import Fetch, OffsetForLeaderEpoch
from cdc_sieve.kafka.seams import Client
from cdc_sieve.kafka.unpacking import Unpacker
from cdc_sieve.kafka.wire import NO_EPOCH, READ_COMMITTED, FetchAnswer, Fetched

EARLIEST: Final = -2
LATEST: Final = -1
NO_LEADER: Final = -1

_TRIES: Final = 8
_BACKOFF_SECONDS: Final = 0.25
_THROTTLED_SECONDS: Final = 60
_READING_BACK: Final = "a Fetch of the record before a tombstone"
_FIXES: Final[dict[int, str]] = {
    Code.LEADER_NOT_AVAILABLE: "bring back a broker that holds the partition",
    Code.TOPIC_AUTHORIZATION_FAILED: "grant Read on the topic",
    Code.UNSUPPORTED_COMPRESSION_TYPE: "zstd takes Fetch version 10; use another codec upstream",
}

Partition = tuple[str, int]


def leader_of(client: Client, partition: Partition) -> int:
    node_id: int | None = client.cluster.leader_for_partition(TopicPartition(*partition))
    return NO_LEADER if node_id is None else node_id


def note_answer(client: Client, request: str, partition: Partition, code: int) -> bool:
    """Hears of a partition's error code, and returns whether it was reported: one that is final
    or that lasts is. The caller goes on trying either way."""
    if not code:
        client.streaks.succeeded((request, partition))
        return False
    if needs_metadata(code):
        client.force_metadata_update()
    # Java's producer retries CORRUPT_MESSAGE, but its consumer does not.
    may_pass = is_retriable(code) and code != Code.CORRUPT_MESSAGE
    if may_pass and not client.streaks.keeps_failing((request, partition)):
        return False
    topic, number = partition
    cause = f"{request} is answered with {error_name(code)}"
    fix = _FIXES.get(code, "see the broker's log")
    client.warn("input_unreadable", topic, topic=topic, partition=number, cause=cause, fix=fix)
    return True


async def list_offsets(
    client: Client, partitions: Iterable[Partition], which: int
) -> dict[Partition, int]:
    """The EARLIEST or LATEST (last stable) offsets, less those whose leader did not answer."""
    asked: defaultdict[int, defaultdict[str, list[tuple[int, int]]]]
    asked = defaultdict(lambda: defaultdict(list))
    for topic, number in partitions:
        if (node_id := leader_of(client, (topic, number))) == NO_LEADER:
            note_answer(client, "ListOffsets", (topic, number), Code.LEADER_NOT_AVAILABLE)
        else:
            asked[node_id][topic].append((number, which))
    found = {}

    async def ask(node_id: int) -> None:
        request = OffsetRequest(-1, READ_COMMITTED, list(asked[node_id].items()))
        try:
            response = await client.send(node_id, request)
        except errors.KafkaError:
            return  # The client reports a broker that is away.
        for topic, answers in response.topics:
            for number, error_code, _, offset in answers:
                note_answer(client, "ListOffsets", (topic, number), error_code)
                if not error_code:
                    found[topic, number] = offset

    await asyncio.gather(*map(ask, asked))
    return found


async def epoch_end(client: Client, partition: Partition, leader_epoch: int) -> int | None:
    """Where the leader's log stops holding records of this epoch or earlier ones.

    If we have read further than that, the log was cut there. None if the broker cannot say.
    Raises KafkaError.
    """
    if leader_epoch == NO_EPOCH:
        return None
    ends = await epoch_ends(client, leader_of(client, partition), {partition: leader_epoch})
    error_code, end = ends[partition]
    if error_code:
        raise BrokerError(error_code)
    return end


async def epoch_ends(
    client: Client, node_id: int, epochs: Mapping[Partition, int]
) -> dict[Partition, tuple[int, int | None]]:
    """An error code and the `epoch_end` of each of one leader's partitions. Raises KafkaError."""
    asked = defaultdict(list)
    for (topic, number), epoch in epochs.items():
        asked[topic].append((number, client.leader_epoch((topic, number)), epoch))
    ends: dict[Partition, tuple[int, int | None]] = dict.fromkeys(epochs, (0, None))
    with suppress(errors.IncompatibleBrokerVersion):
        response = await client.send(node_id, OffsetForLeaderEpoch(-1, list(asked.items())))
        for topic, answers in response.topics:
            for error_code, number, epoch, end in answers:
                note_answer(client, "OffsetForLeaderEpoch", (topic, number), error_code)
                ends[topic, number] = error_code, None if epoch == NO_EPOCH or end < 0 else end
    return ends


async def read_range(
    client: Client, partition: Partition, start: int, end: int
) -> AsyncIterator[list[Record]]:
    """The committed records from `start` up to `end`. Raises KafkaError, or DamagedBatchError."""
    while start < end:
        # A hint only: the broker always sends one whole batch.
        fetched = await _fetch(client, partition, start, min(DELIVERY_BYTES, (end - start) * 4096))
        unpacker = Unpacker(fetched.data, fetched.start, fetched.end, start, fetched.aborted)
        while unpacker.has_more() and unpacker.next_offset < end:
            yield [record for record in unpacker.take() if record.offset < end]
        if unpacker.damage is not None and unpacker.next_offset < end:
            raise DamagedBatchError(f"at offset {unpacker.next_offset} {unpacker.damage}")
        if unpacker.next_offset == start:
            return
        start = unpacker.next_offset


async def _fetch(client: Client, partition: Partition, offset: int, size: int) -> Fetched:
    """Goes on for a while through a throttle or a change of leader."""
    (topic, number), tries = partition, 0
    give_up_at = time.monotonic() + _THROTTLED_SECONDS
    while True:
        node_id, leader_epoch = leader_of(client, partition), client.leader_epoch(partition)
        request = Fetch({topic: [(number, leader_epoch, offset, size)]}, size)
        # On a link of its own, so that a fetch quota holds no other request back.
        answer: FetchAnswer = await client.send(node_id, request, group="history")
        if answer.error_code or answer.partitions:
            code = answer.error_code or answer.partitions[0].error_code
            if not code:
                return answer.partitions[0]
        elif answer.throttle_time_ms and time.monotonic() < give_up_at:
            continue
        elif answer.throttle_time_ms:
            raise BrokerError(Code.THROTTLING_QUOTA_EXCEEDED)
        else:
            code = Code.UNKNOWN_TOPIC_OR_PARTITION
        if not is_retriable(code) or (tries := tries + 1) == _TRIES:
            raise BrokerError(code)
        await client.refresh_after(_BACKOFF_SECONDS)


async def record_before(client: Client, partition: Partition, offset: int) -> Record | None:
    """The last committed record before `offset`, past any gap, marker or aborted transaction."""
    earliest = (await list_offsets(client, [partition], EARLIEST)).get(partition)
    if earliest is None:
        raise errors.LeaderNotAvailableError
    end, reach = offset, 1
    while end > earliest:
        start, last = max(earliest, end - reach), None
        try:
            async for records in read_range(client, partition, start, end):
                last = records[-1] if records else last
        except DamagedBatchError:
            pass  # The group's offset may have been moved past such a batch on purpose.
        except BrokerError as error:
            # Retention may just have removed `start`, and the next try begins later.
            if error.code != Code.OFFSET_OUT_OF_RANGE:
                note_answer(client, _READING_BACK, partition, error.code)
            raise
        note_answer(client, _READING_BACK, partition, Code.NONE)
        if last is not None:
            return last
        end, reach = start, reach * 8
    return None
