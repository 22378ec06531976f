"""Reads the newest records of partitions. It joins no group, and writes and commits nothing."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiokafka import errors

from cdc_sieve.events.record import Record
from cdc_sieve.kafka.codes import BrokerError, Code
from cdc_sieve.kafka.compression import DamagedBatchError
from cdc_sieve.kafka.history import EARLIEST, LATEST, Partition, list_offsets, read_range
from cdc_sieve.kafka.seams import Client, Warn
from cdc_sieve.kafka.security import Connection

_TIMEOUT_SECONDS = 15
_CAUSES: dict[int, str] = {
    Code.TOPIC_AUTHORIZATION_FAILED: "we may not read it; grant Read on the topic",
    Code.THROTTLING_QUOTA_EXCEEDED: "a quota turns every fetch away; raise consumer_byte_rate",
}


class SamplingError(Exception):
    """The cluster, or one partition, cannot be read."""


class Sampler:
    """`topics` holds the partition numbers of every topic that we may see."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._earliest: dict[Partition, int] = {}
        self._ends: dict[Partition, int] = {}
        listed = client.cluster.partitions_for_topic
        self.topics: dict[str, list[int]] = {
            topic: sorted(listed(topic)) for topic in sorted(client.cluster.topics())
        }

    async def locate(self, partitions: list[Partition]) -> None:
        """Find where these begin and end, in two requests to each broker."""
        self._earliest = await list_offsets(self._client, partitions, EARLIEST)
        self._ends = await list_offsets(self._client, partitions, LATEST)

    async def newest(self, partition: Partition, count: int) -> AsyncIterator[list[Record]]:
        """The committed records among a located partition's last offsets, a slice at a time."""
        earliest, end = self._earliest.get(partition), self._ends.get(partition)
        if earliest is None or end is None:
            raise SamplingError(self._client.failure or "a partition has no leader")
        start = max(earliest, end - count)
        try:
            async for records in read_range(self._client, partition, start, end):
                # This tombstone's delete was cut off, and it would be judged wrongly alone.
                if records and records[0].offset == start > earliest and not records[0].has_value:
                    del records[0]
                yield records
        except DamagedBatchError as error:
            raise SamplingError(f"in partition {partition[1]}, the record batch {error}") from None
        except BrokerError as error:
            raise SamplingError(_CAUSES.get(error.code, str(error))) from None
        except errors.KafkaError as error:
            raise SamplingError(str(error)) from None


@asynccontextmanager
async def sampler(connection: Connection, warn: Warn) -> AsyncIterator[Sampler]:
    if obstacle := await connection.obstacle():
        raise SamplingError(obstacle.cause)
    client = Client(connection, _TIMEOUT_SECONDS, warn)
    client.start()
    try:
        if not await client.force_metadata_update():
            raise SamplingError(client.failure)
        yield Sampler(client)
    finally:
        await client.close()
