"""What fencing costs where many input partitions feed one output partition.

Run it as `python -m bench.fan_in`. It measures the `cdc_sieve` that Python finds.
"""

import signal
import tempfile
import time
from argparse import ArgumentParser
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench import usage
from tests.faults.bulk import order
from tests.servers.kafka import KafkaNode
from tests.servers.segments import stored_codecs
from tests.servers.service import Service

_INPUT, _OUTPUT = "shop.public.orders", "merged"
_RULES = f"topics: {{{_INPUT}: {{to: {_OUTPUT}}}}}"
_RECORDS_EACH = 5


class Cost(NamedTuple):
    batches: float
    cpu_ms: float
    wall_ms: float


def burst(node: KafkaNode, service: Service, inputs: int) -> Cost:
    """A few records on every input, which the service meets all at once."""
    kafka, record = node.client, order()._replace(key=None)
    wanted = kafka.end_offsets(_OUTPUT)[_OUTPUT, 0] + inputs * _RECORDS_EACH
    service.signal(signal.SIGSTOP)
    kafka.produce(_INPUT, [record._replace(partition=n) for n in range(inputs)] * _RECORDS_EACH)
    batches, cpu_seconds = len(stored_codecs(node, _OUTPUT)), usage.cpu_seconds(service.pid)
    began = time.monotonic()
    service.signal(signal.SIGCONT)
    service.wait_for(lambda: kafka.end_offsets(_OUTPUT)[_OUTPUT, 0] >= wanted, "it", interval=0.002)
    seconds, cpu_seconds = time.monotonic() - began, usage.cpu_seconds(service.pid) - cpu_seconds
    service.wait_until_caught_up(kafka, _INPUT)
    assert kafka.end_offsets(_OUTPUT)[_OUTPUT, 0] == wanted
    return Cost(len(stored_codecs(node, _OUTPUT)) - batches, cpu_seconds * 1000, seconds * 1000)


def main() -> None:
    parser = ArgumentParser(prog="python -m bench.fan_in", description=__doc__)
    parser.add_argument("--inputs", type=int, default=100, help="input partitions (100)")
    parser.add_argument("--runs", type=int, default=5, help="kills, of which the median counts (5)")
    options = parser.parse_args()
    with ExitStack() as running:
        directory = Path(running.enter_context(tempfile.TemporaryDirectory()))
        node = running.enter_context(KafkaNode(directory / "kafka"))
        node.client.create_topic(_INPUT, options.inputs)
        node.client.create_topic(_OUTPUT)
        env = {"SIEVE_SESSION_TIMEOUT_MS": 6000}
        service = running.enter_context(Service(node.bootstrap, directory / "sieve", _RULES, env))
        burst(node, service.wait_until_ready(), options.inputs)
        first, later = [], []
        for _ in range(options.runs):
            service.kill()
            first.append(burst(node, service.start().wait_until_ready(), options.inputs))
            later += [burst(node, service, options.inputs) for _ in range(5)]
    for name, costs in ("first after a kill", first), ("later", later):
        print(f"{name}: {Cost(*(round(median(each)) for each in zip(*costs, strict=True)))}")


if __name__ == "__main__":
    main()
