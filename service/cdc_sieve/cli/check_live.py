"""`cdc-sieve check --live`: what the rules would do to a cluster's newest records."""

import asyncio
import os
import sys
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice

from cdc_sieve.kafka.sampling import SamplingError
from cdc_sieve.rules.diagnostics import printable
from cdc_sieve.rules.ruleset import Rules
from cdc_sieve.sieve.sifting import Sieve
from cdc_sieve.worker.environment import read_settings
from cdc_sieve.worker.overview import RouteCounts, route_counts
from cdc_sieve.worker.settings import SettingsError
from cdc_sieve.worker.trial import Trial

_MAX_HALTS_SHOWN = 20


class _FirstWarnings:
    """Says once why the check is slow, such as a quota or a broker that does not answer."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def __call__(self, event: str, key: Hashable, **fields: object) -> None:
        if event not in self._said:
            self._said.add(event)
            print(printable(f"{event}: {fields['cause']}"), file=sys.stderr)


def report(rules: Rules) -> int:
    """0 if the service would flow, 1 if it would not, and 2 for bad settings."""
    try:
        settings = read_settings(os.environ)
    except SettingsError as error:
        print(error, file=sys.stderr)
        return 2
    # Nothing is written, so any key will do.
    trial = Trial(Sieve(rules, mask_key=b"unused"))
    try:
        asyncio.run(trial.run(settings.connection(), _FirstWarnings()))
    except SamplingError as error:
        print(f"Cannot read the cluster in SIEVE_BROKERS: {error}", file=sys.stderr)
        return 1
    failures = list(_failures(trial))
    verdict = failures or ["None of these records would halt."]
    sections = _topics(trial), _routes(trial), list(_warnings(trial)), verdict
    print("\n\n".join("\n".join(map(printable, lines)) for lines in sections if lines))
    return 1 if failures else 0


def _topics(trial: Trial) -> list[str]:
    rows = [
        (topic, f"{len(trial.topics[topic])}", f"{count:,}")
        for topic, count in trial.sampled.items()
    ]
    return _aligned(("Topic", "Partitions", "Newest records tried"), rows, numbers=range(1, 3))


def _routes(trial: Trial) -> list[str]:
    headings = "Table", "Route", "Events", "Kept", "Dropped", "Failed", "Why"
    return _aligned(headings, [*map(_route, route_counts(trial.metrics))], numbers=range(2, 6))


def _route(counts: RouteCounts) -> Sequence[str]:
    events = sum(counts.totals())
    reasons = [f"{reason} {sum(ops.values()):,}" for reason, ops in counts.dropped.items()]
    reasons += [f"{action} {count:,}" for action, count in counts.failed.items()]
    shares = (_share(part, events) for part in counts.totals())
    return counts.table or "(no table)", counts.route, f"{events:,}", *shares, ", ".join(reasons)


def _share(part: int, whole: int) -> str:
    """Only none is 0%, and only all is 100%."""
    percent = round(100 * part / whole)
    return f"{min(max(percent, 1), 99) if 0 < part < whole else percent}%"


def _warnings(trial: Trial) -> Iterator[str]:
    rules = trial.sieve.rules
    reached = {rules.topic_entry(topic) for topic in trial.sampled}
    for entry in rules.written.topics:
        if entry not in reached:
            yield f"warning: {entry.pattern.text} gives no topic that we can see and would read"
    for name in rules.exact_entries:
        if name not in trial.sieve.entries_seen:
            yield f"warning: no record that was tried belongs to the table entry {name}"
    for (table, _), text in trial.notices.items():
        yield f"warning: {table or '(no table)'}: {text}"
    if missing := sorted(trial.outputs - trial.topics.keys()):
        yield f"The service would create {', '.join(missing)}"


def _failures(trial: Trial) -> Iterator[str]:
    if not trial.sampled:
        yield f"The rules read none of the {len(trial.topics)} topics that we can see."
    for topic, cause in trial.unreadable.items():
        yield f"{topic} cannot be read: {cause}"
    for key, (partition, halt) in islice(trial.first_halts.items(), _MAX_HALTS_SHOWN):
        more = trial.halt_counts[key] - 1
        also = f", and at {more:,} more" if more else ""
        yield f"{key[0]} would halt at partition {partition}, offset {halt.offset}{also}"
        yield f"  cause: {halt.cause}"
        yield f"  fix:   {halt.fix}"
    if (hidden := len(trial.first_halts) - _MAX_HALTS_SHOWN) > 0:
        yield f"There are {hidden:,} more kinds of halt."


def _aligned(headings: Sequence[str], rows: Sequence[Sequence[str]], numbers: range) -> list[str]:
    """No lines if there are no rows. The columns in `numbers` are aligned to the right."""
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    template = "  ".join(
        f"{{:{'>' if index in numbers else '<'}{width}}}" for index, width in enumerate(widths)
    )
    return [template.format(*row).rstrip() for row in (headings, *rows)] if rows else []
