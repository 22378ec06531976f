"""Where each lane starts, and the committing of how far it has come.

Each offset is committed with its topic's id. An offset into a topic that was since deleted and
created again would otherwise skip the start of the new one.
"""

import asyncio
from collections.abc import Callable, Iterable
from typing import Final

from aiokafka import errors

from cdc_sieve.kafka.group import Group
from cdc_sieve.kafka.history import EARLIEST, LATEST, Partition, list_offsets
from cdc_sieve.kafka.lanes import NO_OFFSET, Lane
from cdc_sieve.kafka.seams import Client

_RETRY_SECONDS: Final = 0.25


class Bookmarks:
    """`on_lost(lane, offset, earliest)` hears of an offset that is no longer in its log."""

    def __init__(
        self,
        client: Client,
        group: Group,
        lanes: list[Lane],
        on_lost: Callable[[Lane, int, int], None],
    ) -> None:
        self._client = client
        self._group = group
        self._lanes = {lane.key: lane for lane in lanes}
        self._on_lost = on_lost

    async def skip_history(self, topics: Iterable[str]) -> None:
        """If the group has no offset at all, commit the end of every partition of these topics.

        That includes other replicas' partitions, as they will no longer find the group new.
        """
        while True:
            counts = self._client.partition_counts
            partitions = [(topic, n) for topic in topics for n in range(counts.get(topic, 0))]
            ends = await list_offsets(self._client, partitions, LATEST)
            if await self._offsets(None) or not partitions:
                return
            if len(ends) == len(partitions):
                ids = self._client.topic_ids
                await self._group.commit(
                    {at: (end, ids.get(at[0], "")) for at, end in ends.items()}
                )
                if await self._offsets(None):
                    return
            await self._client.refresh_after(_RETRY_SECONDS)

    async def start_lanes(self) -> None:
        found = await self._offsets(list(self._lanes)) if self._lanes else {}
        for key, lane in self._lanes.items():
            offset, topic_id = found.get(key, (NO_OFFSET, ""))
            if _is_namesake(topic_id, lane.topic_id):
                offset = NO_OFFSET
            lane.committed = offset
            lane.start_at(offset)

    async def recover(self, lane: Lane, epoch: int) -> None:
        """Move a lane whose position is out of range, and which is paused, to the earliest."""
        bounds = [await list_offsets(self._client, [lane.key], end) for end in (EARLIEST, LATEST)]
        if lane.epoch != epoch:
            return
        if not all(bounds) or bounds[0][lane.key] <= lane.cursor <= bounds[1][lane.key]:
            lane.resume(epoch, after_seconds=_RETRY_SECONDS)
            return
        if lane.confirmed != NO_OFFSET:
            self._on_lost(lane, lane.cursor, bounds[0][lane.key])
        lane.start_at(bounds[0][lane.key])

    async def update_ends(self) -> None:
        """A lane learns its end from its fetches, so one that is held up has to ask."""
        held_up = [key for key, lane in self._lanes.items() if not lane.fetchable]
        for key, end in (await list_offsets(self._client, held_up, LATEST)).items():
            self._lanes[key].end = end

    async def commit(self) -> bool:
        """Tries once, and returns whether all that is confirmed was committed."""
        due = {
            key: (lane.confirmed, lane.topic_id)
            for key, lane in self._lanes.items()
            if lane.confirmed != lane.committed
            and lane.topic_id == self._client.topic_ids.get(lane.topic)
        }
        stored = await self._group.commit(due) if due else []
        for key in stored:
            self._lanes[key].committed = due[key][0]
        return len(stored) == len(due)

    async def _offsets(self, keys: list[Partition] | None) -> dict[Partition, tuple[int, str]]:
        while True:
            try:
                return await self._group.offsets(keys)
            except errors.KafkaError as error:
                if not error.retriable:
                    self._client.warn("offsets_unreadable", None, cause=type(error).__name__)
                await asyncio.sleep(_RETRY_SECONDS)


def _is_namesake(noted_id: str, topic_id: str) -> bool:
    """Offsets that were translated from another cluster, or set by hand, are taken as they are."""
    cluster = topic_id.partition("/")[0]
    return noted_id != topic_id and noted_id.startswith(f"{cluster}/")
