"""One life of the agent: it connects, joins the group and works shift after shift."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable, Iterable
from typing import Final

from cdc_sieve.events.tables import table_in_topic
from cdc_sieve.kafka.assigning import Assignor
from cdc_sieve.kafka.bookmarks import Bookmarks
from cdc_sieve.kafka.compression import CODECS
from cdc_sieve.kafka.crew import Crew
from cdc_sieve.kafka.destinations import Destinations
from cdc_sieve.kafka.fetching import Chunk
from cdc_sieve.kafka.group import Group
from cdc_sieve.kafka.history import Partition
from cdc_sieve.kafka.seams import METADATA_INTERVAL_SECONDS, Client
from cdc_sieve.kafka.security import Connection
from cdc_sieve.sieve.sifting import Sieve
from cdc_sieve.worker.logs import RateLimiter, log
from cdc_sieve.worker.problems import Kind
from cdc_sieve.worker.settings import Settings
from cdc_sieve.worker.shift import Shift
from cdc_sieve.worker.status import Status

_TICK_SECONDS: Final = 0.5
_SILENCE_SECONDS: Final = 2 * METADATA_INTERVAL_SECONDS
_CATCH_UP_SECONDS: Final = 60
_LEAST_TIMEOUT_SECONDS: Final = 5


class RefusedError(Exception):
    """The cluster will not let us in, and waiting will not change that."""


class Relay:
    """Outlives the agent's restarts. Each call of `run` starts from the committed offsets."""

    def __init__(
        self,
        settings: Settings,
        connection: Connection,
        status: Status,
        hand_over: Callable[[list[Chunk]], Awaitable[None]],
    ) -> None:
        self._settings = settings
        self._session_seconds = settings.session_timeout_ms / 1000
        self._connection = connection
        self._status = status
        self._hand_over = hand_over
        self._sieve = Sieve(status.rules, settings.mask_key_bytes())
        self._sieve.input_topics = self._input_topics
        self._destinations = Destinations(status.rules)
        self._assignor = Assignor(self._destinations)
        self._limiter = RateLimiter()
        self._skips_history = settings.start_from == "latest"
        self._has_connected = self._is_stopping = False
        self._check_entries_by: float | None = None
        self._idle_entries: set[str] = set()
        self._topics: set[str] | None = None
        self._former_outputs: set[str] = set()
        self._shift: Shift | None = None
        self._group: Group | None = None
        self._client: Client
        self._ended: asyncio.Future[None] | None = None
        self._shift_change = asyncio.Lock()

    async def run(self) -> None:
        """Returns after `stop`, and raises what any of its tasks raises. Either way it drains."""
        if self._is_stopping:
            return
        self._ended = asyncio.get_running_loop().create_future()
        timeout_seconds = max(self._session_seconds, _LEAST_TIMEOUT_SECONDS)
        self._client = Client(self._connection, timeout_seconds, self._warn)
        crew = Crew(self._fail)
        try:
            crew.spawn(self._pulse())
            crew.spawn(self._join(crew))
            await self._ended
        finally:
            await self._end_shift()
            group, self._group, self._topics = self._group, None, None
            await crew.dismiss()
            if group is not None:
                await group.leave()
            await self._client.close()

    def stop(self) -> None:
        self._is_stopping = self._status.draining = True
        if self._ended is not None and not self._ended.done():
            self._ended.set_result(None)

    async def sift(self, chunks: list[Chunk]) -> None:
        self._status.beat()
        chunks.reverse()
        while chunks and self._shift is not None:
            await self._shift.sifter.sift(chunks.pop())
        chunks.clear()

    def use(self, sieve: Sieve) -> None:
        self._sieve, self._idle_entries = sieve, set()
        sieve.input_topics = self._input_topics
        self._destinations.use(sieve.rules)
        self._check_entries_by = time.monotonic() + _CATCH_UP_SECONDS
        if self._shift is not None:
            self._shift.use(sieve)
        if self._assignor.review_rules() and self._group is not None:
            self._group.rejoin()
        self._follow_metadata()

    def _input_topics(self) -> Iterable[str]:
        return self._topics or ()

    def _warn(self, event: str, key: Hashable, **fields: object) -> None:
        self._status.problems.warned(event, fields)
        self._limiter.log(log.warning, event, key, **fields)

    def _fail(self, error: BaseException) -> None:
        if self._ended is not None and not self._ended.done():
            self._ended.set_exception(error)

    async def _pulse(self) -> None:
        """An empty fetch shows that an agent with nothing to do is still there."""
        while True:
            await self._hand_over([])
            await asyncio.sleep(min(_TICK_SECONDS * 4, self._settings.stuck_after_seconds / 4))

    async def _join(self, crew: Crew) -> None:
        client = self._client
        crew.adopt(client.start())
        while not await client.force_metadata_update():
            obstacle = await self._connection.obstacle()
            if obstacle is not None and obstacle.refused and not self._has_connected:
                raise RefusedError(obstacle.cause)
            self._wait_because(client.failure if obstacle is None else obstacle.cause)
            await asyncio.sleep(_TICK_SECONDS)
        self._has_connected = True
        self._check_entries_by = time.monotonic() + _CATCH_UP_SECONDS
        settings, session_seconds = self._settings, self._session_seconds
        group = Group(
            client,
            settings.group_id,
            session_seconds,
            self._assignor,
            self._begin_shift,
            self._end_shift,
        )
        self._group = group
        crew.adopt(group.task)
        client.cluster.add_listener(lambda _: self._follow_metadata())
        self._follow_metadata()
        await self._watch(group)

    async def _watch(self, group: Group) -> None:
        refusal = None
        while True:
            refusal = group.take_refusal() or (None if self._shift else refusal)
            if time.monotonic() - self._client.metadata_at > _SILENCE_SECONDS:
                await self._explain_silence()
            elif self._shift is not None and not group.holds_lease():
                self._wait_because("the group's coordinator does not answer, so writes are on hold")
            else:
                self._wait_because(refusal)
            self._warn_of_idle_entries()
            self._clear_used_entries(self._sieve.entries_seen)
            await asyncio.sleep(_TICK_SECONDS)

    async def _explain_silence(self) -> None:
        """Finding the cause can take seconds, in which the page must not stay green."""
        cause, problems = "no broker answers", self._status.problems
        if self._status.waiting_for_broker is None:
            problems.report(Kind.WAITING_FOR_BROKER, "", cause)
        try:
            obstacle = await self._connection.obstacle()
        finally:
            problems.clear(Kind.WAITING_FOR_BROKER)
        self._wait_because(cause if obstacle is None else obstacle.cause)

    def _wait_because(self, cause: str | None) -> None:
        if cause is not None:
            self._warn("waiting_for_broker", None, cause=cause)
        elif self._status.waiting_for_broker is not None:
            log.info("broker_reached")
        self._status.waiting_for_broker = cause

    def _follow_metadata(self) -> None:
        if self._group is None:
            return
        rules = self._sieve.rules
        topics = self._choose_topics()
        self._status.follow_topics(self._client.cluster.topics())
        for topic in set(rules.exact_topics) - topics:
            cause = "it does not exist yet, or we lack the right to describe it"
            fix = "create it, or grant Read on it"
            self._warn("input_missing", topic, topic=topic, cause=cause, fix=fix)
        if topics != self._topics:
            known, self._topics = self._topics or set(), topics
            added, removed = sorted(topics - known), sorted(known - topics)
            log.info("subscribed", topics=len(topics), added=added, removed=removed)
            self._group.subscribe(topics)
            if self._idle_entries:
                self._clear_used_entries(self._entries_named_by(added))
            if self._shift is not None:
                self._shift.keep_to(topics)
        if self._shift is not None:
            self._shift.follow_metadata()

    def _choose_topics(self) -> set[str]:
        topics = set(filter(self._sieve.rules.reads, self._client.cluster.topics()))
        former = set(filter(self._destinations.is_former_output, topics))
        for topic in sorted(former - self._former_outputs):
            cause = "a pattern fits it, but this group has written to it"
            kind = Kind.FORMER_OUTPUT_NOT_READ
            self._warn(kind.label, topic, topic=topic, cause=cause, fix=kind.fix)
        self._former_outputs = former
        return topics - former

    def _begin_shift(self, partitions: list[Partition]) -> None:
        if self._group is None or self._ended is None or self._ended.done():
            return
        log.info("partitions_assigned", partitions=len(partitions))
        self._status.assign(partitions)
        self._report_sharing()
        compression = self._settings.compression
        try:
            self._shift = Shift(
                self._client,
                self._group,
                partitions,
                self._sieve,
                self._destinations,
                None if compression == "input" else CODECS[compression],
                self._status,
                self._hand_over,
                self._follow_metadata,
                self._fail,
            )
            self._shift.start(self._choose_start)
        except Exception as error:  # noqa: BLE001 - aiokafka would only log it, and leave us idle
            self._fail(error)

    def _report_sharing(self) -> None:
        group_id, kind = self._settings.group_id, Kind.GROUP_SHARED
        self._status.problems.clear(kind)
        if (topic := self._assignor.contested) is not None:
            cause = (
                f"other members of the group {group_id} read {topic} and write none of these "
                "rules' outputs, so this replica takes no partition while they are there"
            )
            self._status.problems.report(kind, group_id, cause)
            log.error(kind.label, group=group_id, cause=cause, fix=kind.fix)

    async def _choose_start(self, bookmarks: Bookmarks) -> None:
        if not self._skips_history or self._assignor.contested is not None:
            return
        skipped = await bookmarks.skip_history(self._topics or ())
        self._skips_history = False
        for (topic, partition), offsets in skipped.items():
            if offsets:
                self._status.skipped_offsets((topic, partition), len(offsets))
                log.warning(
                    "offsets_skipped",
                    topic=topic,
                    partition=partition,
                    offset=offsets.start,
                    resumed_at=offsets.stop,
                    cause="the group has no offsets, and SIEVE_START_FROM is latest",
                    fix=Kind.OFFSETS_SKIPPED.fix,
                )

    async def _end_shift(self) -> None:
        async with self._shift_change:
            shift, self._shift = self._shift, None
            if shift is not None:
                try:
                    await shift.end()
                except Exception as error:
                    self._fail(error)  # In a rebalance, aiokafka would swallow it.
                    raise
                finally:
                    self._status.joined = False

    def _warn_of_idle_entries(self) -> None:
        """Once the backlog has had its chance to show tables that no topic is named after."""
        if self._check_entries_by is None or self._shift is None or not self._topics:
            return
        if self._assignor.contested is not None:
            self._check_entries_by = time.monotonic() + _CATCH_UP_SECONDS
            return
        if not self._shift.is_caught_up() and time.monotonic() < self._check_entries_by:
            return
        self._check_entries_by, kind = None, Kind.TABLE_ENTRY_UNUSED
        used = self._entries_named_by(self._topics) | self._sieve.entries_seen
        entries = {entry.pattern.text for entry in self._sieve.rules.written.tables}
        self._idle_entries = entries - used - {"*"}
        cause = "it fits no subscribed topic and no event seen so far"
        self._status.problems.replace(kind, dict.fromkeys(sorted(self._idle_entries), cause))
        for name in sorted(self._idle_entries):
            log.warning(kind.label, entry=name, cause=cause, fix=kind.fix)

    def _entries_named_by(self, topics: Iterable[str]) -> set[str]:
        entries = (self._sieve.rules.table_entry(topic, table_in_topic(topic)) for topic in topics)
        return {entry.pattern.text for entry in entries if entry}

    def _clear_used_entries(self, used: set[str]) -> None:
        for name in self._idle_entries & used:
            self._idle_entries.remove(name)
            self._status.problems.clear(Kind.TABLE_ENTRY_UNUSED, name)
