"""Looks output topics up, and creates those that are missing in the image of their input."""

import asyncio
import sys
from contextlib import suppress
from itertools import batched, islice
from typing import Final, NamedTuple

from aiokafka import errors

from cdc_sieve.kafka.codes import BrokerError, Code, error_name, is_retriable
from cdc_sieve.kafka.configs import MAX_BYTES, Config, default_replicas, topic_configs
from cdc_sieve.kafka.inheriting import BROKERS_CHOICE, Layout, Need, layouts
from cdc_sieve.kafka.partitioning import Output
from cdc_sieve.kafka.protocol import CreateTopics
from cdc_sieve.kafka.seams import Client, Link

__all__ = ["Fault", "Need", "Outputs"]

_DENIED: Final = (Code.TOPIC_AUTHORIZATION_FAILED, Code.CLUSTER_AUTHORIZATION_FAILED)
_LAYOUT_REFUSED: Final = (
    Code.INVALID_REPLICATION_FACTOR,
    Code.INVALID_CONFIG,
    Code.POLICY_VIOLATION,
)
_TOPICS_PER_REQUEST: Final = 100
_LISTING_TRIES: Final = 50
_LISTING_PAUSE_SECONDS: Final = 0.05


class Fault(NamedTuple):
    cause: str
    fix: str


