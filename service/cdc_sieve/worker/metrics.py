"""Every metric, declared once. Values are plain numbers, fed per fetch and read on a scrape."""

import platform
from collections import defaultdict
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from itertools import accumulate
from typing import Literal

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.metrics_core import HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from cdc_sieve.sieve.decisions import FAILED, Fate, Outcome
from cdc_sieve.worker.ages import BUCKETS_SECONDS, Ages
from cdc_sieve.worker.traffic import EventCounts

MAX_TABLES = 1000
MAX_TABLE_LABEL_LENGTH = 400
OTHER_TABLES = "_other"


class Family:
    """One metric: its declaration, and a value for each tuple of label values."""

    def __init__(
        self, name: str, kind: Literal["counter", "gauge", "histogram"], labels: str, help: str
    ) -> None:
        self.name = name
        self.kind = kind
        self.labels = tuple(labels.split())
        self.help = help
        self.values: defaultdict[tuple[str, ...], int] = defaultdict(int)

    def exported(self) -> Metric:
        metric = Metric(self.name.removesuffix("_total"), self.help, self.kind)
        for key, value in self.values.items():
            metric.add_sample(self.name, dict(zip(self.labels, key, strict=True)), value)
        return metric


class AgeHistogram(Family):
    def __init__(self, name: str, help: str) -> None:
        super().__init__(name, "histogram", "", help)
        self.ages = Ages()

    def exported(self) -> Metric:
        bounds = [*(str(float(bound)) for bound in BUCKETS_SECONDS), "+Inf"]
        buckets = list(zip(bounds, accumulate(self.ages.counts), strict=True))
        return HistogramMetricFamily(self.name, self.help, buckets, self.ages.sum_ms / 1000)


class Metrics(Collector):
    def __init__(self) -> None:
        self.consumed = Family(
            "sieve_events_consumed_total", "counter", "table op", "Events read and dealt with."
        )
        self.kept = Family(
            "sieve_events_kept_total", "counter", "table", "Events that any route forwarded."
        )
        self.forwarded = Family(
            "sieve_events_forwarded_total",
            "counter",
            "table route op",
            "Events for which a route wrote to its output.",
        )
        self.dropped = Family(
            "sieve_events_dropped_total",
            "counter",
            "table route op reason",
            "Events that a route left out by its rules.",
        )
        self.failed = Family(
            "sieve_events_failed_total",
            "counter",
            "table route action",
            "Bad events that a route dead-lettered or skipped.",
        )
        self.key_only_deletes = Family(
            "sieve_key_only_deletes_total",
            "counter",
            "table",
            "Deletes written with the key alone, because the old row could not be trusted.",
        )
        self.fields_nulled = Family(
            "sieve_fields_nulled_total", "counter", "table", "Unreadable fields written as null."
        )
        self.produced_records = Family(
            "sieve_records_produced_total", "counter", "topic", "Records that the broker confirmed."
        )
        self.produced_bytes = Family(
            "sieve_produced_bytes_total", "counter", "topic", "Bytes that the broker confirmed."
        )
        self.consumed_bytes = Family(
            "sieve_consumed_bytes_total", "counter", "topic", "Bytes of input dealt with."
        )
        self.lag = Family(
            "sieve_consumer_lag_records",
            "gauge",
            "topic partition",
            "Offsets still to be dealt with in a partition of this replica. Absent while unknown.",
        )
        self.halted = Family(
            "sieve_partition_halted",
            "gauge",
            "topic partition",
            "1 while a partition waits at a record that it cannot pass.",
        )
        self.offsets_lost = Family(
            "sieve_offsets_lost_total",
            "counter",
            "topic partition",
            "Offsets that retention removed before they were read.",
        )
        self.offsets_skipped = Family(
            "sieve_offsets_skipped_total",
            "counter",
            "topic partition",
            "Offsets passed over because of SIEVE_START_FROM=latest.",
        )
        self.event_age = AgeHistogram(
            "sieve_event_age_seconds", "Time from an input's timestamp to its confirmed output."
        )
        self.waiting_for_broker = Family(
            "sieve_waiting_for_broker", "gauge", "", "1 while no broker can be reached."
        )
        self.group_shared = Family(
            "sieve_group_shared",
            "gauge",
            "",
            "1 while this replica waits for members of its SIEVE_GROUP_ID that have other outputs.",
        )
        self.problems = Family(
            "sieve_problems", "gauge", "kind severity", "Problems that the status page lists now."
        )
        self.restarts = Family(
            "sieve_restarts_total", "counter", "", "Times that the agent crashed and was restarted."
        )
        self.reload_successful = Family(
            "sieve_rules_last_reload_successful",
            "gauge",
            "",
            "0 while the rules file is faulty and older rules stay in force.",
        )
        self.build_info = Family(
            "sieve_build_info", "gauge", "version python", "Always 1. The labels give the versions."
        )
        self.families = [family for family in vars(self).values() if isinstance(family, Family)]

        self.waiting_for_broker.values[()] = 0
        self.restarts.values[()] = 0
        self.reload_successful.values[()] = 1
        self.version = version("cdc-sieve")
        self.build_info.values[self.version, platform.python_version()] = 1
        self.tables: dict[str, EventCounts] = {}
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def count_events(self, outcomes: Mapping[Outcome, int]) -> None:
        """Call once the broker has confirmed all that these events led to."""
        for outcome, count in outcomes.items():
            table, op = self._table_label(outcome.table), outcome.op.value
            self.consumed.values[table, op] += count
            self.key_only_deletes.values[table,] += outcome.key_only_deletes * count
            self.fields_nulled.values[table,] += outcome.fields_nulled * count
            is_kept = has_failed = False
            for route, fate in outcome.fates:
                if (table, route, op) not in self.forwarded.values:
                    self._start_at_zero(table, route, op)
                if fate is Fate.FORWARDED:
                    self.forwarded.values[table, route, op] += count
                    is_kept = True
                elif fate in FAILED:
                    self.failed.values[table, route, fate.value] += count
                    has_failed = True
                else:
                    self.dropped.values[table, route, op, fate.value] += count
            counts = self.tables[table]
            counts.events += count
            counts.kept += is_kept * count
            counts.failed += has_failed * count
            counts.dropped += (not (is_kept or has_failed)) * count

    def count_input(self, topic: str, size_bytes: int) -> None:
        self.consumed_bytes.values[topic,] += size_bytes

    def count_output(self, topic: str, records: int, size_bytes: int) -> None:
        self.produced_records.values[topic,] += records
        self.produced_bytes.values[topic,] += size_bytes

    def collect(self) -> Iterator[Metric]:
        self.kept.values.update(((table,), counts.kept) for table, counts in self.tables.items())
        return (family.exported() for family in self.families)

    def exposition(self) -> bytes:
        return generate_latest(self._registry)

    def _table_label(self, table: str) -> str:
        label = table[:MAX_TABLE_LABEL_LENGTH]
        if label not in self.tables:
            if label and len(self.tables) - ("" in self.tables) >= MAX_TABLES:
                label = OTHER_TABLES
            if label not in self.tables:
                self.tables[label] = EventCounts()
        return label

    def _start_at_zero(self, table: str, route: str, op: str) -> None:
        """Prometheus sees no increase in a series that first appears at 1."""
        self.forwarded.values[table, route, op] = 0
        for fate in sorted(FAILED):
            self.failed.values.setdefault((table, route, fate.value), 0)
