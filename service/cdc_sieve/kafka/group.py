"""Membership of the consumer group, and its committed offsets."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from aiokafka import errors
from aiokafka.abc import ConsumerRebalanceListener
from aiokafka.protocol.commit import OffsetCommitRequest, OffsetFetchRequest

from cdc_sieve.kafka.history import Partition
from cdc_sieve.kafka.protocol import error_name
from cdc_sieve.kafka.seams import Client, Coordinator

_MOVED = (errors.GroupCoordinatorNotAvailableError.errno, errors.NotCoordinatorForGroupError.errno)

_FIXES = {
    errors.GroupAuthorizationFailedError: "grant Read on the group",
    errors.InvalidSessionTimeoutError: "set SIEVE_SESSION_TIMEOUT_MS within the broker's "
    "group.min.session.timeout.ms and group.max.session.timeout.ms",
    errors.InconsistentGroupProtocolError: "another application uses this group; "
    "change SIEVE_GROUP_ID",
}


class Group(ConsumerRebalanceListener):
    """A rebalance first revokes every partition, and waits for `on_revoked` to finish."""

    def __init__(
        self,
        client: Client,
        group_id: str,
        session_seconds: float,
        on_assigned: Callable[[list[Partition]], None],
        on_revoked: Callable[[], Awaitable[None]],
    ) -> None:
        self._client = client
        self._group_id = group_id
        self._on_assigned = on_assigned
        self._on_revoked = on_revoked
        self._renewed = asyncio.Event()
        self._member = OffsetCommitRequest.DEFAULT_GENERATION_ID, ""
        self._coordinator = Coordinator(client, group_id, session_seconds, self, self._renewed.set)
        self.task = self._coordinator.task
        self.subscribe = self._coordinator.subscribe
        self.rejoin = self._coordinator.request_rejoin
        self.leave = self._coordinator.leave

    def on_partitions_assigned(self, assigned: Iterable[Any]) -> None:
        self._member = self._coordinator.generation, self._coordinator.member_id
        self._on_assigned(sorted(map(tuple, assigned)))

    async def on_partitions_revoked(self, revoked: Iterable[Any]) -> None:
        # aiokafka cancels its heartbeat task next, and dies if that has not started yet.
        await asyncio.sleep(0)
        await self._on_revoked()

    def holds_lease(self) -> bool:
        """Whether no other replica can have been given our partitions."""
        return time.monotonic() < self._coordinator.lease_until

    async def wait_for_lease(self) -> None:
        while not self.holds_lease():
            self._renewed.clear()
            await self._renewed.wait()

    def take_refusal(self) -> str | None:
        """Why the broker would not have us, if so. aiokafka tries again once this is called."""
        try:
            self._coordinator.check_errors()
        except errors.KafkaError as error:
            self.rejoin()
            fix = _FIXES.get(type(error), "see the broker's log")
            return f"cannot join the group {self._group_id} ({type(error).__name__}): {fix}"
        return None

    async def offsets(
        self, partitions: Iterable[Partition] | None
    ) -> dict[Partition, tuple[int, str]]:
        """Each committed offset with its note; None asks for all. Raises KafkaError.

        aiokafka's own call takes a coordinator that is still loading to have no offsets.
        """
        asked = defaultdict(list)
        for topic, number in partitions or ():
            asked[topic].append(number)
        topics = None if partitions is None else list(asked.items())
        response = await self._coordinator.ask(OffsetFetchRequest(self._group_id, topics))
        self._check(response.error_code)
        found = {}
        for topic, answers in response.topics:
            for number, offset, note, error_code in answers:
                self._check(error_code)
                if offset >= 0:
                    found[topic, number] = offset, note or ""
        return found

    async def commit(self, offsets: Mapping[Partition, tuple[int, str]]) -> list[Partition]:
        """Tries once, and returns the partitions whose offset was stored."""
        topics = defaultdict(list)
        for (topic, number), (offset, note) in offsets.items():
            topics[topic].append((number, offset, note))
        request = OffsetCommitRequest(self._group_id, *self._member, -1, list(topics.items()))
        try:
            response = await self._coordinator.ask(request)
        except errors.KafkaError:
            return []
        stored = []
        for topic, answers in response.topics:
            for number, code in answers:
                if not code:
                    stored.append((topic, number))
                elif code in _MOVED:
                    self._coordinator.coordinator_dead()
                else:
                    self._client.warn("commit_failed", code, topic=topic, cause=error_name(code))
        return stored

    def _check(self, error_code: int) -> None:
        if error_code in _MOVED:
            self._coordinator.coordinator_dead()
        if error_code:
            raise errors.for_code(error_code)()
