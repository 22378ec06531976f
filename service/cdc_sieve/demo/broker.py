"""The broker inside librdkafka. It listens on loopback and keeps a few megabytes in memory."""

from collections.abc import Iterable

from confluent_kafka import Producer

from cdc_sieve.demo.shop import Change

_TIMEOUT_SECONDS = 30


class EmbeddedBroker:
    """Lives as long as this object does."""

    def __init__(self, topics: Iterable[str]) -> None:
        self._producer = Producer({"test.mock.num.brokers": 1, "log_level": 3})
        # It has no CreateTopics, but makes any topic that a metadata request names.
        for topic in topics:
            self._producer.list_topics(topic, _TIMEOUT_SECONDS)
        (broker,) = self._producer.list_topics(timeout=_TIMEOUT_SECONDS).brokers.values()
        self.address = f"{broker.host}:{broker.port}"

    def write(self, changes: Iterable[Change]) -> None:
        for change in changes:
            self._producer.produce(change.topic, change.value, change.key)
        self._producer.flush(_TIMEOUT_SECONDS)
