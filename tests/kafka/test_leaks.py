"""Compiled code counts its own references, and one that it forgets is memory lost per record."""

import gc
import tracemalloc

import pytest

from cdc_sieve.events.foresight import LONG_RUN
from cdc_sieve.kafka.packing import Packer
from cdc_sieve.kafka.partitioning import Load, Output, Sorting
from cdc_sieve.worker.metrics import Metrics
from tests.recorded import as_record, capture
from tests.sieve.driving import TOPIC, orders, sieve_for

PASSES = 20


@pytest.mark.parametrize(
    "options",
    [
        {"skipped.operations": "u,d"},
        {"where": "status = 'PAID' AND total >= 1000", "side-output": "side"},
        {"schema-include": False, "ignore-changes": "updated_at"},
        {"column.mask": {"email": "hash"}, "output.format": "json"},
    ],
)
def test_a_record_leaves_nothing_behind(options):
    source = Packer(1 << 30)
    source.add([as_record(line) for line in capture("bench-schema")[-200:]], 0)
    sieve, metrics = sieve_for(orders(options | {"to": "out"})), Metrics()
    outputs = {topic: Output(3, 1 << 20, False) for topic in ("out", "side")}

    def held_after(passes):
        for _ in range(passes):
            records, load, sorting = source.unpack(), Load(), Sorting(outputs, 0, 1)
            decisions = sieve.sift(TOPIC, 0, records).decisions
            sorting.fill(records, decisions, {})
            load.add(records, decisions, sorting)
            metrics.count_events(load.outcomes)
            metrics.event_age.ages.observe(load.timestamps_ms, 0)
            assert len(decisions) == source.count and load.packers
        del records, load, sorting, decisions
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        settled = held_after(LONG_RUN // source.count + 3)
        assert held_after(PASSES) - settled < PASSES * source.count
    finally:
        tracemalloc.stop()
