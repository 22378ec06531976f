"""Where cdc-sieve's CPU goes in each job of the race, from call stacks that `perf` samples."""

import re
import shlex
import shutil
from argparse import Namespace
from collections import Counter
from functools import partial

from bench.broker import Backlog, Broker
from bench.jobs import RACE, Job
from bench.results import Results, Row
from bench.running import Run
from tests.servers.processes import run

# A sample belongs to the first step that any of its frames matches.
LIBRARY_STEPS = {
    "The kernel: sockets": r"do_syscall_64|asm_(exc|sysvec|common)_",
    "msgspec: checking, splitting and writing JSON": r"JSON(De|En)coder_|(Struct|Raw)_dealloc",
    "CRC-32C": r"crc_fast",
    "Copying bytes": r"__mem(move|cpy|set)",
}
OWN_STEPS = {
    "Predicates and column values": r"CPyDef_(logic|expressions|columns)___",
    "Finding the table and the operation": r"CPyDef_reader___",
    "Routes, rows and decisions": r"CPyDef_sifting___Sieve",
    "Records out of batches and into them": r"CPyDef_sifter___Sifter____sift_slice",
    "Requests, metrics and the event loop": r"",
}
_COMPILED_FUNCTION = re.compile(r"CPyDef_([\w.]+)")


def measure(options: Namespace, broker: Broker, results: Results) -> None:
    if shutil.which("perf") is None:
        print("perf is not on PATH, so the profile is left out")
        return
    for name in options.jobs or RACE:
        results.record(name, "cdc-sieve", partial(_profile, options, broker, RACE[name]))


def _profile(options: Namespace, broker: Broker, job: Job) -> Row:
    samples = broker.directory / "perf.data"
    record = "perf record --quiet --freq 1999 --call-graph dwarf,4096 --pid {pid} --output "
    attached = Namespace(**vars(options) | {"attach": record + shlex.quote(str(samples))})
    with Backlog(broker, job).created() as backlog:
        passes = backlog.passes_for(options.events or job.events * options.scale)
        backlog.load(passes)
        with Run(attached, backlog, passes).started() as running:
            running.measure()
    stacks = run(["perf", "script", "--input", samples, "--no-inline", "--fields", "ip,sym"])
    samples.unlink()
    return shares(stacks.strip().split("\n\n"))


def shares(stacks: list[str]) -> Row:
    """Each step's share, and that of the compiled function of ours that takes the most itself."""
    steps, functions = Counter[str](), Counter[str]()
    for stack in stacks:
        step = next(
            name for name, frame in (LIBRARY_STEPS | OWN_STEPS).items() if re.search(frame, stack)
        )
        steps[step] += 1
        if step in OWN_STEPS and (innermost := _COMPILED_FUNCTION.search(stack)):
            functions[innermost[1]] += 1
    if not functions:
        raise RuntimeError("no sample names a compiled function: perf could not read the stacks")
    ((function, count),) = functions.most_common(1)
    return {step: steps[step] / len(stacks) for step in LIBRARY_STEPS | OWN_STEPS} | {
        "largest_function": function,
        "largest_share": count / len(stacks),
    }
