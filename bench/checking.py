"""Compares what a contender wrote with what its job must give."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from enum import Enum
from itertools import cycle
from typing import NamedTuple

from bench.events import Event, envelope, parse
from bench.expected import Value
from bench.jobs import Job
from bench.streams import PARTITIONS, Stream, java_partition

TopicPartition = tuple[str, int]
Headers = tuple[tuple[str, bytes | None], ...]

# Side outputs and dead letters gain these.
_ADDED_HEADERS = ("sieve.", "__connect.errors.")


class WrongOutputError(Exception):
    pass


class Fidelity(Enum):
    """How much of the right output a contender writes, and so how much is compared."""

    RECORDS = "keys, values and headers"
    VALUES = "keys and values"
    ROWS = "keys, operations and rows, with no tombstones"


class Output(NamedTuple):
    key: bytes | None
    value: Value
    headers: Headers


class Checker:
    """Knows the output of one pass, for each output partition."""

    def __init__(
        self,
        job: Job,
        stream: Stream,
        input_prefix: str,
        output_prefix: str,
        fidelity: Fidelity = Fidelity.RECORDS,
    ) -> None:
        self._fidelity = fidelity
        self._repartitioned = job.output_partitions != PARTITIONS
        self._wanted: dict[TopicPartition, list[Output]] = defaultdict(list)
        self.topics: set[str] = set()
        for name, expect in job.outputs.items():
            for entry in stream:
                topic = f"{output_prefix}{name}.{input_prefix}{entry.topic}"
                self.topics.add(topic)
                partition = entry.partition
                if self._repartitioned:
                    partition = java_partition(entry.key, job.output_partitions)
                for value in expect(entry.value):
                    if value is not None or fidelity is not Fidelity.ROWS:
                        output = Output(entry.key, value, entry.headers)
                        self._wanted[topic, partition].append(output)

    def counts(self, passes: int) -> dict[TopicPartition, int]:
        return {at: passes * len(outputs) for at, outputs in self._wanted.items()}

    def check_counts(self, found: Mapping[TopicPartition, int], passes: int) -> None:
        wanted = Counter(self.counts(passes))
        for at in sorted(wanted.keys() | found.keys()):
            if found.get(at, 0) != wanted[at]:
                raise WrongOutputError(f"{at} holds {found.get(at, 0)} records, not {wanted[at]}")

    def check_records(
        self, at: TopicPartition, found: Iterable[Output], tail: bool = False
    ) -> None:
        """`found` is the beginning of a partition, or with `tail` its end."""
        step = -1 if tail else 1
        lanes = defaultdict(list)
        for output in self._wanted.get(at, [])[::step]:
            lanes[self._lane(output)].append(output)
        coming = {lane: cycle(outputs) for lane, outputs in lanes.items()}
        for number, output in enumerate(list(found)[::step]):
            wanted = next(coming.get(self._lane(output), iter(())), None)
            if wanted is None or not self._agrees(output, wanted):
                place = f"record {number} from the {'end' if tail else 'start'} of {at}"
                raise WrongOutputError(f"{place} is\n{output!r:.2000}\nand not\n{wanted!r:.2000}")

    def _lane(self, output: Output) -> int:
        """Input partitions that meet in one output partition may interleave in any way."""
        return java_partition(output.key) if self._repartitioned else 0

    def _agrees(self, found: Output, wanted: Output) -> bool:
        if found.key != wanted.key or (found.value is None) != (wanted.value is None):
            return False
        if self._fidelity is Fidelity.ROWS:
            return _change(found.value) == _change(wanted.value)
        headers = tuple(each for each in found.headers if not each[0].startswith(_ADDED_HEADERS))
        value = _parsed(found.value) if isinstance(wanted.value, dict) else found.value
        same_headers = headers == wanted.headers or self._fidelity is Fidelity.VALUES
        return same_headers and value == wanted.value


def _parsed(value: Value) -> Event:
    try:
        return parse(value) if isinstance(value, bytes) else value or {}
    except ValueError as error:
        raise WrongOutputError(f"not JSON: {value!r:.2000}") from error


def _change(value: Value) -> list[object]:
    return [envelope(_parsed(value)).get(name) for name in ("op", "before", "after")]
