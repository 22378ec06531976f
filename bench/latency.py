"""The time from an input record to its output at a steady rate, and then the cost of idling."""

import time
from argparse import Namespace
from functools import partial
from itertools import pairwise
from statistics import quantiles

from bench import usage
from bench.broker import Backlog, Broker
from bench.checking import Fidelity
from bench.contenders import CONTENDERS, Contender
from bench.jobs import RACE, Job
from bench.loading import connect, produce_requests
from bench.results import Results, Row
from bench.running import Run

EVENTS_A_SECOND = 10_000
# Kafka's producer, and so Debezium, sends this often by default (`linger.ms`).
_TICK_SECONDS = 0.005
_IDLE_SECONDS = 10
# Both topics take the broker's clock, so no consumer of ours adds its own delay.
_BROKER_TIME = {"message.timestamp.type": "LogAppendTime"}


def measure(options: Namespace, broker: Broker, results: Results) -> None:
    for name in options.jobs or ["skip-plain"]:
        for contender in options.contenders or ["cdc-sieve"]:
            timing = partial(_time, options, broker, RACE[name], CONTENDERS[contender])
            results.record(name, contender, timing)


def _time(options: Namespace, broker: Broker, job: Job, contender: Contender) -> Row:
    with Backlog(broker, job).created(_BROKER_TIME) as backlog:
        timed_events = 160_000 * options.scale
        passes = backlog.passes_for(options.events or timed_events / (1 - contender.warm_up))
        with Run(options, backlog, passes, contender).started(output_config=_BROKER_TIME) as run:
            (process,) = run.processes
            # Flink assigns itself partitions, so it never shows in a group.
            process.wait_for(
                lambda: (
                    _is_quiet(process.pid)
                    and ("Flink" in contender.title or broker.members_with_partitions(run.group))
                ),
                "the start",
            )
            began = run.sample(0)
            _feed(backlog, passes)
            fed = run.sample(0)
            run.watch()
            time.sleep(1)
            idle_since = run.sample(1)
            time.sleep(_IDLE_SECONDS)
            idle_until = run.sample(1)
            run.check_output()
            return _percentiles(run) | {
                "events": run.events,
                "events_a_second": run.events / (fed.seconds - began.seconds),
                "busy_cpu": (fed.cpu_seconds - began.cpu_seconds) / (fed.seconds - began.seconds),
                "idle_cpu": (idle_until.cpu_seconds - idle_since.cpu_seconds) / _IDLE_SECONDS,
                "peak_mb": run.peak_mb(),
            }


def _is_quiet(pid: int) -> bool:
    before = usage.cpu_seconds(pid)
    time.sleep(1)
    return usage.cpu_seconds(pid) - before < 0.1


def _feed(backlog: Backlog, passes: int) -> None:
    size = round(EVENTS_A_SECOND * _TICK_SECONDS)
    ticks = [
        produce_requests(backlog.stream[start : start + size], backlog.prefix, 1 << 20)
        for start in range(0, len(backlog.stream), size)
    ]
    with connect(backlog.broker.bootstrap) as connection:
        began = time.monotonic()
        for number, tick in enumerate(ticks * passes):
            time.sleep(max(0, began + number * _TICK_SECONDS - time.monotonic()))
            connection.sendall(tick)
        backlog.wait_for(passes)


def _percentiles(run: Run) -> Row:
    """Order is kept in a partition, so outputs pair up with their inputs by position."""
    client, stream = run.broker.client, run.backlog.stream
    expect, keeps_tombstones = run.job.outputs["kept"], run.contender.fidelity is not Fidelity.ROWS
    written = {
        entry.value: sum(keeps_tombstones or value is not None for value in expect(entry.value))
        for entry in stream
    }
    inputs = client.read(run.backlog.prefix + stream[0].topic)
    arrivals = [message.timestamp_ms for message in inputs for _ in range(written[message.value])]
    departures = [message.timestamp_ms for message in client.read(*run.checker.topics)]
    delays = [left - came for came, left in sorted(zip(arrivals, departures, strict=True))]
    timed, laps = delays[round(len(delays) * run.contender.warm_up) :], run.options.laps
    marks = [len(timed) * lap // laps for lap in range(laps + 1)]
    cuts = [quantiles(timed[a:b], n=100, method="inclusive") for a, b in pairwise(marks)]
    return {
        "p50_ms": [each[49] for each in cuts],
        "p99_ms": [each[98] for each in cuts],
        "worst_ms": max(timed),
    }
