"""Membership of the consumer group, and its committed offsets."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, Final

from aiokafka import errors
from aiokafka.abc import ConsumerRebalanceListener
from aiokafka.protocol.commit import OffsetCommitRequest, OffsetFetchRequest

from cdc_sieve.kafka.assigning import Assignor
from cdc_sieve.kafka.codes import BrokerError, Code, error_name, is_retriable
from cdc_sieve.kafka.history import Partition
from cdc_sieve.kafka.notes import MOST_CHARACTERS, Note, decode_note, encode_note
from cdc_sieve.kafka.seams import Client, Coordinator

_MOVED: Final = (Code.COORDINATOR_NOT_AVAILABLE, Code.NOT_COORDINATOR)
_REBALANCING: Final = (Code.ILLEGAL_GENERATION, Code.UNKNOWN_MEMBER_ID, Code.REBALANCE_IN_PROGRESS)
_RETRY_SECONDS: Final = 0.25
_SEE_LOG: Final = "see the broker's log"
_COMMIT_FIXES: Final[dict[int, str]] = {
    Code.OFFSET_METADATA_TOO_LARGE: "raise the brokers' offset.metadata.max.bytes "
    f"to {MOST_CHARACTERS} or more",
    Code.GROUP_AUTHORIZATION_FAILED: "grant Read on the group",
    Code.TOPIC_AUTHORIZATION_FAILED: "grant Read on the topic",
}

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
        assignor: Assignor,
        on_assigned: Callable[[list[Partition]], None],
        on_revoked: Callable[[], Awaitable[None]],
    ) -> None:
        self._client = client
        self.group_id = group_id
        self._assignor = assignor
        self._on_assigned = on_assigned
        self._on_revoked = on_revoked
        self._renewed = asyncio.Event()
        self._member = OffsetCommitRequest.DEFAULT_GENERATION_ID, ""
        self._coordinator = Coordinator(
            client, group_id, session_seconds, self, self._renewed.set, assignor
        )
        self.task = self._coordinator.task
        self.subscribe = self._coordinator.subscribe
        self.rejoin = self._coordinator.request_rejoin
        self.leave = self._coordinator.leave

    def on_partitions_assigned(self, assigned: Iterable[Any]) -> None:
        self._member = self._coordinator.generation, self._coordinator.member_id
        self._client.streaks.succeeded(OffsetCommitRequest)
        if self._assignor.contested is None:
            self._assignor.last_generation = self._coordinator.generation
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
            fix = _FIXES.get(type(error), _SEE_LOG)
            return f"cannot join the group {self.group_id} ({type(error).__name__}): {fix}"
        return None

    async def offsets(self, topic: str | None = None) -> dict[Partition, tuple[int, Note]]:
        """What the group has committed, on one topic or on all, once the coordinator can tell.

        aiokafka's own call takes a coordinator that is still loading to have no offsets.
        """
        streaks = self._client.streaks
        while True:
            try:
                found = await self._ask_for_offsets(topic)
            except errors.KafkaError as error:
                if not error.retriable or streaks.keeps_failing(OffsetFetchRequest):
                    self._client.warn("offsets_unreadable", None, cause=str(error))
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                streaks.succeeded(OffsetFetchRequest)
                return found

    async def commit(self, offsets: Mapping[Partition, tuple[int, Note]]) -> list[Partition]:
        """Tries once, and returns the partitions whose offset was stored."""
        topics = defaultdict(list)
        for (topic, number), (offset, note) in offsets.items():
            topics[topic].append((number, offset, encode_note(note)))
        request = OffsetCommitRequest(self.group_id, *self._member, -1, list(topics.items()))
        try:
            response = await self._coordinator.ask(request)
        except errors.KafkaError as error:
            self._report_if_lasting(str(error))
            return []
        stored, passing = [], None
        for topic, answers in response.topics:
            for number, code in answers:
                if not code:
                    stored.append((topic, number))
                elif is_retriable(code) or code in _REBALANCING:
                    passing = error_name(code)
                    self._follow_coordinator(code)
                else:
                    fix = _COMMIT_FIXES.get(code, _SEE_LOG)
                    cause = error_name(code)
                    self._client.warn("commit_failed", code, topic=topic, cause=cause, fix=fix)
        self._report_if_lasting(passing)
        return stored

    async def _ask_for_offsets(self, only: str | None) -> dict[Partition, tuple[int, Note]]:
        response = await self._fetch_offsets(None if only is None else [only])
        if response.topics is None:  # The demo's broker cannot list a group's topics.
            response = await self._fetch_offsets(list(self._client.partition_counts))
        found = {}
        for topic, answers in response.topics:
            for number, offset, note, error_code in answers:
                if error_code != Code.UNKNOWN_TOPIC_OR_PARTITION:
                    self._check(error_code)
                if offset >= 0:
                    found[topic, number] = offset, decode_note(note or "")
        return found

    async def _fetch_offsets(self, topics: list[str] | None) -> Any:
        counts = self._client.partition_counts
        wanted = None if topics is None else [(t, list(range(counts.get(t, 0)))) for t in topics]
        response = await self._coordinator.ask(OffsetFetchRequest(self.group_id, wanted))
        self._check(response.error_code)
        return response

    def _report_if_lasting(self, cause: str | None) -> None:
        if cause is None:
            self._client.streaks.succeeded(OffsetCommitRequest)
        elif self._client.streaks.keeps_failing(OffsetCommitRequest):
            self._client.warn("commit_failed", None, cause=cause, fix=_SEE_LOG)

    def _follow_coordinator(self, error_code: int) -> None:
        if error_code in _MOVED:
            self._coordinator.coordinator_dead()

    def _check(self, error_code: int) -> None:
        if error_code:
            self._follow_coordinator(error_code)
            raise BrokerError(error_code)
