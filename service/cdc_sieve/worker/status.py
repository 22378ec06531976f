"""The state of the service: the agent updates it; probes, metrics and the status page read it."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Final

from cdc_sieve.rules.matching import TopicIndex
from cdc_sieve.rules.patterns import Pattern
from cdc_sieve.rules.ruleset import Rules
from cdc_sieve.sieve.decisions import Halt
from cdc_sieve.worker.metrics import Metrics
from cdc_sieve.worker.problems import LAST_AS_LONG_AS_RULES, Kind, Problem, Problems, place
from cdc_sieve.worker.traffic import WINDOW_SECONDS, Traffic

Partition = tuple[str, int]

# As in the alerts, so that the page and they agree.
_SKIP_SHOWN_SECONDS: Final = 3600
_LARGE_LAG: Final = 10_000
_LAG_GROWTH_SECONDS: Final = 300


class Status:
    """`joined`, `draining` and `waiting_for_broker` (the cause, or None) are set directly."""

    def __init__(
        self,
        rules: Rules,
        stuck_after_seconds: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.metrics = Metrics()
        self.problems = Problems(clock)
        self.traffic = Traffic(self.metrics.tables)
        self.rules = rules
        self.reload_error: str | None = None
        self.joined = False
        self.draining = False
        self.halts: dict[Partition, Halt] = {}
        self._lags: dict[Partition, int | None] = {}
        self._followed_topics: frozenset[str] | None = None
        self._waiting_for_broker: str | None = None
        self._stuck_after_seconds = stuck_after_seconds
        self._clock = clock
        self._started_at = self._last_beat_at = clock()

    @property
    def waiting_for_broker(self) -> str | None:
        return self._waiting_for_broker

    @waiting_for_broker.setter
    def waiting_for_broker(self, cause: str | None) -> None:
        if self._waiting_for_broker is not None:
            self.beat()  # Time spent waiting does not count towards being stuck.
        self._waiting_for_broker = cause
        self.metrics.waiting_for_broker.values[()] = int(cause is not None)

    def beat(self) -> None:
        """The agent finished some work, or found that there is none."""
        self._last_beat_at = self._clock()

    def assign(self, partitions: Iterable[Partition]) -> None:
        """These are now all our partitions. What is known of any other is dropped."""
        owned = set(partitions)
        self.halts = {
            partition: halt for partition, halt in self.halts.items() if partition in owned
        }
        self._lags = dict.fromkeys(sorted(owned))
        keys = {_labels(partition) for partition in owned}
        metrics = self.metrics
        for family in metrics.halted, metrics.offsets_lost:
            for key in family.values.keys() - keys:
                # A loss must stay visible for its alert, whoever owns the partition now.
                if family is not metrics.offsets_lost or not family.values[key]:
                    del family.values[key]
        for key in sorted(keys):
            metrics.halted.values.setdefault(key, 0)
            metrics.offsets_lost.values.setdefault(key, 0)
            metrics.consumed_bytes.values.setdefault(key[:1], 0)

    def set_lag(self, partition: Partition, records: int | None) -> None:
        if partition in self._lags:
            self._lags[partition] = None if records is None else max(records, 0)

    def lags(self) -> dict[Partition, int | None]:
        """For each of our partitions. It is unknown, not as it last was, while we are cut off."""
        is_current = self.joined and self.waiting_for_broker is None
        return self._lags if is_current else dict.fromkeys(self._lags)

    def halt(self, partition: Partition, halt: Halt) -> None:
        if (key := _labels(partition)) in self.metrics.halted.values:
            self.halts[partition] = halt
            self.metrics.halted.values[key] = 1

    def resume(self, partition: Partition) -> None:
        if self.halts.pop(partition, None) is not None:
            self.metrics.halted.values[_labels(partition)] = 0

    def lost_offsets(
        self, partition: Partition, count: int, cause: str = "", fix: str = ""
    ) -> None:
        """Nothing tells us when the sinks have been repaired, so this shows until a restart."""
        self.metrics.offsets_lost.values[_labels(partition)] += count
        self.problems.report(Kind.OFFSETS_LOST, place(*partition), cause, fix)

    def skipped_offsets(self, partition: Partition, count: int) -> None:
        self.metrics.offsets_skipped.values[_labels(partition)] += count
        cause = f"the group had no offsets, so `SIEVE_START_FROM=latest` passed over {count:,}"
        self.problems.report(
            Kind.OFFSETS_SKIPPED, place(*partition), cause, seconds=_SKIP_SHOWN_SECONDS
        )

    def follow_topics(self, topics: Iterable[str]) -> None:
        """These are all the topics that we may see. An entry that fits none is a problem."""
        existing = frozenset(topics)
        if existing != self._followed_topics:
            self._followed_topics = existing
            patterns = (entry.pattern for entry in self.rules.written.topics)
            missing = (one.text for one in patterns if not self._fits_any(one, existing))
            cause = "no such topic exists yet, or we lack the right to describe it"
            self.problems.replace(Kind.INPUT_MISSING, dict.fromkeys(missing, cause))

    def _fits_any(self, pattern: Pattern, topics: Collection[str]) -> bool:
        if pattern.kind == "exact":
            return pattern.body in topics
        index = TopicIndex([pattern])
        return any(index.find(topic) is not None and self.rules.reads(topic) for topic in topics)

    def restarted(self) -> None:
        self.metrics.restarts.values[()] += 1
        cause = f"restarts since the process began: {self.metrics.restarts.values[()]}"
        self.problems.report(Kind.AGENT_CRASHED, "", cause, seconds=WINDOW_SECONDS)

    def reloaded(self, rules: Rules) -> None:
        self.rules, self.reload_error = rules, None
        self.metrics.reload_successful.values[()] = 1
        for kind in LAST_AS_LONG_AS_RULES:
            self.problems.clear(kind)
        topics, self._followed_topics = self._followed_topics, None
        if topics is not None:
            self.follow_topics(topics)

    def reload_failed(self, error: str) -> None:
        self.reload_error = error
        self.metrics.reload_successful.values[()] = 0

    def uptime_seconds(self) -> float:
        return self._clock() - self._started_at

    def why_unhealthy(self) -> str | None:
        silent_seconds = self._clock() - self._last_beat_at
        if self.waiting_for_broker is None and silent_seconds > self._stuck_after_seconds:
            return f"the agent has made no progress for {silent_seconds:.0f} s"
        return None

    def why_not_ready(self) -> str | None:
        if self.draining:
            return "shutting down"
        if self.waiting_for_broker is not None:
            return f"waiting for a broker: {self.waiting_for_broker}"
        return None if self.joined else "joining the consumer group"

    def halted_partitions(self) -> list[dict[str, object]]:
        return [
            {"topic": topic, "partition": partition, **halt._asdict()}
            for (topic, partition), halt in sorted(self.halts.items())
        ]

    def sample(self) -> None:
        """Call every `traffic.SAMPLE_SECONDS`."""
        self.problems.drop_lapsed()
        self.traffic.sample(self.uptime_seconds(), self._total_lag())

    def current_problems(self) -> dict[Kind, list[Problem]]:
        """Every kind, worst first."""
        found: dict[Kind, list[Problem]] = {kind: [] for kind in Kind}
        for kind, problem in self.problems.current():
            found[kind].append(problem)
        for (topic, number), (offset, cause, fix) in sorted(self.halts.items()):
            key = f"{place(topic, number)}, offset {offset}"
            found[Kind.PARTITION_HALTED].append(Problem(key, cause, fix))
        for kind, key, why in self._evident_problems():
            if why is not None:
                found[kind].append(Problem(key, why, kind.fix))
        return found

    def exposition(self) -> bytes:
        """The metrics, with the gauges that follow from the state brought up to date."""
        metrics, problems = self.metrics, self.current_problems()
        metrics.lag.values.clear()
        metrics.lag.values.update(
            (_labels(partition), lag) for partition, lag in self.lags().items() if lag is not None
        )
        metrics.group_shared.values[()] = int(bool(problems[Kind.GROUP_SHARED]))
        for kind, found in problems.items():
            metrics.problems.values[kind.label, kind.severity.value] = len(found)
        return metrics.exposition()

    def _evident_problems(self) -> Iterator[tuple[Kind, str, str | None]]:
        """Those that nobody reports. With a cause of None, there is no such problem."""
        yield Kind.STUCK, "", self.why_unhealthy()
        yield Kind.WAITING_FOR_BROKER, "", self.waiting_for_broker
        yield Kind.RULES_RELOAD_FAILED, "", self.reload_error
        if self.draining or self.waiting_for_broker is None:
            yield Kind.NOT_READY, "", self.why_not_ready()
        for table, count in self.traffic.recent_failures().items():
            cause = f"{count:,} dead-lettered or skipped in the last {WINDOW_SECONDS // 60} minutes"
            yield Kind.RECORDS_FAILED, table, cause
        lag = self._total_lag() or 0
        earlier = self.traffic.lag_at(self.uptime_seconds() - _LAG_GROWTH_SECONDS)
        if earlier is not None and lag > earlier > _LARGE_LAG:
            minutes = _LAG_GROWTH_SECONDS // 60
            yield Kind.LAG_GROWING, "", f"it went from {earlier:,} to {lag:,} in {minutes} minutes"

    def _total_lag(self) -> int | None:
        lags = self.lags().values()
        return None if None in lags else sum(filter(None, lags))


def _labels(partition: Partition) -> tuple[str, ...]:
    return partition[0], str(partition[1])