class Outputs:
    """`known` holds the outputs that are ready to be written to."""

    def __init__(self, client: Client) -> None:
        self.known: dict[str, Output] = {}
        self._client = client
        self._needs: dict[str, Need] = {}
        self._faults: dict[str, Fault] = {}
        self._reviewable_logs: set[str] = set()
        self._turn = asyncio.Lock()

    def partitions(self, topic: str) -> int:
        return self._client.partition_counts.get(topic, 0)

    def follow_metadata(self) -> None:
        for topic, output in list(self.known.items()):
            output.partitions = self.partitions(topic)
            if not output.partitions:
                del self.known[topic]

    async def prepare(self, needs: dict[str, Need]) -> dict[str, Fault]:
        """Returns why any of them cannot be written to. Raises KafkaError if the broker is away.

        Whoever's turn it is serves all who wait, so 500 new topics take a few requests.
        """
        self._needs.update(needs)
        async with self._turn:
            while not self._needs.keys().isdisjoint(needs):
                taken = dict(islice(self._needs.items(), _TOPICS_PER_REQUEST))
                await self._prepare(taken)
                for topic in taken:
                    del self._needs[topic]
        return {topic: self._faults[topic] for topic in needs if topic in self._faults}

    async def review_logs(self) -> None:
        """Forgets each log that has become compacted, so that the next write to it halts."""
        self._reviewable_logs &= self.known.keys()
        for topics in batched(sorted(self._reviewable_logs), _TOPICS_PER_REQUEST, strict=False):
            with suppress(errors.KafkaError):  # The client reports a broker that is away.
                for topic, config in (await topic_configs(self._client, topics)).items():
                    if config.is_compacted and self.known.pop(topic, None) is not None:
                        fields = _compacted(topic)._asdict()
                        self._client.warn("output_compacted", topic, topic=topic, **fields)

    async def _prepare(self, needs: dict[str, Need]) -> None:
        for topic in needs:
            self._faults.pop(topic, None)
        if not all(map(self.partitions, needs)):
            await self._client.force_metadata_update()
        created = await self._create(
            {t: need for t, need in needs.items() if not self.partitions(t)}
        )
        for _ in range(_LISTING_TRIES):
            if all(map(self.partitions, created)):
                break
            await self._client.refresh_after(_LISTING_PAUSE_SECONDS)
        configs = await topic_configs(self._client, filter(self.partitions, needs))
        for topic, need in needs.items():
            config = configs.get(topic, Config({}, {}, {}))
            if need.is_log and config.is_compacted:
                self.known.pop(topic, None)
                self._faults[topic] = _compacted(topic)
            elif partitions := self.partitions(topic):
                # With no right to read the limit, the broker's refusal tells of it instead.
                max_bytes = int(config.values.get(MAX_BYTES, sys.maxsize >> 2))
                self.known[topic] = Output(partitions, max_bytes, need.is_log)
                if need.is_log and topic in configs:
                    self._reviewable_logs.add(topic)
                elif need.is_shared and config.is_compacted:
                    cause = "it is compacted, and equal keys of its tables would erase each other"
                    fix = f"unless the keys never coincide, {uncompact_advice(topic)}"
                    self._client.warn("output_compacted", topic, topic=topic, cause=cause, fix=fix)
            elif created.get(topic):
                self._faults[topic] = Fault(
                    f"the output {topic} exists, but the broker does not list it",
                    f"grant Write on {topic}",
                )

    async def _create(self, needs: dict[str, Need]) -> dict[str, bool]:
        """Returns the topics that now exist, and for each whether it did before."""
        untried, existing = await self._plan(needs), {}
        while untried:
            link = await self._client.controller_link()
            if link.version_of(CreateTopics) is None:
                cause = "it offers no usable CreateTopics"
                self._faults |= {topic: _refused(topic, needs[topic], cause) for topic in untried}
                break
            tried, untried = untried, {}
            wanted = [self._order(link, topic, needs[topic], tried[topic][0]) for topic in tried]
            request = CreateTopics(wanted, int(self._client.timeout_seconds * 500), False)
            for topic, code, message in (await self._client.ask(link, request)).topic_errors:
                cause = message or error_name(code)
                if code in (Code.NONE, Code.TOPIC_ALREADY_EXISTS):
                    existing[topic] = bool(code)
                elif is_retriable(code):
                    raise BrokerError(code)
                elif code in _LAYOUT_REFUSED and len(tried[topic]) > 1:
                    untried[topic] = tried[topic][1:]
                    fix = "compare its replicas and min.insync.replicas with its input's"
                    self._client.warn(
                        "replication_refused", topic, topic=topic, cause=cause, fix=fix
                    )
                elif code in _DENIED:
                    self._faults[topic] = Fault(
                        f"the output {topic} is missing or hidden from us, "
                        "and we may not create it",
                        f"grant Create on {topic}, or {_create_it(topic, needs[topic])}; "
                        "and grant Write on it",
                    )
                else:
                    self._faults[topic] = _refused(topic, needs[topic], cause)
        return existing

    async def _plan(self, needs: dict[str, Need]) -> dict[str, list[Layout]]:
        models = await topic_configs(self._client, {need.input_topic for need in needs.values()})
        counts = {topic: self._client.replica_count(topic) for topic in models}
        brokers, default = len(self._client.cluster.brokers()), 1
        # Otherwise the default makes no difference, and asking for it takes a right on the cluster.
        if any(1 < count < brokers for count in counts.values()):
            default = await default_replicas(self._client)
        plans = {}
        for topic, need in needs.items():
            if (source := need.input_topic) in models:
                plans[topic] = layouts(need, models[source], counts[source], default, brokers)
            else:
                self._faults[topic] = Fault(
                    f"the output {topic} is missing or hidden from us, "
                    f"and the settings of {source} cannot be read to create it",
                    f"grant Create on {topic} and DescribeConfigs on {source}, "
                    f"or {_create_it(topic, need)}; and grant Write on {topic}",
                )
        return plans

    def _order(self, link: Link, topic: str, need: Need, layout: Layout) -> tuple[object, ...]:
        replicas, version = layout.replicas, link.version_of(CreateTopics) or 0
        if replicas == BROKERS_CHOICE and version < CreateTopics.TAKES_DEFAULTS_FROM:
            replicas = max(self._client.replica_count(need.input_topic), 1)
        return topic, self.partitions(need.input_topic), replicas, [], [*layout.settings.items()]


def _compacted(topic: str) -> Fault:
    return Fault(
        f"{topic} is compacted, so it would lose dead letters or dropped records",
        uncompact_advice(topic),
    )


def uncompact_advice(topic: str) -> str:
    """With the policy alone, retention would at once delete the old records that it holds."""
    return f"set cleanup.policy=delete, retention.ms=-1 and retention.bytes=-1 on {topic}"


def _create_it(topic: str, need: Need) -> str:
    """Under the broker's own retention, records that keep old timestamps may expire unread."""
    if need.is_log or need.is_shared:
        return (
            f"create {topic} with cleanup.policy=delete and a retention that outlasts its inputs'"
        )
    return f"create {topic} with the partitions, replication and retention of {need.input_topic}"


def _refused(topic: str, need: Need, cause: str) -> Fault:
    return Fault(f"the broker would not create {topic}: {cause}", _create_it(topic, need))
