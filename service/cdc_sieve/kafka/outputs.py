"""Looks output topics up, and creates those that are missing in the image of their input."""

import asyncio
import sys
from collections.abc import Iterable
from itertools import islice
from typing import Final, NamedTuple

from aiokafka import errors
from aiokafka.protocol.admin import DescribeConfigsRequest

from cdc_sieve.kafka.partitioning import Output
from cdc_sieve.kafka.protocol import CreateTopics, error_name
from cdc_sieve.kafka.seams import Client

_INHERITED: Final = [
    "cleanup.policy",
    "delete.retention.ms",
    "max.message.bytes",
    "min.compaction.lag.ms",
    "retention.bytes",
    "retention.ms",
]
_TOPIC: Final = 2
_SET_ON_TOPIC: Final = 1
_DENIED: Final = (
    errors.TopicAuthorizationFailedError.errno,
    errors.ClusterAuthorizationFailedError.errno,
)
_TOPICS_PER_REQUEST: Final = 100
_LISTING_TRIES: Final = 50
_LISTING_PAUSE_SECONDS: Final = 0.05


class Need(NamedTuple):
    """Why an output is wanted. A log, of dead letters or dropped records, is never compacted."""

    input_topic: str
    is_log: bool


class Fault(NamedTuple):
    cause: str
    fix: str


class _Config(NamedTuple):
    values: dict[str, str]
    overrides: dict[str, str]


class Outputs:
    """`known` holds the outputs that are ready to be written to."""

    def __init__(self, client: Client) -> None:
        self.known: dict[str, Output] = {}
        self._client = client
        self._needs: dict[str, Need] = {}
        self._faults: dict[str, Fault] = {}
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
        configs = await self._describe(filter(self.partitions, needs))
        for topic, need in needs.items():
            values = configs[topic].values if topic in configs else {}
            if need.is_log and "compact" in values.get("cleanup.policy", ""):
                self._faults[topic] = Fault(
                    f"{topic} is compacted, so it would lose dead letters or dropped records",
                    f"set cleanup.policy=delete on {topic}",
                )
            elif partitions := self.partitions(topic):
                # With no right to read the limit, the broker's refusal tells of it instead.
                max_bytes = int(values.get("max.message.bytes", sys.maxsize >> 2))
                self.known[topic] = Output(partitions, max_bytes, need.is_log)
            elif created.get(topic):
                self._faults[topic] = Fault(
                    f"the output {topic} exists, but the broker does not list it",
                    f"grant Write on {topic}",
                )

    async def _describe(self, topics: Iterable[str]) -> dict[str, _Config]:
        """Leaves out the topics whose settings we may not read."""
        resources = [(_TOPIC, topic, _INHERITED) for topic in topics]
        if not resources:
            return {}
        try:
            response = await self._client.send_to_any(DescribeConfigsRequest(resources))
        except errors.IncompatibleBrokerVersion:
            return {}
        configs = {}
        for error_code, _, _, topic, entries in response.resources:
            if not error_code:
                configs[topic] = _Config(
                    {name: value for name, value, *_ in entries},
                    {
                        name: value
                        for name, value, _, source, *_ in entries
                        if source == _SET_ON_TOPIC
                    },
                )
            elif errors.for_code(error_code).retriable:
                raise errors.for_code(error_code)()
        return configs

    async def _create(self, needs: dict[str, Need]) -> dict[str, bool]:
        """Returns the topics that now exist, and for each whether it did before."""
        models = await self._describe({need.input_topic for need in needs.values()})
        wanted: list[tuple[object, ...]] = []
        for topic, (input_topic, is_log) in needs.items():
            if input_topic in models:
                config = models[input_topic].overrides | (
                    {"cleanup.policy": "delete"} if is_log else {}
                )
                wanted.append((topic, self.partitions(input_topic), -1, [], list(config.items())))
            else:
                self._faults[topic] = Fault(
                    f"the output {topic} is missing or hidden from us, "
                    f"and the settings of {input_topic} cannot be read to create it",
                    f"create {topic} and grant Write on it, "
                    f"or grant Create on it and DescribeConfigs on {input_topic}",
                )
        if not wanted:
            return {}
        request = CreateTopics(wanted, int(self._client.timeout_seconds * 500), False)
        response = await self._client.send_to_any(request)
        existing = {}
        for topic, code, message in response.topic_errors:
            if code in (0, errors.TopicAlreadyExistsError.errno):
                existing[topic] = bool(code)
            elif code in _DENIED:
                self._faults[topic] = Fault(
                    f"the output {topic} is missing or hidden from us, and we may not create it",
                    f"create {topic} and grant Write on it, or grant Create on it",
                )
            elif not errors.for_code(code).retriable:
                self._faults[topic] = Fault(
                    f"the broker would not create {topic}: {message or error_name(code)}",
                    f"create {topic} yourself",
                )
        return existing
