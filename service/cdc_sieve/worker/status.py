"""The state of the service: the agent updates it; probes, metrics and the status page read it."""

import time
from collections.abc import Callable, Iterable

from cdc_sieve.rules.ruleset import Rules
from cdc_sieve.sieve.decisions import Halt
from cdc_sieve.worker.metrics import Metrics

Partition = tuple[str, int]


class Status:
    """`joined`, `draining` and `waiting_for_broker` (the cause, or None) are set directly."""

    def __init__(
        self,
        rules: Rules,
        stuck_after_seconds: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.metrics = Metrics()
        self.rules = rules
        self.reload_error: str | None = None
        self.joined = False
        self.draining = False
        self.halts: dict[Partition, Halt] = {}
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
        keys = {_labels(partition) for partition in owned}
        metrics = self.metrics
        for family in metrics.lag, metrics.halted, metrics.offsets_lost:
            for key in family.values.keys() - keys:
                # A loss must stay visible for its alert, whoever owns the partition now.
                if family is not metrics.offsets_lost or not family.values[key]:
                    del family.values[key]
        for key in sorted(keys):
            metrics.halted.values.setdefault(key, 0)
            metrics.offsets_lost.values.setdefault(key, 0)
            metrics.consumed_bytes.values.setdefault(key[:1], 0)

    def set_lag(self, partition: Partition, records: int) -> None:
        if (key := _labels(partition)) in self.metrics.halted.values:
            self.metrics.lag.values[key] = max(records, 0)

    def halt(self, partition: Partition, halt: Halt) -> None:
        if (key := _labels(partition)) in self.metrics.halted.values:
            self.halts[partition] = halt
            self.metrics.halted.values[key] = 1

    def resume(self, partition: Partition) -> None:
        if self.halts.pop(partition, None) is not None:
            self.metrics.halted.values[_labels(partition)] = 0

    def lost_offsets(self, partition: Partition, count: int) -> None:
        self.metrics.offsets_lost.values[_labels(partition)] += count

    def restarted(self) -> None:
        self.metrics.restarts.values[()] += 1

    def reloaded(self, rules: Rules) -> None:
        self.rules, self.reload_error = rules, None
        self.metrics.reload_successful.values[()] = 1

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


def _labels(partition: Partition) -> tuple[str, ...]:
    return partition[0], str(partition[1])
