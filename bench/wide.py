"""Every feature and shape of input, through `run` and `apply`, small and large."""

import json
import time
from argparse import Namespace
from collections import defaultdict
from functools import partial
from pathlib import Path

import msgspec

from bench import usage
from bench.broker import Backlog, Broker
from bench.checking import Checker, Output
from bench.jobs import WIDE
from bench.results import Results, Row
from bench.running import SIEVE_ENVIRONMENT, Run, sieve_command
from bench.streams import Entry
from tests.servers.client import as_message
from tests.servers.processes import Process
from tests.servers.service import clean_environment
from tests.servers.waiting import wait_for

# Its input is text with every quote escaped, so `apply` is given less to do.
_APPLY_SHARE = 0.15


def measure(options: Namespace, broker: Broker, results: Results) -> None:
    for name in options.jobs or WIDE:
        backlog = Backlog(broker, job := WIDE[name])
        events = options.events or job.events * options.scale
        if "run" in options.through:
            results.record(name, "run", partial(_run, options, backlog, events))
        if "apply" in options.through and not job.is_about_kafka:
            results.record(name, "apply", partial(_apply, options, backlog, events * _APPLY_SHARE))


def _run(options: Namespace, backlog: Backlog, events: float) -> Row:
    with backlog.created():
        backlog.load(backlog.passes_for(events))
        with Run(options, backlog, 1).started() as small:
            seconds = small.watch()[-1].seconds
        with Run(options, backlog, backlog.passes).started() as large:
            speeds = large.measure()
    return speeds | {"small_events": small.events, "small_seconds": seconds}


def _apply(options: Namespace, backlog: Backlog, events: float) -> Row:
    """The speed is that of the passes after the first, which leaves start-up out."""
    job, stream, passes = backlog.job, backlog.stream, max(2, backlog.passes_for(events))
    directory = backlog.broker.directory
    rules, source, output = (directory / name for name in ("rules.yaml", "in.jsonl", "out.jsonl"))
    rules.write_text(job.rules("in-", "out-"))
    lines = [_kcat_line(entry) for entry in stream]
    checker = Checker(job, stream, "in-", "out-")
    command = [*sieve_command(options), "apply", "--kcat", rules, source]
    try:
        timings = []
        for size in (1, passes):
            with source.open("w") as file:
                file.writelines(f"{line}{offset}}}\n" for offset, line in enumerate(lines * size))
            timings.append(_time_command(command, output, options.contender_core))
        _check_printed(checker, output, passes)
    finally:
        source.unlink(missing_ok=True)
        output.unlink(missing_ok=True)
    (small_seconds, small_cpu, _), (_, large_cpu, peak_mb) = timings
    return {
        "events": passes * len(stream),
        "per_cpu_second": [round((passes - 1) * len(stream) / max(large_cpu - small_cpu, 0.01))],
        "peak_mb": peak_mb,
        "small_events": len(stream),
        "small_seconds": small_seconds,
    }


def _kcat_line(entry: Entry) -> str:
    """All but the value of `offset` and the closing brace."""

    def text(data: bytes | None) -> str | None:
        return None if data is None else data.decode()

    line = {
        "topic": f"in-{entry.topic}",
        "partition": entry.partition,
        "tstype": "create",
        "ts": 0,
        "headers": [part for name, value in entry.headers for part in (name, text(value))],
        "key": text(entry.key),
        "payload": text(entry.value),
    }
    return json.dumps(line, separators=(",", ":"), ensure_ascii=False)[:-1] + ',"offset":'


def _time_command(command: list[str | Path], output: Path, core: int) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak memory."""
    redirected = ["sh", "-c", 'exec "$@" > "$0"', output, *command]
    env = clean_environment() | SIEVE_ENVIRONMENT
    peak_mb, began, cpu_before = 0.0, time.monotonic(), usage.ended_children_cpu_seconds()
    with Process(redirected, output.with_suffix(".log"), core, env=env) as process:

        def ended() -> bool:
            nonlocal peak_mb
            peak_mb = max(peak_mb, usage.resident_mb(process.pid, peak=True))
            return not process.running

        wait_for(ended, "apply to end", interval=0.005)
        if process.wait() != 0:
            raise RuntimeError(process.log_tail())
    return time.monotonic() - began, usage.ended_children_cpu_seconds() - cpu_before, peak_mb


def _check_printed(checker: Checker, output: Path, passes: int) -> None:
    one_pass = checker.counts(1)
    counts: dict[tuple[str, int], int] = defaultdict(int)
    first_pass = defaultdict(list)
    with output.open("rb") as lines:
        for line in map(msgspec.json.decode, lines):
            at = line["topic"], line["partition"]
            counts[at] += 1
            if counts[at] <= one_pass.get(at, 0):
                first_pass[at].append(Output(*as_message(line)[:3]))
    for at, found in first_pass.items():
        checker.check_records(at, found)
    checker.check_counts(counts, passes)
