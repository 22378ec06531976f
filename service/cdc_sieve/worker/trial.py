"""Runs the rules over a cluster's newest records and keeps only the figures."""

from collections import Counter

from cdc_sieve.events.record import Record
from cdc_sieve.kafka.history import Partition
from cdc_sieve.kafka.sampling import SamplingError, sampler
from cdc_sieve.kafka.seams import Warn
from cdc_sieve.kafka.security import Connection
from cdc_sieve.sieve.carry import Carry
from cdc_sieve.sieve.decisions import Halt
from cdc_sieve.sieve.sifting import Sieve
from cdc_sieve.worker.metrics import Metrics

RECORDS_PER_PARTITION = 1000
_RECORDS_IN_ALL = 100_000


class Trial:
    """Unlike the service it goes on past a halt, so that one run shows every kind of them."""

    def __init__(self, sieve: Sieve) -> None:
        self.sieve = sieve
        self.metrics = Metrics()
        self.topics: dict[str, list[int]] = {}
        self.sampled: dict[str, int] = {}
        self.outputs: set[str] = set()
        self.notices: dict[tuple[str, str], str] = {}
        self.unreadable: dict[str, str] = {}
        self.first_halts: dict[tuple[str, str], tuple[int, Halt]] = {}
        self.halt_counts: Counter[tuple[str, str]] = Counter()

    async def run(self, connection: Connection, warn: Warn) -> None:
        """Raises SamplingError if the cluster cannot be reached."""
        async with sampler(connection, warn) as cluster:
            self.topics = cluster.topics
            self.sampled = dict.fromkeys(filter(self.sieve.rules.reads, self.topics), 0)
            self.sieve.input_topics = self.sampled.keys
            partitions = [
                (topic, number) for topic in self.sampled for number in self.topics[topic]
            ]
            await cluster.locate(partitions)
            for partition in partitions:
                count = min(RECORDS_PER_PARTITION, max(_RECORDS_IN_ALL // len(partitions), 10))
                carry = None
                try:
                    async for records in cluster.newest(partition, count):
                        carry = self._try(partition, records, carry)
                except SamplingError as error:
                    self.unreadable[partition[0]] = str(error)

    def _try(
        self, partition: Partition, records: list[Record], carry: Carry | None
    ) -> Carry | None:
        topic, number = partition
        self.sampled[topic] += len(records)
        while True:
            decisions, halt, notices, carry = self.sieve.sift(topic, number, records, carry)
            outcomes = Counter(outcome for decision in decisions for outcome in decision.outcomes)
            self.metrics.count_events(outcomes)
            self.outputs.update(write.topic for decision in decisions for write in decision.writes)
            for notice in notices:
                self.notices.setdefault((notice.table, notice.event), notice.text)
            if halt is None:
                return carry
            self.first_halts.setdefault((topic, halt.cause), (number, halt))
            self.halt_counts[topic, halt.cause] += 1
            records, carry = records[len(decisions) + 1 :], None
