"""The metrics regrouped for people: for the status page, the demo and `check --live`."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Final

from msgspec.structs import asdict

from cdc_sieve.events.operations import Op
from cdc_sieve.rules.operation_lists import OPERATION_WORDS
from cdc_sieve.rules.ruleset import Rules
from cdc_sieve.worker.metrics import Metrics
from cdc_sieve.worker.status import Status
from cdc_sieve.worker.traffic import WINDOW_SECONDS

_WORDS: Final = {op.value: OPERATION_WORDS.get(op, (op.value,))[0] for op in Op}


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


def overview(
    status: Status, charted_table: str | None = None, known_rules_id: str | None = None
) -> dict[str, object]:
    """All that the status page shows. The rules can be long, so a page that has them says so."""
    rules_id = str(hash(status.rules.text))
    metrics, uptime_seconds = status.metrics, status.uptime_seconds()
    rates, trends = status.traffic.rates(uptime_seconds), status.traffic.trends()
    return {
        "version": metrics.version,
        "uptime_seconds": uptime_seconds,
        "problems": [
            {
                "kind": kind.label,
                "severity": kind.severity,
                "title": kind.title,
                "cases": [problem._asdict() for problem in problems],
            }
            for kind, problems in status.current_problems().items()
            if problems
        ],
        "unhealthy": status.why_unhealthy(),
        "not_ready": status.why_not_ready(),
        "reload_error": status.reload_error,
        "halted": status.halted_partitions(),
        "consumed": sum(counts.events for counts in metrics.tables.values()),
        "tables": [
            {"table": table, **asdict(counts), "rate": rates[table], "trend": trends.get(table, ())}
            for table, counts in metrics.tables.items()
        ],
        "routes": route_counts(metrics),
        "topics": _topics(status),
        "traffic": {
            "table": charted_table,
            "window_seconds": WINDOW_SECONDS,
            "steps": status.traffic.steps(charted_table),
        },
        "rules_id": rules_id,
        "rules": None if rules_id == known_rules_id else _described(status.rules),
    }


def _described(rules: Rules) -> dict[str, object]:
    routes = [route._asdict() for route in rules.describe()]
    return {"origin": rules.origin, "topics": rules.topic_entries, "routes": routes}


def _topics(status: Status) -> list[dict[str, object]]:
    lags_of = defaultdict[str, list[int | None]](list)
    for (topic, _), lag in status.lags().items():
        lags_of[topic].append(lag)
    return [
        {
            "topic": topic,
            "partitions": len(lags),
            "lag": None if None in lags else sum(filter(None, lags)),
        }
        for topic, lags in lags_of.items()
    ]
