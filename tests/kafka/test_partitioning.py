from array import array

from aiokafka.partitioner import murmur2 as aiokafka_murmur2
from hypothesis import given, settings
from hypothesis import strategies as st

from cdc_sieve.events.operations import Op
from cdc_sieve.events.record import record_of
from cdc_sieve.kafka.partitioning import Load, Output, Sorting, looks_hashed, murmur2
from cdc_sieve.sieve.decisions import Decision, Outcome, Write

OUTCOME = Outcome("orders", Op.CREATE, ())


def sort_and_load(records, writes, partitions=4, written=None):
    """From partition 3 of 4, to the one known output, `out`."""
    decisions = [Decision((OUTCOME,), writes)] * len(records)
    sorting, load = Sorting({"out": Output(partitions, 1000, False)}, 3, 4), Load()
    sorting.fill(records, decisions, written or {})
    load.add(records, decisions, sorting)
    return sorting, load


def batches(*arguments, **options):
    """By output partition, the input offsets in each batch."""
    _, load = sort_and_load(*arguments, **options)
    return {
        at[1]: [each.offsets.first(each.count) for each in packers]
        for at, packers in load.packers.items()
    }


@settings(derandomize=True, deadline=None)
@given(st.binary(max_size=40))
def test_keys_hash_as_in_aiokafkas_port_of_javas_partitioner(key):
    assert murmur2(key) == aiokafka_murmur2(key) & 0x7FFFFFFF


def test_the_partition_is_kept_unless_the_counts_differ():
    records, writes = (
        [record_of(b"a", b"", offset=0), record_of(None, b"", offset=1)],
        (Write("out"),),
    )
    assert batches(records, writes) == {3: [[0, 1]]}
    assert batches(records, writes, partitions=2) == {murmur2(b"a") % 2: [[0]], 1: [[1]]}


def test_a_key_in_another_partition_than_its_hash_gives_is_noticed():
    records, home = [record_of(None, b""), record_of(b"a", b"")], murmur2(b"a") % 5
    assert [n for n in range(5) if looks_hashed(records, n, 5)] == [home]


def test_batches_are_cut_at_the_outputs_limit():
    records = [record_of(b"a", b"x" * 400, offset=offset) for offset in range(5)]
    assert batches(records, (Write("out"),)) == {3: [[0, 1], [2, 3], [4]]}


def test_writes_that_an_earlier_try_made_are_counted_but_not_repeated():
    records = [record_of(b"a", b"", offset=offset) for offset in range(3)]
    arguments = records, (Write("out"), Write("out")), 4, {"out": array("q", [0, 0, 1])}
    assert batches(*arguments) == {3: [[1, 2, 2]]}
    assert sort_and_load(*arguments)[1].outcomes == {OUTCOME: 3}


def test_a_records_dead_letters_are_all_written_again_only_if_there_are_more_of_them():
    records = [record_of(b"a", b"", offset=offset) for offset in range(2)]
    writes = Write("out", is_log=True), Write("out", is_log=True)
    assert batches(records, writes, 4, {"out": array("q", [0, 0, 1])}) == {3: [[1, 1]]}


def test_unknown_outputs_and_large_records_are_pointed_out():
    records = [record_of(b"a", b"small", offset=5), record_of(b"a", b"x" * 1000, offset=6)]
    writes = Write("out"), Write("new")
    sorting, _ = sort_and_load(records, writes)
    assert sorting.unknown == {"new": (5, writes[1])}
    assert sorting.oversize == [(6, writes[0], records[1])]
