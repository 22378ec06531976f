from array import array

from aiokafka.partitioner import murmur2 as aiokafka_murmur2
from hypothesis import given, settings
from hypothesis import strategies as st

from cdc_sieve.events.operations import Op
from cdc_sieve.events.record import Record
from cdc_sieve.kafka.partitioning import Load, Output, murmur2
from cdc_sieve.sieve.decisions import Decision, Outcome, Write

OUTCOME = Outcome("orders", Op.CREATE, ())


def load_of(records, writes, partitions=4, written=None):
    """From partition 3 of 4, to the one known output, `out`."""
    load = Load({"out": Output(partitions, 1000, False)}, 3, 4)
    load.fill(records, [Decision((OUTCOME,), writes)] * len(records), written or {})
    return load


def offsets(load):
    shares = load.shares["out"].by_partition.items()
    return {partition: [r.offset for r in records] for partition, records in shares if records}


@settings(derandomize=True, deadline=None)
@given(st.binary(max_size=40))
def test_keys_hash_as_in_aiokafkas_port_of_javas_partitioner(key):
    assert murmur2(key) == aiokafka_murmur2(key) & 0x7FFFFFFF


def test_the_partition_is_kept_unless_the_counts_differ():
    records = [Record(b"a", b"", offset=0), Record(None, b"", offset=1)]
    assert offsets(load_of(records, (Write("out"),))) == {3: [0, 1]}
    assert offsets(load_of(records, (Write("out"),), partitions=2)) == {
        murmur2(b"a") % 2: [0],
        1: [1],
    }


def test_writes_that_an_earlier_try_made_are_counted_but_not_repeated():
    records = [Record(b"a", b"", offset=offset) for offset in range(3)]
    load = load_of(records, (Write("out"), Write("out")), written={"out": array("q", [0, 0, 1])})
    assert offsets(load) == {3: [1, 2, 2]}
    assert load.outcomes == {OUTCOME: 3}


def test_unknown_outputs_and_large_records_are_pointed_out():
    records = [Record(b"a", b"small", offset=5), Record(b"a", b"x" * 1000, offset=6)]
    writes = Write("out"), Write("new")
    load = load_of(records, writes)
    assert load.unknown == {"new": (5, writes[1])}
    assert load.oversize == [(6, writes[0], records[1])]
