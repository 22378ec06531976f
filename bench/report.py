"""Writes the saved figures into docs/performance.md, each table between its two markers."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from bench.chart import bar_chart
from bench.contenders import CONTENDERS
from bench.jobs import BOUNDS, RACE, WIDE
from bench.profiling import LIBRARY_STEPS, OWN_STEPS
from bench.results import Row, Section, figure, read_section
from tests.recorded import ROOT

PAGE = ROOT / "docs" / "performance.md"

# The goal for each job, as a multiple of the fastest peer's events per CPU-second.
_RATIO_GOALS = {
    "skip-plain": 2,
    "skip-schema": 2,
    "where-plain": 1.5,
    "where-schema": 1.5,
    "readable": 1,
}
_MOST_COMPILING = 0.1


def render(directory: Path, page: Path = PAGE) -> None:
    names = ("race", "profile", "latency", "replicas", "wide", "bounds")
    sections = {name: read_section(directory, name) for name in names}
    race, profile, latency, replicas, wide, bounds = sections.values()
    blocks = {
        "conditions": conditions(sections.values()),
        "goals": _goals(race, latency),
        "per-cpu-second": _race(race, "per_cpu_second", _rate),
        "per-second": _race(race, "per_second", _rate),
        "memory": _race(race, "peak_mb", "{:.0f}".format),
        "chart": _chart(race, page.with_suffix(".svg")),
        "profile": _profile(profile, race),
        "latency": _latency(latency),
        "replicas": _replicas(replicas),
        "wide": _wide(wide),
        "bounds": _bounds(bounds),
    }
    text = page.read_text(encoding="utf-8")
    for name, block in blocks.items():
        before, _, after = re.split(rf"(?s)<!-- {name} -->(.*)<!-- /{name} -->", text)
        text = f"{before}<!-- {name} -->\n{block or 'Not measured.'}\n<!-- /{name} -->{after}"
    page.write_text(text, encoding="utf-8")
    for name, section in sections.items():
        _warn(name, section)


def _warn(name: str, section: Section) -> None:
    for job, rows in section.items():
        for contender, row in rows.items():
            doubts = {
                "failed": "error" in row,
                "was a trial run": not row["conditions"]["full_size"],
                "was still warming up": row.get("compiling_share", 0) > _MOST_COMPILING,
            }
            for doubt in filter(doubts.get, doubts):
                print(f"warning: {name} {job} {contender} {doubt}", file=sys.stderr)


def _rate(value: float) -> str:
    """Three significant digits."""
    return f"{float(f'{value:.3g}'):,.0f}"


def _cell(row: Row | None, name: str, show: Callable[[float], str] = _rate) -> str:
    if row and "error" in row:
        return "failed"
    return show(figure(row, name)) if row and name in row else ""


def _table(heads: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    body = [line for line in lines if any(line[1:])]
    rule = ["---", *["---:"] * (len(heads) - 1)]
    return "\n".join(f"| {' | '.join(line)} |" for line in (heads, rule, *body)) if body else ""


def _measured(section: Section, job: str) -> dict[str, Row]:
    return {name: row for name, row in section.get(job, {}).items() if "error" not in row}


def conditions(sections: Iterable[Section]) -> str:
    sentence = "Measured on {machine}; Python {python}, Java {java}; cdc-sieve as {build}."
    rows = (row for section in sections for job in section.values() for row in job.values())
    return "\n".join(sorted({sentence.format(**row["conditions"]) for row in rows}))


def _goals(race: Section, latency: Section) -> str:
    lines = []

    def add(what: str, goal: str, measured: str, met: bool) -> None:
        lines.append([what, goal, measured, "met" if met else "**missed**"])

    for job, goal in _RATIO_GOALS.items():
        rows = _measured(race, job)
        peers = [name for name in rows if CONTENDERS[name].command]
        if "cdc-sieve" not in rows or not peers:
            continue
        wanted = {"per_cpu_second": goal} | ({"per_second": 1} if job.startswith("skip") else {})
        for name, least in wanted.items():
            speed, fastest = max((figure(rows[peer], name), peer) for peer in peers)
            ratio = figure(rows["cdc-sieve"], name) / speed
            unit = "CPU-second" if name == "per_cpu_second" else "second"
            measured = f"{ratio:.2f}x {CONTENDERS[fastest].title}"
            add(f"{RACE[job].title}: events per {unit}", f"{least}x", measured, ratio >= least)
    if ours := [row for job in race if (row := _measured(race, job).get("cdc-sieve"))]:
        peak = max(row["peak_mb"] for row in ours)
        add("Peak memory", "under 150 MB", f"{peak:.0f} MB", peak < 150)
    if row := _measured(latency, "skip-plain").get("cdc-sieve"):
        p99, idle = figure(row, "p99_ms"), row["idle_cpu"]
        add("Latency, 99th percentile", "under 25 ms", f"{p99:.0f} ms", p99 < 25)
        add("Idle CPU", "under 1%", f"{idle:.1%}", idle < 0.01)
    return _table(["", "Goal", "Measured", ""], lines)


def _race(race: Section, name: str, show: Callable[[float], str]) -> str:
    lines = (
        [contender.title, *(_cell(race.get(job, {}).get(key), name, show) for job in RACE)]
        for key, contender in CONTENDERS.items()
    )
    return _table(["", *(job.title for job in RACE.values())], lines)


def _chart(race: Section, file: Path) -> str:
    groups = {
        job.title.replace("`", ""): {
            CONTENDERS[contender].title: figure(row, "per_cpu_second")
            for contender, row in rows.items()
            if contender != "cdc-sieve-again"
        }
        for name, job in RACE.items()
        if (rows := _measured(race, name))
    }
    if not groups:
        return ""
    file.write_text(bar_chart("Events per CPU-second", groups, "cdc-sieve", _rate))
    return f"![Events per CPU-second for each job and contender]({file.name})"


def _profile(profile: Section, race: Section) -> str:
    """The profile's shares, of the time that an event took in the race."""
    columns = {}
    for job, goal in _RATIO_GOALS.items():
        row, rows = _measured(profile, job).get("cdc-sieve"), _measured(race, job)
        micros = {name: 1e6 / figure(each, "per_cpu_second") for name, each in rows.items()}
        peers = [each for name, each in micros.items() if CONTENDERS[name].command]
        if row is None or "cdc-sieve" not in rows or not peers:
            continue
        steps = {step: row[step] * micros["cdc-sieve"] for step in LIBRARY_STEPS | OWN_STEPS}
        times = steps | {"**In all**": micros["cdc-sieve"], "**The goal**": min(peers) / goal}
        columns[RACE[job].title] = {name: f"{time:.2f}" for name, time in times.items()} | {
            "The first four steps' share": f"{sum(row[step] for step in LIBRARY_STEPS):.0%}",
            "Our largest function's share": f"{row['largest_share']:.0%}",
        }
    names = next(iter(columns.values()), {})
    lines = ([name, *(column[name] for column in columns.values())] for name in names)
    return _table(["µs of CPU an event", *columns], lines)


