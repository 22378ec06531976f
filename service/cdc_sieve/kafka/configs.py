"""Reads the settings of topics, as far as we have the right to."""

from collections.abc import Iterable
from typing import Any, Final, NamedTuple

from aiokafka import errors
from aiokafka.protocol.admin import DescribeConfigsRequest

from cdc_sieve.kafka.codes import BrokerError, is_retriable
from cdc_sieve.kafka.seams import Client, Link

CLEANUP: Final = "cleanup.policy"
MAX_BYTES: Final = "max.message.bytes"
MIN_IN_SYNC: Final = "min.insync.replicas"

_INHERITED: Final = (
    CLEANUP,
    "delete.retention.ms",
    MAX_BYTES,
    "min.compaction.lag.ms",
    MIN_IN_SYNC,
    "retention.bytes",
    "retention.ms",
)
_DEFAULT_REPLICAS: Final = "default.replication.factor"
_TOPIC: Final = 2
_BROKER: Final = 4
_SET_ON_TOPIC: Final = 1


class Config(NamedTuple):
    """`overrides` are set on the topic itself, and `defaults` would hold without them."""

    values: dict[str, str]
    overrides: dict[str, str]
    defaults: dict[str, str]

    @property
    def is_compacted(self) -> bool:
        return "compact" in self.values.get(CLEANUP, "")


async def topic_configs(client: Client, topics: Iterable[str]) -> dict[str, Config]:
    """The settings that an output inherits, less the topics that we may not describe."""
    resources = [(_TOPIC, topic, _INHERITED) for topic in topics]
    return await _describe(client, await client.controller_link(), resources) if resources else {}


async def default_replicas(client: Client) -> int:
    """The replication factor that a broker chooses, or 1 if we have no right to know."""
    node_id = client.get_random_node()
    resource = _BROKER, str(node_id), (_DEFAULT_REPLICAS,)
    configs = await _describe(client, await client.link(node_id), [resource])
    return max((int(each.values.get(_DEFAULT_REPLICAS, 1)) for each in configs.values()), default=1)


async def _describe(client: Client, link: Link, resources: list[Any]) -> dict[str, Config]:
    try:
        response = await client.ask(link, DescribeConfigsRequest(resources, include_synonyms=True))
    except errors.IncompatibleBrokerVersion:
        return {}
    configs = {}
    for error_code, _, _, name, entries in response.resources:
        if is_retriable(error_code):
            raise BrokerError(error_code)
        if not error_code:
            configs[name] = _config(entries)
    return configs


def _config(entries: Iterable[Any]) -> Config:
    config = Config({}, {}, {})
    for name, value, _, source, _, synonyms in entries:
        if value is None or name not in (*_INHERITED, _DEFAULT_REPLICAS):
            continue
        config.values[name] = value
        if source == _SET_ON_TOPIC:
            config.overrides[name] = value
        # They come in order of precedence.
        if beneath := [each for _, each, origin in synonyms if each and origin != _SET_ON_TOPIC]:
            config.defaults[name] = beneath[0]
    return config
