"""The metrics regrouped for people: for the status page, the demo and `check --live`."""

from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache

from cdc_sieve.events.operations import Op
from cdc_sieve.rules.operation_lists import OPERATION_WORDS
from cdc_sieve.rules.ruleset import Rules
from cdc_sieve.worker.metrics import Metrics
from cdc_sieve.worker.status import Status

_WORDS = {op.value: OPERATION_WORDS.get(op, (op.value,))[0] for op in Op}


@dataclass
class RouteCounts:
    """Events kept by operation, dropped by reason and then operation, and failed by action."""

    table: str
    route: str
    kept: dict[str, int] = field(default_factory=dict)
    dropped: dict[str, dict[str, int]] = field(default_factory=dict)
    failed: dict[str, int] = field(default_factory=dict)

    def totals(self) -> tuple[int, int, int]:
        """Kept, dropped and failed."""
        dropped = sum(sum(ops.values()) for ops in self.dropped.values())
        return sum(self.kept.values()), dropped, sum(self.failed.values())


def route_counts(metrics: Metrics) -> list[RouteCounts]:
    # Every route that has met an event has a forwarded series, if only at zero.
    seen = sorted({(table, route) for table, route, _ in metrics.forwarded.values})
    routes = {key: RouteCounts(*key) for key in seen}
    for (table, route, op), count in metrics.forwarded.values.items():
        if count:
            routes[table, route].kept[_WORDS[op]] = count
    for (table, route, op, reason), count in metrics.dropped.values.items():
        routes[table, route].dropped.setdefault(reason, {})[_WORDS[op]] = count
    for (table, route, action), count in metrics.failed.values.items():
        if count:
            routes[table, route].failed[action] = count
    return list(routes.values())


def overview(status: Status) -> dict[str, object]:
    """All that the status page shows."""
    metrics = status.metrics
    partitions = Counter(topic for topic, _ in metrics.halted.values)
    lag: Counter[str] = Counter()
    for (topic, _), records in status.lags().items():
        lag[topic] += records or 0
    return {
        "version": metrics.version,
        "uptime_seconds": status.uptime_seconds(),
        "unhealthy": status.why_unhealthy(),
        "not_ready": status.why_not_ready(),
        "reload_error": status.reload_error,
        "halted": status.halted_partitions(),
        "consumed": sum(metrics.consumed.values.values()),
        "routes": route_counts(metrics),
        "topics": [
            {"topic": topic, "partitions": count, "lag": lag[topic]}
            for topic, count in sorted(partitions.items())
        ],
        "rules": _described(status.rules),
    }


@lru_cache(maxsize=1)
def _described(rules: Rules) -> dict[str, object]:
    routes = [route._asdict() for route in rules.describe()]
    return {"origin": rules.origin, "topics": rules.topic_entries, "routes": routes}
