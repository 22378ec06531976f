"""The checkout against an earlier commit, on the race's jobs that skip and filter."""

from argparse import Namespace
from statistics import median

from bench import race
from bench.broker import Broker
from bench.contenders import Contender
from bench.jobs import RACE
from bench.report import conditions
from bench.results import Results, Row, read_section

JOBS = {name: job for name, job in RACE.items() if name.startswith(("skip", "where"))}
ROUNDS = 5
# Of the race's sizes. More rounds of shorter runs tell a difference from noise sooner.
SCALE = 0.5


def measure(options: Namespace, broker: Broker, results: Results) -> None:
    builds = {
        options.against: Contender(options.against, commit=options.against),
        "checkout": Contender("checkout"),
    }
    jobs = options.jobs or list(JOBS)
    race.measure_in_turns(options, broker, results, jobs, builds)
    saved = read_section(options.results, "compare")
    rows = {job: {name: saved[job][name] for name in builds} for job in jobs}
    print(f"\n{conditions([rows])}")
    print(f"Rounds: {options.runs}. Medians, with the lowest and highest lap in brackets.\n")
    print(f"| Job | Events per | {' | '.join(builds)} | Ratio |\n|---|---|---:|---:|---:|")
    for job in jobs:
        for figure, unit in ("per_cpu_second", "CPU-second"), ("per_second", "second"):
            cells = compared(*rows[job].values(), figure)
            print(f"| {JOBS[job].title} | {unit} | {' | '.join(cells)} |")


def compared(earlier: Row, later: Row, figure: str) -> list[str]:
    """Each one's median, and the later's as a multiple of the earlier's."""
    laps = [row.get(figure) for row in (earlier, later)]
    cells = [
        f"{median(each):,.0f} ({min(each):,} to {max(each):,})" if each else "failed"
        for each in laps
    ]
    return [*cells, f"{median(laps[1]) / median(laps[0]):.2f}" if all(laps) else ""]
