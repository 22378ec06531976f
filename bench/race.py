"""Every contender on the same jobs, one after another."""

from argparse import Namespace
from functools import partial
from itertools import groupby

from bench.broker import Backlog, Broker
from bench.contenders import CONTENDERS, Contender
from bench.jobs import RACE, Job
from bench.results import Results, Row
from bench.running import Run, warm_up

# Each has a tuned counterpart, on which the time for further rounds is better spent.
_UNTUNED = ("streams", "flink", "faust")


def measure(options: Namespace, broker: Broker, results: Results) -> None:
    contenders = {name: CONTENDERS[name] for name in options.contenders or CONTENDERS}
    measure_in_turns(options, broker, results, options.jobs or list(RACE), contenders)


def measure_in_turns(
    options: Namespace,
    broker: Broker,
    results: Results,
    names: list[str],
    contenders: dict[str, Contender],
) -> None:
    names = sorted(names, key=lambda name: RACE[name].peer_task[1])
    # Jobs on one stream share a backlog, which is as long as the longest run needs.
    for _, group in groupby(names, key=lambda name: RACE[name].stream):
        jobs = {name: RACE[name] for name in group}
        with Backlog(broker, next(iter(jobs.values()))).created() as backlog:
            passes = {
                (name, contender): backlog.passes_for(_events(options, job, contenders[contender]))
                for name, job in jobs.items()
                for contender in contenders
            }
            backlog.load(max(passes.values()))
            races = {
                (name, contender): partial(
                    _race, options, backlog, jobs[name], size, contenders[contender]
                )
                for (name, contender), size in passes.items()
            }
            warm_up(options, backlog, backlog.passes_for(backlog.job.events * options.scale))
            results.record_in_turns(races, once=_UNTUNED)


def _events(options: Namespace, job: Job, contender: Contender) -> float:
    own = contender.events[job.peer_task[1] == "schema"] if contender.events else job.events
    return options.events or own * options.scale


def _race(options: Namespace, backlog: Backlog, job: Job, passes: int, contender: Contender) -> Row:
    backlog.job = job
    with Run(options, backlog, passes, contender).started() as run:
        return run.measure()
