from cdc_sieve.events.record import record_of
from cdc_sieve.kafka.fencing import Fence
from cdc_sieve.kafka.packing import BATCH_BYTES, Packer
from cdc_sieve.kafka.queues import Parcel, Queue


def queue_of(*counts, size=100, fences=()):
    """A parcel of each count; also the list to which they are added as they settle."""
    queue, settled = Queue("out", 0), []
    for count in counts:
        packer = Packer(BATCH_BYTES)
        packer.add([record_of(b"key", b"x" * size, offset=offset) for offset in range(count)], 0)
        queue.parcels[Parcel(queue, packer, settled.append, fences)] = None
    return queue, settled


def drain(queue):
    counts = []
    while queue.parcels:
        batch = queue.next_batch()
        counts.append(batch.count)
        queue.confirm(batch)
    return counts


def test_small_parcels_share_a_batch_and_large_ones_go_as_they_are():
    queue, settled = queue_of(2, 3, 1000, 1000, 4, 5)
    assert drain(queue) == [5, 1000, 1000, 9]
    assert [parcel.confirmed for parcel in settled] == [2, 3, 1000, 1000, 4, 5]
    assert queue.sequence == 2014


def test_an_unanswered_batch_is_sent_again_unchanged_even_if_its_parcel_is_withdrawn():
    queue, settled = queue_of(2, 1000)
    first, second = queue.parcels
    batch = queue.next_batch()
    queue.withdraw(first)
    queue.withdraw(second)

    assert settled == [second]
    assert queue.next_batch() is batch
    queue.confirm(batch)
    assert [(parcel.confirmed, parcel.is_written) for parcel in settled] == [(0, False), (2, True)]


def test_a_refused_batch_is_halved_and_loses_nothing():
    queue, settled = queue_of(100)
    queue.narrow(queue.next_batch())
    counts = drain(queue)
    assert (sum(counts), max(counts) <= 50, len(settled)) == (100, True, 1)


def test_batches_grow_again_once_refusals_have_ended():
    queue, _ = queue_of(500, 5000, 5000)
    while (batch := queue.next_batch()).size > 2000:
        queue.narrow(batch)
    counts = drain(queue)
    assert len(counts) < 30 and counts[-1] == 5000


def test_only_the_first_record_goes_under_a_fence_and_the_rest_still_merge():
    queue, settled = queue_of(2, 3, 4, fences=(Fence(7, 5000, 3),))
    assert queue.header(8) == queue.next_batch().header(7, 5000, 0)
    assert drain(queue) == [1, 8]
    assert (queue.sequence, len(settled)) == (8, 3)


def test_a_record_is_delivered_only_by_the_last_of_its_fences():
    queue, _ = queue_of(3, fences=(Fence(6, 5000, 1), Fence(7, 5000, 1)))
    assert drain(queue) == [1, 1, 2]


def test_a_fences_second_batch_does_not_deliver_as_it_could_pass_for_the_first():
    queue, _ = queue_of(3, fences=(Fence(7, 5000, 1),))
    queue.next_batch()
    queue.drop_batch()
    assert drain(queue) == [1, 3]


def test_the_sequence_wraps_as_the_brokers_does():
    queue, _ = queue_of(5)
    queue.sequence = 2**31 - 2
    drain(queue)
    assert queue.sequence == 3
