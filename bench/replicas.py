"""One replica against two in a group, both on the contender's core."""

import signal
from argparse import Namespace
from functools import partial

from bench.broker import Backlog, Broker
from bench.jobs import RACE, Job
from bench.results import Results, Row
from bench.running import Run


def measure(options: Namespace, broker: Broker, results: Results) -> None:
    for name in options.jobs or ["skip-plain"]:
        share = partial(_share, options, broker, RACE[name])
        share(1)  # Untimed: the first run on a new broker is slower.
        results.record_in_turns({(name, str(count)): partial(share, count) for count in (1, 2)})


def _share(options: Namespace, broker: Broker, job: Job, replicas: int) -> Row:
    with Backlog(broker, job).created() as backlog:
        # As many events for each replica, so that warming up weighs the same in both rows.
        passes = replicas * backlog.passes_for(options.events or job.events / 2 * options.scale)
        with Run(options, backlog, passes).started(replicas) as run:
            run.processes[0].wait_for(
                lambda: broker.members_with_partitions(run.group) == replicas, "the group to form"
            )
            # Held still during the load, so that they meet a backlog and not a trickle.
            for process in run.processes:
                process.signal(signal.SIGSTOP)
            try:
                backlog.load(passes)
            finally:
                for process in run.processes:
                    process.signal(signal.SIGCONT)
            speeds = run.measure()
            consumed = [each.metric("sieve_events_consumed_total") for each in run.processes]
    return speeds | {"shares": " : ".join(f"{each / run.events:.0%}" for each in consumed)}