def _latency(latency: Section) -> str:
    columns = {
        "Events a second": ("events_a_second", _rate),
        "Median, ms": ("p50_ms", "{:.0f}".format),
        "p99, ms": ("p99_ms", "{:.0f}".format),
        "Worst, ms": ("worst_ms", "{:.0f}".format),
        "CPU at that rate": ("busy_cpu", "{:.0%}".format),
        "CPU when idle": ("idle_cpu", "{:.1%}".format),
    }
    lines = (
        [
            f"{CONTENDERS[name].title}: {RACE[job].title}",
            *(_cell(row, *c) for c in columns.values()),
        ]
        for job, rows in latency.items()
        for name, row in rows.items()
    )
    return _table(["", *columns], lines)


def _replicas(replicas: Section) -> str:
    lines = (
        [RACE[job].title, count, _cell(row, "per_cpu_second"), _cell(row, "shares", str)]
        for job, rows in replicas.items()
        for count, row in rows.items()
    )
    return _table(["", "Replicas", "Events per CPU-second", "Shares of the events"], lines)


def _wide(wide: Section) -> str:
    def line(title: str, rows: dict[str, Row]) -> list[str]:
        cells = [title, _cell(rows.get("run") or rows.get("apply"), "small_events", "{:,}".format)]
        for row in (rows.get("run"), rows.get("apply")):
            cells += [
                _cell(row, "small_seconds", "{:.1f}".format),
                _cell(row, "per_cpu_second"),
                _cell(row, "peak_mb", "{:.0f}".format),
            ]
        return cells

    parts = ("small, s", "large, events per CPU-second", "MB")
    heads = [f"`{command}`: {part}" for command in ("run", "apply") for part in parts]
    lines = (line(job.title, wide.get(name, {})) for name, job in WIDE.items())
    return _table(["", "Events in small", *heads], lines)


def _bounds(bounds: Section) -> str:
    columns = {
        "Events": ("events", _rate),
        "Seconds": ("seconds", "{:.0f}".format),
        "Peak, MB": ("peak_mb", "{:.0f}".format),
        "Second quarter, MB": ("early_mb", "{:.0f}".format),
        "Last quarter, MB": ("late_mb", "{:.0f}".format),
        "Slowest `/metrics`, s": ("slowest_scrape_seconds", "{:.2f}".format),
        "Longest wait of a partition, s": ("longest_wait_seconds", "{:.1f}".format),
    }
    lines = (
        [job.title, *(_cell(bounds.get(name, {}).get("cdc-sieve"), *c) for c in columns.values())]
        for name, job in BOUNDS.items()
    )
    return _table(["", *columns], lines)
