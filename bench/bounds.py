"""Memory, responsiveness and fairness under loads that would break a careless consumer."""

import time
from argparse import Namespace
from functools import partial

from bench.broker import Backlog, Broker
from bench.jobs import BOUNDS
from bench.results import Results, Row
from bench.running import Run, Sample

_STALL_SECONDS = 20
_SCRAPE_EVERY_SECONDS = 0.5
# Only the end of so much output is kept, to spare the disk.
_TRIMMED = {"retention.bytes": 200 << 20, "segment.bytes": 100 << 20, "file.delete.delay.ms": 0}


def measure(options: Namespace, broker: Broker, results: Results) -> None:
    for name in options.jobs or BOUNDS:
        results.record(name, "cdc-sieve", partial(_bound, options, broker, name))


def _bound(options: Namespace, broker: Broker, name: str) -> Row:
    job = BOUNDS[name]
    with Backlog(broker, job).created() as backlog:
        backlog.load(backlog.passes_for(options.events or job.events * options.scale))
        run = Run(options, backlog, backlog.passes)
        return _stalled(run) if name == "stalled" else _draining(run, trimmed=name == "tenfold")


def _draining(run: Run, trimmed: bool) -> Row:
    with run.started(1, _TRIMMED if trimmed else None, _SCRAPE_EVERY_SECONDS):
        samples = run.watch(interval=0.2)
        row = _summary(run, samples) | {"longest_wait_seconds": run.longest_wait_seconds}
        run.check_output(head=not trimmed)
    return row


def _stalled(run: Run) -> Row:
    with run.broker.stalling_producers(), run.started(scrape_every=_SCRAPE_EVERY_SECONDS):

        def written() -> int:
            return sum(run.broker.ends(run.partitions).values())

        run.processes[0].wait_for(written, "the first output")
        samples = []
        for _ in range(_STALL_SECONDS * 5):
            time.sleep(0.2)
            run.check_running()
            samples.append(run.sample(0))
        if written() > sum(run.checker.counts(run.passes).values()) / 10:
            raise RuntimeError("the output did not stall")
        run.check_output(whole=False)
        return _summary(run, samples)


def _summary(run: Run, samples: list[Sample]) -> Row:
    """A trend is the highest memory of the second quarter of the run against that of the last."""
    sizes = [sample.resident_mb for sample in samples]
    quarter = max(1, len(sizes) // 4)
    return {
        "events": run.events,
        "seconds": samples[-1].seconds - samples[0].seconds,
        "peak_mb": run.peak_mb(),
        "early_mb": max(sizes[quarter : 2 * quarter] or sizes),
        "late_mb": max(sizes[-quarter:]),
        "slowest_scrape_seconds": max(run.scrape_seconds),
    }
