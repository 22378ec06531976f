"""The last 15 minutes of counts, for the status page's charts. Its size is fixed by the caps."""

from array import array
from collections import deque
from collections.abc import Mapping
from itertools import chain, pairwise
from typing import Final, NamedTuple

import msgspec

SAMPLE_SECONDS: Final = 5
WINDOW_SECONDS: Final = 15 * 60
TREND_STEPS: Final = 30


class EventCounts(msgspec.Struct):
    """Each event once, whatever its routes. One route may keep it while another fails on it."""

    events: int = 0
    kept: int = 0
    failed: int = 0
    dropped: int = 0


class _Sample(NamedTuple):
    """`counts` has the totals of events, kept and failed, for one table after another."""

    at_seconds: float
    lag: int | None
    counts: array[int]

    def of(self, position: int | None) -> tuple[int, ...]:
        if position is None:
            return tuple(sum(self.counts[field::3]) for field in range(3))
        return tuple(self.counts[3 * position : 3 * position + 3]) or (0, 0, 0)


class Traffic:
    """`tables` is live and only grows, so a table keeps its position in every sample."""

    def __init__(self, tables: Mapping[str, EventCounts]) -> None:
        self._tables = tables
        self._samples = deque[_Sample](maxlen=WINDOW_SECONDS // SAMPLE_SECONDS + 1)
        self._overall = deque[tuple[int, ...]](maxlen=self._samples.maxlen)
        self._trends: dict[str, list[float]] | None = None
        self.sample(0, None)

    def sample(self, now_seconds: float, lag: int | None) -> None:
        counts = ((each.events, each.kept, each.failed) for each in self._tables.values())
        self._samples.append(_Sample(now_seconds, lag, array("q", chain.from_iterable(counts))))
        self._overall.append(self._samples[-1].of(None))
        self._trends = None

    def rates(self, now_seconds: float) -> dict[str, float]:
        """Each table's events a second, over the last five to ten seconds."""
        since = self._before(now_seconds - SAMPLE_SECONDS) or self._samples[0]
        seconds = max(now_seconds - since.at_seconds, 1)
        return {
            table: (counts.events - since.of(position)[0]) / seconds
            for position, (table, counts) in enumerate(self._tables.items())
        }

    def recent_failures(self) -> dict[str, int]:
        """The tables with failed events in the window."""
        failures = (
            (table, counts.failed - self._samples[0].of(position)[2])
            for position, (table, counts) in enumerate(self._tables.items())
            if counts.failed
        )
        return {table: count for table, count in failures if count}

    def lag_at(self, at_seconds: float) -> int | None:
        sample = self._before(at_seconds)
        return None if sample is None else sample.lag

    def steps(self, table: str | None) -> list[tuple[float, ...]]:
        """From, until, events, kept and failed, for a table or for all of them."""
        if table is None:
            totals = list(self._overall)
        elif table in self._tables:
            position = list(self._tables).index(table)
            totals = [sample.of(position) for sample in self._samples]
        else:
            return []
        times = (round(sample.at_seconds, 2) for sample in self._samples)
        return [
            (*span, *(new - old for old, new in zip(*counts, strict=True)))
            for span, counts in zip(pairwise(times), pairwise(totals), strict=True)
        ]

    def trends(self) -> dict[str, list[float]]:
        """Each table's events a second, in up to `TREND_STEPS` steps that end now."""
        if self._trends is None:
            samples = list(self._samples)
            stride = WINDOW_SECONDS // SAMPLE_SECONDS // TREND_STEPS
            ends = [samples[0], *samples[:0:-stride][::-1]]
            self._trends = {
                table: [_rate(old, new, position) for old, new in pairwise(ends)]
                for position, table in enumerate(self._tables)
            }
        return self._trends

    def _before(self, at_seconds: float) -> _Sample | None:
        return next((one for one in reversed(self._samples) if one.at_seconds <= at_seconds), None)


def _rate(old: _Sample, new: _Sample, position: int) -> float:
    events = new.of(position)[0] - old.of(position)[0]
    return round(events / (new.at_seconds - old.at_seconds), 2) if events else 0
