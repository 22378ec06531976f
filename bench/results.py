"""Measurements as data: a file for each section, in which a new row replaces the old one."""

import json
import time
import traceback
from collections.abc import Callable, Container
from pathlib import Path
from statistics import median
from typing import Any

Row = dict[str, Any]
Section = dict[str, dict[str, Row]]


def read_section(directory: Path, name: str) -> Section:
    """Rows by job, then by contender."""
    file = directory / f"{name}.json"
    return json.loads(file.read_text()) if file.exists() else {}


def figure(row: Row, name: str) -> Any:
    """The median, where there is a value for each lap."""
    return median(row[name]) if isinstance(row[name], list) else row[name]


class Results:
    """`conditions` are saved with every row. A measurement is made `runs` times."""

    def __init__(self, directory: Path, section: str, runs: int, conditions: Row) -> None:
        self._directory, self._section = directory, section
        self._runs, self._conditions = runs, conditions
        self.failures = 0

    def record(self, job: str, contender: str, measure: Callable[[], Row]) -> None:
        self.record_in_turns({(job, contender): measure})

    def record_in_turns(
        self, measures: dict[tuple[str, str], Callable[[], Row]], once: Container[str] = ()
    ) -> None:
        """By (job, contender). They take turns, so that a slow spell of the machine hits them all.

        The contenders in `once` leave after the first round.
        A failure is recorded too, so that the rest goes on and no older figure stands for it.
        """
        runs: dict[tuple[str, str], list[Row]] = {key: [] for key in measures}
        for _ in range(self._runs):
            for key, measure in measures.items():
                if not runs[key] or not (key[1] in once or "error" in runs[key][-1]):
                    runs[key].append(self._attempt(" ".join(key), measure))
                    last = runs[key][-1]
                    self._save(*key, last if "error" in last else _merged(runs[key]))

    def _attempt(self, name: str, measure: Callable[[], Row]) -> Row:
        began = time.monotonic()
        try:
            row = measure()
        except Exception as error:  # noqa: BLE001 - reported, and the command exits 1
            self.failures += 1
            traceback.print_exc()
            row = {"error": f"{type(error).__name__}: {error}".splitlines()[0]}
        shown = " ".join(f"{figure}={_short(value)}" for figure, value in row.items())
        print(f"{name} ({time.monotonic() - began:.0f} s): {shown}", flush=True)
        return row

    def _save(self, job: str, contender: str, row: Row) -> None:
        rows = read_section(self._directory, self._section)
        rows.setdefault(job, {})[contender] = row | {"conditions": self._conditions}
        self._directory.mkdir(parents=True, exist_ok=True)
        (self._directory / f"{self._section}.json").write_text(json.dumps(rows, indent=1))


def _merged(runs: list[Row]) -> Row:
    """All the laps, and the highest of each other figure."""
    return {
        name: [lap for run in runs for lap in run[name]]
        if isinstance(first, list)
        else max(run[name] for run in runs)
        for name, first in runs[0].items()
    }


def _short(value: object) -> object:
    return round(value, 3) if isinstance(value, float) else value
