"""Looks into a partition's log, outside the flow of fetches and with no consumer group."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from typing import Final

from aiokafka import TopicPartition, errors
from aiokafka.protocol.offset import OffsetRequest

from cdc_sieve.events.record import Record
from cdc_sieve.kafka.codes import BrokerError
from cdc_sieve.kafka.compression import DamagedBatchError
from cdc_sieve.kafka.lanes import DELIVERY_BYTES
from cdc_sieve.kafka.protocol import Fetch, OffsetForLeaderEpoch
from cdc_sieve.kafka.seams import Client
from cdc_sieve.kafka.unpacking import Unpacker
from cdc_sieve.kafka.wire import NO_EPOCH, READ_COMMITTED

EARLIEST: Final = -2
LATEST: Final = -1

Partition = tuple[str, int]


def _leader(client: Client, partition: Partition) -> int:
    node_id: int | None = client.cluster.leader_for_partition(TopicPartition(*partition))
    return -1 if node_id is None else node_id


async def list_offsets(
    client: Client, partitions: Iterable[Partition], which: int
) -> dict[Partition, int]:
    """The EARLIEST or LATEST (last stable) offsets, less those whose leader did not answer."""
    asked: defaultdict[int, defaultdict[str, list[tuple[int, int]]]]
    asked = defaultdict(lambda: defaultdict(list))
    for topic, number in partitions:
        asked[_leader(client, (topic, number))][topic].append((number, which))
    found = {}

    async def ask(node_id: int) -> None:
        request = OffsetRequest(-1, READ_COMMITTED, list(asked[node_id].items()))
        try:
            response = await client.send(node_id, request)
        except errors.KafkaError:
            return
        for topic, answers in response.topics:
            for number, error_code, _, offset in answers:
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
    topic, number = partition
    asked = [(topic, [(number, client.leader_epoch(partition), leader_epoch)])]
    try:
        response = await client.send(_leader(client, partition), OffsetForLeaderEpoch(-1, asked))
    except errors.IncompatibleBrokerVersion:
        return None
    ((_, ((error_code, _, epoch, end),)),) = response.topics
    if error_code:
        raise BrokerError(error_code)
    return None if epoch == NO_EPOCH or end < 0 else int(end)


async def read_range(
    client: Client, partition: Partition, start: int, end: int
) -> AsyncIterator[list[Record]]:
    """The committed records from `start` up to `end`. Raises KafkaError, or DamagedBatchError."""
    topic, number = partition
    while start < end:
        # A hint only: the broker always sends one whole batch.
        size = min(DELIVERY_BYTES, (end - start) * 4096)
        request = Fetch({topic: [(number, client.leader_epoch(partition), start, size)]}, size)
        response = await client.send(_leader(client, partition), request)
        if response.error_code:
            raise errors.for_code(response.error_code)()
        (fetched,) = response.partitions
        if fetched.error_code:
            raise errors.for_code(fetched.error_code)()
        unpacker = Unpacker(fetched.data, fetched.start, fetched.end, start, fetched.aborted)
        while unpacker.has_more() and unpacker.next_offset < end:
            yield [record for record in unpacker.take() if record.offset < end]
        if unpacker.damage is not None and unpacker.next_offset < end:
            raise DamagedBatchError(f"at offset {unpacker.next_offset} {unpacker.damage}")
        if unpacker.next_offset == start:
            return
        start = unpacker.next_offset


async def record_before(client: Client, partition: Partition, offset: int) -> Record | None:
    """The last committed record before `offset`, past any gap, marker or aborted transaction."""
    earliest = (await list_offsets(client, [partition], EARLIEST)).get(partition)
    if earliest is None:
        raise errors.LeaderNotAvailableError
    end, reach = offset, 1
    while end > earliest:
        start, last = max(earliest, end - reach), None
        # The group's offset may have been moved past such a batch on purpose.
        with suppress(DamagedBatchError):
            async for records in read_range(client, partition, start, end):
                last = records[-1] if records else last
        if last is not None:
            return last
        end, reach = start, reach * 8
    return None
