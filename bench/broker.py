"""Real Kafka on a core of its own, and the topics of a measurement on it."""

import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, ConsumerGroupTopicPartitions, KafkaException
from confluent_kafka import TopicPartition as Position
from confluent_kafka.admin import OffsetSpec

from bench.checking import Output, TopicPartition
from bench.jobs import Job
from bench.loading import connect, produce_requests
from bench.streams import PARTITIONS
from tests.servers.jvm import KAFKA_VERSION, SLF4J_SIMPLE, jars, java
from tests.servers.kafka import KafkaNode
from tests.servers.processes import run
from tests.servers.waiting import PATIENCE_SECONDS, wait_for

_PROPERTIES = {
    "message.max.bytes": 8 << 20,
    "socket.receive.buffer.bytes": -1,
    "socket.send.buffer.bytes": -1,
    "queued.max.request.bytes": 128 << 20,
    "socket.request.max.bytes": 64 << 20,
    "log.index.size.max.bytes": 4 << 20,
    # Deleted topics and segments must give their space back before the next run needs it.
    "log.initial.task.delay.ms": 500,
    "log.segment.delete.delay.ms": 500,
    "log.retention.check.interval.ms": 3000,
}


class Broker(KafkaNode):
    def __init__(self, directory: Path, core: int) -> None:
        super().__init__(directory, _PROPERTIES, core=core, heap="1g", jvm_flags=())
        self._numbers = count(1)

    def new_prefix(self, word: str) -> str:
        return f"{word}{next(self._numbers)}-"

    @contextmanager
    def topics(
        self, names: Collection[str], partitions: int, config: dict[str, Any] | None = None
    ) -> Iterator[list[TopicPartition]]:
        """Topics that exist, with leaders, until the block ends."""
        if names:
            self.client.create_topics(names, partitions, config)
            self.client.end_offsets(*names)
        try:
            yield [(name, number) for name in names for number in range(partitions)]
        finally:
            if names and self.running:
                for deleted in self.client.admin.delete_topics(list(names)).values():
                    deleted.result(PATIENCE_SECONDS)

    def ends(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        """End offsets in a single request, cheap enough to poll."""
        asked = self.client.admin.list_offsets(
            {Position(*at): OffsetSpec.latest() for at in partitions}
        )
        return {(at.topic, at.partition): end.result().offset for at, end in asked.items()}

    def commit(self, group: str, offsets: Mapping[TopicPartition, int]) -> None:
        positions = [Position(*at, offset) for at, offset in offsets.items()]

        def committed() -> bool:
            request = [ConsumerGroupTopicPartitions(group, positions)]
            try:
                answer = self.client.admin.alter_consumer_group_offsets(request)[group].result()
            except KafkaException:
                return False
            return not any(position.error for position in answer.topic_partitions)

        wait_for(committed, f"a coordinator for {group}")

    def members_with_partitions(self, group: str) -> int:
        described = self.client.admin.describe_consumer_groups([group])[group].result()
        return sum(bool(member.assignment.topic_partitions) for member in described.members)

    def read(self, ranges: Mapping[TopicPartition, range]) -> dict[TopicPartition, list[Output]]:
        found: dict[TopicPartition, list[Output]] = {at: [] for at in ranges}
        unfinished = {at for at, offsets in ranges.items() if offsets}
        quick = {"fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 10, "check.crcs": True}
        alone = {"group.id": "checker", "enable.auto.commit": False, "auto.offset.reset": "error"}
        consumer = Consumer(self.client.settings | quick | alone)
        try:
            consumer.assign([Position(*at, ranges[at].start) for at in unfinished])
            while unfinished:
                message = consumer.poll(PATIENCE_SECONDS)
                if message is None or message.error():
                    raise RuntimeError(f"reading the output: {message and message.error()}")
                if (at := (message.topic(), message.partition())) in unfinished:
                    headers = tuple(message.headers() or ())
                    found[at].append(Output(message.key(), message.value(), headers))
                    if message.offset() + 1 >= ranges[at].stop:
                        unfinished.remove(at)
                        consumer.pause([Position(*at)])
        finally:
            consumer.close()
        return found

    @contextmanager
    def stalling_producers(self) -> Iterator[None]:
        """A quota of one byte a second: after a first request, the broker reads no more of them."""
        tools = jars(f"org.apache.kafka:kafka-tools:{KAFKA_VERSION}", SLF4J_SIMPLE)
        alter = ["--bootstrap-server", self.bootstrap, "--alter", "--client-defaults"]
        command = java([tools], "org.apache.kafka.tools.ConfigCommand", *alter)
        run([*command, "--add-config", "producer_byte_rate=1"])
        try:
            yield
        finally:
            run([*command, "--delete-config", "producer_byte_rate"])


class Backlog:
    """A job's stream on the broker, many times over. Runs share it, each reading its last part."""

    def __init__(self, broker: Broker, job: Job) -> None:
        self.broker = broker
        self.job = job
        self.stream = job.stream()
        self.prefix = broker.new_prefix("in")
        self.passes = 0
        self._pass = Counter((self.prefix + entry.topic, entry.partition) for entry in self.stream)

    def passes_for(self, events: float) -> int:
        return max(1, round(events / len(self.stream)))

    @contextmanager
    def created(self, config: dict[str, Any] | None = None) -> Iterator[Backlog]:
        self.passes = 0
        quiet = [f"{self.prefix}quiet.public.table_{n}" for n in range(self.job.quiet_topics)]
        busy = {topic for topic, _ in self._pass}
        with self.broker.topics(busy, PARTITIONS, config), self.broker.topics(quiet, 1):
            yield self

    def load(self, passes: int) -> None:
        requests = produce_requests(self.stream, self.prefix, self.job.batch_bytes, self.job.codec)
        needed, free = len(requests) * passes, shutil.disk_usage(self.broker.directory).free
        if needed * 1.2 > free:
            raise RuntimeError(f"the backlog takes {needed:,} bytes, and {free:,} are free")
        with connect(self.broker.bootstrap) as connection:
            for _ in range(passes):
                connection.sendall(requests)
            self.wait_for(passes)

    def wait_for(self, passes: int) -> None:
        """Returns once that many more passes have arrived."""
        self.passes += passes
        wait_for(lambda: self.broker.ends(self._pass) == self.offsets(self.passes), "the load")

    def offsets(self, passes: int) -> dict[TopicPartition, int]:
        """Where that many passes end."""
        return {at: records * passes for at, records in self._pass.items()}
