from collections import defaultdict

from hypothesis import given, settings
from hypothesis import strategies as st

from cdc_sieve.kafka.fencing import MOST_FENCES, OWN_EPOCHS, Fence, Fenced, bequeathed, own_fence

PARTITIONS = 5


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sets(st.integers(0, PARTITIONS - 1), min_size=1), max_size=MOST_FENCES))
def test_no_epoch_is_used_twice_and_each_outranks_all_that_former_owners_used(assignments):
    """Each owner in turn takes some partitions, writes under every fence and dies."""
    notes, used, ever = defaultdict(tuple), defaultdict(dict), set()
    for producer_id, partitions in enumerate(assignments):
        output = Fenced()
        seen = {}
        for rank, partition in enumerate(partitions):
            for fence in output.missing(notes[partition]):
                assert fence[:2] not in ever
                ever.add(fence[:2])
                output.add(fence)
                seen[fence.producer_id] = fence.epoch
            assert all(seen[former] > epoch for former, epoch in used[partition].items())
            used[partition] |= {fence.producer_id: fence.epoch for fence in notes[partition]}
            used[partition][producer_id] = OWN_EPOCHS - 1
            own = own_fence(producer_id, rank, len(partitions))
            notes[partition] = bequeathed(notes[partition], own)


def test_the_oldest_fences_and_those_with_no_epoch_left_are_given_up():
    many = tuple(Fence(number, OWN_EPOCHS, 1) for number in range(MOST_FENCES))
    kept = bequeathed(many, own_fence(99, 0, 1))
    assert [fence.producer_id for fence in kept] == [*range(1, MOST_FENCES), 99]
    assert bequeathed((Fence(1, 32_760, 10),), None) == ()
