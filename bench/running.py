"""One run: contenders read a backlog, their output is watched as it grows, and then checked."""

import os
import shlex
import signal
import threading
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from bench import usage
from bench.broker import Backlog
from bench.checking import Checker, TopicPartition
from bench.contenders import CONTENDERS, Contender
from bench.environments import installed_sieve
from bench.expected import MASK_KEY
from bench.results import Row
from tests.recorded import ROOT
from tests.servers.processes import Process
from tests.servers.service import CDC_SIEVE, Service

SIEVE_ENVIRONMENT = {"SIEVE_MASK_KEY": MASK_KEY, "PYTHONPATH": str(ROOT)}
_LONGEST_RUN_SECONDS = 900
_LONGEST_SILENCE_SECONDS = 120
# The last records wait for a producer's linger, which is no part of its steady speed.
_LAPS_END = 0.97


def sieve_command(options: Namespace, commit: str | None = None) -> list[str]:
    if options.checkout:
        return list(CDC_SIEVE)
    return [str(installed_sieve(commit) / "bin" / "cdc-sieve")]


class Sample(NamedTuple):
    """Totals since the start. `done` is the share of the output that is on the topics."""

    seconds: float
    done: float
    cpu_seconds: float
    compiler_seconds: float
    resident_mb: float


class Run:
    """A contender's run over the last `passes` of a backlog, in a group and outputs of its own."""

    def __init__(
        self,
        options: Namespace,
        backlog: Backlog,
        passes: int,
        contender: Contender = CONTENDERS["cdc-sieve"],
    ) -> None:
        self.options, self.backlog, self.passes, self.contender = (
            options,
            backlog,
            passes,
            contender,
        )
        self.broker, self.job = backlog.broker, backlog.job
        self.events = passes * len(backlog.stream)
        self.prefix = self.broker.new_prefix("out")
        self.group = f"{self.prefix}group"
        self.checker = Checker(
            self.job, backlog.stream, backlog.prefix, self.prefix, contender.fidelity
        )
        self.processes: list[Process] = []
        self.partitions: list[TopicPartition] = []
        self.scrape_seconds: list[float] = []
        self.longest_wait_seconds = 0.0
        self._started_at = 0.0
        self._cleanup = ExitStack()

    @contextmanager
    def started(
        self, replicas: int = 1, output_config: Row | None = None, scrape_every: float = 5
    ) -> Iterator[Run]:
        with self._cleanup as cleanup:
            outputs = self.broker.topics(
                self.checker.topics, self.job.output_partitions, output_config
            )
            self.partitions = cleanup.enter_context(outputs)
            first_pass = max(0, self.backlog.passes - self.passes)
            self.broker.commit(self.group, self.backlog.offsets(first_pass))
            self.processes = [self._process(replica) for replica in range(replicas)]
            self._started_at = time.monotonic()
            for process in self.processes:
                cleanup.enter_context(process)
                if isinstance(process, Service):
                    cleanup.enter_context(self._scraping(process, scrape_every))
            yield self

    def _process(self, replica: int) -> Process:
        directory = self.broker.directory / f"{self.prefix}{replica}"
        bootstrap, core = self.broker.bootstrap, self.options.contender_core
        if self.contender.command is None:
            rules = self.job.rules(self.backlog.prefix, self.prefix)
            command = sieve_command(self.options, self.contender.commit)
            return Service(
                bootstrap, directory, rules, SIEVE_ENVIRONMENT, self.group, command, core
            )
        source, (output,) = self.backlog.prefix + self.backlog.stream[0].topic, self.checker.topics
        arguments = [bootstrap, self.group, source, output, *self.job.peer_task]
        env = os.environ | {
            "PYTHONPATH": str(ROOT),
            "JDK_JAVA_OPTIONS": f"-Djava.io.tmpdir={shlex.quote(str(directory))}",
        }
        command = [*self.contender.command(), *arguments]
        return Process(command, directory / "peer.log", core, env=env, cwd=directory)

    @contextmanager
    def _scraping(self, service: Service, every: float) -> Iterator[None]:
        over = threading.Event()

        def scrape() -> None:
            while not over.wait(every):
                began = time.monotonic()
                answered = service.get("/metrics", timeout=30).status == 200
                # Until the first answer it is still starting.
                if answered or self.scrape_seconds:
                    self.scrape_seconds.append(time.monotonic() - began if answered else 30)

        scraper = threading.Thread(target=scrape)
        scraper.start()
        try:
            yield
        finally:
            over.set()
            scraper.join()

    def sample(self, done: float) -> Sample:
        pids = [process.pid for process in self.processes]
        return Sample(
            time.monotonic() - self._started_at,
            done,
            sum(map(usage.cpu_seconds, pids)),
            sum(map(usage.compiler_seconds, pids)),
            max(map(usage.resident_mb, pids)),
        )

    def peak_mb(self) -> float:
        return max(usage.resident_mb(process.pid, peak=True) for process in self.processes)

    def check_running(self) -> None:
        for process in self.processes:
            if not process.running:
                raise RuntimeError(f"exit {process.wait()}\n{process.log_tail()}")

    def watch(self, interval: float = 0.02) -> list[Sample]:
        """A sample each time the output has grown, until it is whole."""
        wanted = self.checker.counts(self.passes)
        before = dict.fromkeys(wanted, 0)
        grew_at: dict[TopicPartition, float] = {}
        samples: list[Sample] = []
        profiler = self.options.attach
        while not samples or samples[-1].done < 1:
            time.sleep(interval)
            self._check_progress(samples[-1].seconds if samples else 0)
            ends = self.broker.ends(wanted)
            if ends == before:
                continue
            samples.append(self.sample(sum(ends.values()) / sum(wanted.values())))
            for at in (at for at in ends if ends[at] != before[at]):
                waited = samples[-1].seconds - grew_at.get(at, samples[0].seconds)
                self.longest_wait_seconds = max(self.longest_wait_seconds, waited)
                grew_at[at] = samples[-1].seconds
            before = ends
            if profiler and samples[-1].done >= self.contender.warm_up:
                self._cleanup.enter_context(self._profiling(profiler))
                profiler = None
        return samples

    def _check_progress(self, last_growth_seconds: float) -> None:
        self.check_running()
        seconds = time.monotonic() - self._started_at
        if seconds > min(_LONGEST_RUN_SECONDS, last_growth_seconds + _LONGEST_SILENCE_SECONDS):
            raise TimeoutError(f"unfinished after {seconds:.0f} s\n{self.processes[0].log_tail()}")

    @contextmanager
    def _profiling(self, command: str) -> Iterator[None]:
        words = shlex.split(command.replace("{pid}", str(self.processes[0].pid)))
        with Process(words, self.broker.directory / f"{self.prefix}profiler.log") as profiler:
            yield
            profiler.signal(signal.SIGINT)
            profiler.wait()
            print(profiler.log())

    def measure(self) -> Row:
        """Waits for the output and checks it, then splits what follows the warm-up into laps."""
        samples = self.watch()
        self.check_output()
        start, laps = self.contender.warm_up, self.options.laps
        goals = [start + (_LAPS_END - start) * lap / laps for lap in range(laps + 1)]
        marks = sorted({min(samples, key=lambda each: abs(each.done - goal)) for goal in goals})
        if len(marks) < 2 or marks[0].cpu_seconds == marks[-1].cpu_seconds:
            raise RuntimeError("the run is too short to time: give it more events")
        per_cpu_second, per_second, compiling = [], [], []
        for began, ended in pairwise(marks):
            seconds, done, cpu, compiler, _ = (b - a for a, b in zip(began, ended, strict=True))
            per_cpu_second.append(round(done * self.events / max(cpu - compiler, 0.01)))
            per_second.append(round(done * self.events / seconds))
            compiling.append(compiler / max(cpu, 0.01))
        return {
            "events": self.events,
            "per_cpu_second": per_cpu_second,
            "per_second": per_second,
            "compiling_share": median(compiling),
            "peak_mb": self.peak_mb(),
        }

    def check_output(self, head: bool = True, whole: bool = True) -> None:
        """Counts every partition, and compares its first and last pass record by record.

        Without `head` the beginning may have been deleted; without `whole` the end may be missing.
        """
        one_pass = self.checker.counts(1)
        ends = self.broker.ends(self.partitions)
        if head:
            ranges = {at: range(min(size, ends[at])) for at, size in one_pass.items()}
            for at, found in self.broker.read(ranges).items():
                self.checker.check_records(at, found)
        if whole:
            # Asked again, as anything written in excess has had time to arrive by now.
            ends = self.broker.ends(self.partitions)
            self.checker.check_counts(ends, self.passes)
            ranges = {at: range(ends[at] - size, ends[at]) for at, size in one_pass.items()}
            for at, found in self.broker.read(ranges).items():
                self.checker.check_records(at, found, tail=True)


def warm_up(options: Namespace, backlog: Backlog, passes: int) -> None:
    """An untimed run. The first on a new broker is slower, whoever makes it."""
    with Run(options, backlog, min(passes, backlog.passes)).started() as run:
        run.watch()
