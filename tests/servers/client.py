"""Writes and reads topics through librdkafka, so that the product never checks itself."""

import logging
from contextlib import closing
from functools import cached_property
from typing import NamedTuple

from confluent_kafka import (
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, OffsetSpec

from tests.recorded import as_bytes, capture
from tests.servers.waiting import PATIENCE_SECONDS, wait_for

# Otherwise librdkafka writes to standard error whenever a test stops a broker.
_LOG = logging.getLogger("librdkafka")
_LOG.addHandler(logging.NullHandler())


class Message(NamedTuple):
    """To produce: no partition means Java's choice for the key, and no timestamp means now."""

    key: bytes | None
    value: bytes | None
    headers: tuple[tuple[str, bytes | None], ...] = ()
    timestamp_ms: int = 0
    partition: int = -1
    offset: int = -1

    @property
    def content(self):
        """What must be the same in a record that passed untouched."""
        return self[:4]


def as_message(line):
    """From a line of a capture."""
    flat = line.get("headers", [])
    headers = tuple(zip(flat[::2], map(as_bytes, flat[1::2]), strict=True))
    key, value = as_bytes(line["key"]), as_bytes(line["payload"])
    return Message(key, value, headers, line["ts"], line["partition"])


class KafkaClient:
    """`settings` are librdkafka's, as for TLS or SASL."""

    def __init__(self, bootstrap, settings=None):
        self.bootstrap = bootstrap
        self.settings = {
            "bootstrap.servers": bootstrap,
            "reconnect.backoff.max.ms": 500,
            "message.max.bytes": 64 << 20,
            "logger": _LOG,
            **(settings or {}),
        }

    @cached_property
    def admin(self):
        return AdminClient(self.settings)

    def producer(self, settings=None):
        ordered = {"enable.idempotence": True, "partitioner": "murmur2_random"}
        return Producer({**self.settings, **ordered, **(settings or {})})

    def live_nodes(self):
        try:
            return set(self.admin.list_topics(timeout=1).brokers)
        except KafkaException:
            return set()

    def topics(self):
        """Each topic's partition count."""
        listed = self.admin.list_topics(timeout=PATIENCE_SECONDS).topics
        return {name: len(topic.partitions) for name, topic in listed.items()}

    def create_topics(self, names, partitions=1, config=None, replication=-1):
        config = {name: str(value) for name, value in (config or {}).items()}
        wanted = [NewTopic(name, partitions, replication, config=config) for name in names]
        for created in self.admin.create_topics(wanted).values():
            created.result()
        wait_for(lambda: self.topics().keys() >= set(names), "the new topics to be listed")

    def create_topic(self, name, partitions=1, config=None, replication=-1):
        self.create_topics([name], partitions, config, replication)

    def delete_topic(self, name):
        self.admin.delete_topics([name])[name].result()
        wait_for(lambda: name not in self.topics(), f"{name} to go")

    def delete_records(self, topic, partition, before):
        """As retention does."""
        (deleted,) = self.admin.delete_records([TopicPartition(topic, partition, before)]).values()
        deleted.result()

    def topic_config(self, name):
        (described,) = self.admin.describe_configs([ConfigResource("topic", name)]).values()
        return {setting: entry.value for setting, entry in described.result().items()}

    def produce(self, topic, messages, settings=None):
        """Returns once all are acknowledged. Each is a `Message`, or a tuple that starts one."""
        producer, errors = self.producer(settings), []
        for key, value, headers, timestamp_ms, partition, _ in (Message(*m) for m in messages):
            while True:
                try:
                    producer.produce(
                        topic,
                        value,
                        key,
                        partition,
                        on_delivery=lambda error, _: error and errors.append(error),
                        timestamp=timestamp_ms,
                        headers=list(headers),
                    )
                    break
                except BufferError:
                    producer.poll(0.05)
        assert producer.flush(PATIENCE_SECONDS) == 0, f"{topic} did not take every record"
        assert not errors, errors[0]

    def load_capture(self, name, prefix=None, settings=None):
        """Creates and fills a capture's topics, and returns each one's messages.

        `prefix` replaces the first part of their names, to keep tests on one broker apart.
        """
        topics = {}
        for line in capture(name):
            recorded_prefix, dot, rest = line["topic"].partition(".")
            topic = f"{prefix or recorded_prefix}{dot}{rest}"
            topics.setdefault(topic, []).append(as_message(line))
        highest = max(message.partition for each in topics.values() for message in each)
        self.create_topics(list(topics), highest + 1)
        for topic, messages in topics.items():
            self.produce(topic, messages, settings)
        return topics

    def read(self, topic, isolation="read_committed"):
        """All that a topic holds now, a partition at a time; nothing if it does not exist."""
        unfinished, messages = set(range(self.topics().get(topic, 0))), []
        settings = {
            "enable.partition.eof": True,
            "auto.offset.reset": "earliest",
            "fetch.wait.max.ms": 10,
            "fetch.queue.backoff.ms": 10,
            "isolation.level": isolation,
            "check.crcs": True,
        }
        with self._consumer("reader", settings) as consumer:
            consumer.assign([TopicPartition(topic, number, 0) for number in unfinished])
            while unfinished:
                polled = consumer.poll(PATIENCE_SECONDS)
                assert polled is not None, f"no end to partitions {unfinished} of {topic}"
                if polled.error() is None:
                    messages.append(_from_polled(polled))
                elif polled.error().code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(polled.partition())
                else:
                    raise KafkaException(polled.error())
        return sorted(messages, key=lambda message: (message.partition, message.offset))

    def end_offsets(self, *topics):
        """By (topic, partition), for those of the topics that exist."""
        wanted = {at: OffsetSpec.latest() for at in self._partitions(topics)}
        if not wanted:
            return {}

        def ask():
            asked = self.admin.list_offsets(wanted, isolation_level=IsolationLevel.READ_UNCOMMITTED)
            return {(at.topic, at.partition): end.result().offset for at, end in asked.items()}

        return _once_led(ask)

    def committed(self, group, *topics):
        """What the group has committed, by (topic, partition); on any topic if none is named."""
        wanted = self._partitions(topics or self.topics())

        # Not through the admin client: librdkafka 2.16's crashes while a coordinator is loading.
        def ask():
            with self._consumer(group) as consumer:
                found = consumer.committed(wanted, timeout=10) if wanted else []
            if errors := [at.error for at in found if at.error]:
                raise KafkaException(errors[0])
            return {(at.topic, at.partition): at.offset for at in found if at.offset >= 0}

        return _once_led(ask)

    def commit(self, group, topic, partition, offset):
        """As an operator's tool does, while the group has no members."""
        with self._consumer(group) as consumer:
            at = TopicPartition(topic, partition, offset)
            _once_led(lambda: consumer.commit(offsets=[at], asynchronous=False))

    def caught_up(self, group, *topics):
        """Whether the group has committed all that these topics hold."""
        ends, committed = self.end_offsets(*topics), self.committed(group, *topics)
        assert {topic for topic, _ in ends} == set(topics), f"not all of {topics} exist"
        return all(committed.get(at, 0) >= end for at, end in ends.items())

    def _partitions(self, topics):
        counts = self.topics()
        return [TopicPartition(name, n) for name in topics for n in range(counts.get(name, 0))]

    def _consumer(self, group, settings=None):
        """It neither joins the group nor commits."""
        passive = {"group.id": group, "enable.auto.commit": False}
        return closing(Consumer({**self.settings, **passive, **(settings or {})}))


def _from_polled(polled):
    headers, (_, timestamp_ms) = tuple(polled.headers() or ()), polled.timestamp()
    return Message(
        polled.key(), polled.value(), headers, timestamp_ms, polled.partition(), polled.offset()
    )


def _once_led(ask):
    """These requests do not wait for a new or moving partition to have a leader."""
    errors = []

    def answer():
        try:
            return [ask()]
        except KafkaException as error:
            errors.append(error)
            return None

    return wait_for(answer, "the broker to answer", details=lambda: errors[-1])[0]
