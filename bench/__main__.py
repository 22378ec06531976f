"""Measures cdc-sieve and its peers on real Kafka. Needs Linux, two cores, JDK 25, Maven 3.10."""

import os
import platform
import re
import shutil
import signal
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import SkipTest

from bench import bounds, compare, latency, profiling, race, replicas, wide
from bench.broker import Broker
from bench.contenders import CONTENDERS
from bench.environments import CACHE, commit_of, installed_sieve
from bench.jobs import BOUNDS, RACE, WIDE
from bench.report import render
from bench.results import Results, Row
from tests.servers.kafka import kafka_jars
from tests.servers.processes import require, run

SECTIONS = {
    "race": (race.measure, RACE),
    "profile": (profiling.measure, RACE),
    "latency": (latency.measure, RACE),
    "replicas": (replicas.measure, RACE),
    "wide": (wide.measure, WIDE),
    "bounds": (bounds.measure, BOUNDS),
    "compare": (compare.measure, compare.JOBS),
}
# The race's largest backlog and its output, with room to spare.
_MEMORY_FOR_TOPICS = 16 << 30


def _parse() -> Namespace:
    parser = ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}, render; or all")
    add("--jobs", nargs="+", metavar="JOB", help=", ".join(RACE | WIDE | BOUNDS))
    add("--contenders", nargs="+", choices=CONTENDERS, metavar="NAME", help=", ".join(CONTENDERS))
    add("--through", nargs="+", choices=["run", "apply"], default=["run", "apply"], help="in wide")
    add("--against", metavar="REVISION", help="in compare: what the checkout races")
    add("--scale", type=float, help=f"multiplies every run's size (1; compare: {compare.SCALE})")
    add("--events", type=int, help="the size of every run, rounded to whole passes")
    add("--laps", type=int, default=3, help="timed parts of a run (3)")
    add(
        "--runs",
        type=int,
        help=f"processes whose laps make a figure (1; compare: {compare.ROUNDS})",
    )
    add("--checkout", action="store_true", help="run the sources as they are, not a wheel")
    add("--attach", metavar="COMMAND", help="a profiler for the laps: 'perf record -g -p {pid}'")
    add("--directory", type=Path, help="for the broker's data (/dev/shm, given the memory)")
    add("--results", type=Path, default=CACHE / "results", help="where figures are kept")
    options = parser.parse_args()

    if options.sections in ([], ["all"]):
        options.sections = [*(name for name in SECTIONS if name != "compare"), "render"]
    _complete_comparison(parser, options)
    for section in options.sections:
        if section != "render" and section not in SECTIONS:
            parser.error(f"no section is named {section}")
        if section != "render" and not set(options.jobs or ()) <= set(SECTIONS[section][1]):
            parser.error(f"the jobs of {section} are {', '.join(SECTIONS[section][1])}")
    if min(options.scale, options.laps, options.runs) <= 0:
        parser.error("--scale, --laps and --runs must be above 0")
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        parser.error("two cores are needed: one for Kafka and one for the contender")
    options.broker_core, options.contender_core = cores[0], cores[-1]
    return options


def _complete_comparison(parser: ArgumentParser, options: Namespace) -> None:
    """`compare` has defaults of its own, so it runs alone."""
    comparing = "compare" in options.sections
    if comparing != bool(options.against):
        parser.error("compare and --against go together")
    if comparing and (options.checkout or options.contenders or len(options.sections) > 1):
        parser.error("compare takes no other section, --contenders or --checkout")
    if options.scale is None:
        options.scale = compare.SCALE if comparing else 1
    if options.runs is None:
        options.runs = compare.ROUNDS if comparing else 1
    try:
        options.against = options.against and commit_of(options.against)
    except RuntimeError:
        parser.error(f"git knows no commit {options.against}")


def _conditions(options: Namespace) -> Row:
    """Builds what the runs need, while both cores are free, and describes it."""
    kafka_jars()
    java_version = run([require("java"), "--version"]).split()[1]
    build = "uncompiled checkout"
    if not options.checkout:
        with ThreadPoolExecutor() as pool:
            built = list(pool.map(installed_sieve, {None, options.against}))
        compiled = all(any(each.glob("lib/*/site-packages/cdc_sieve/**/*.so")) for each in built)
        build = "wheel, compiled with mypyc" if compiled else "wheel"
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "machine": f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores",
        "python": platform.python_version(),
        "java": java_version,
        "build": build,
        "full_size": options.scale >= 1 and not options.events and not options.attach,
    }


def _data_directory(options: Namespace, section: str) -> Path | None:
    """Memory if it can be, so that the disk's speed plays no part; `bounds` needs too much."""
    if options.directory or section == "bounds":
        return options.directory
    available = re.search(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())
    shared = Path("/dev/shm")
    room = min(int(available[1]) << 10, shutil.disk_usage(shared).free) if available else 0
    return shared if room >= _MEMORY_FOR_TOPICS * options.scale else None


def _measure(options: Namespace, section: str) -> int:
    cores = os.sched_getaffinity(0)
    results = Results(options.results, section, options.runs, _conditions(options))
    parent = _data_directory(options, section)
    with tempfile.TemporaryDirectory(prefix="cdc-sieve-bench-", dir=parent) as directory:
        print(f"== {section}, with Kafka's data in {directory}", flush=True)
        with Broker(Path(directory), options.broker_core) as broker:
            # The contender has its core to itself.
            os.sched_setaffinity(0, cores - {options.contender_core})
            SECTIONS[section][0](options, broker, results)
            os.sched_setaffinity(0, cores)
    return results.failures


def main() -> int:
    options = _parse()
    # An exception, so that gigabytes of topics are removed on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    failures = 0
    try:
        for section in options.sections:
            if section == "render":
                render(options.results)
            else:
                failures += _measure(options, section)
    except SkipTest as missing:
        sys.exit(str(missing))
    if failures:
        print(f"{failures} measurements failed", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
