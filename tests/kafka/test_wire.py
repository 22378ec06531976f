"""Fetch and Produce, against aiokafka's codec."""

import random

import pytest
from aiokafka.protocol.fetch import FetchRequest_v11, FetchResponse_v11
from aiokafka.protocol.produce import ProduceRequest_v7, ProduceResponse_v7

from cdc_sieve.kafka.protocol import Fetch, Produce
from cdc_sieve.kafka.wire import FetchAnswer, fetch_body, produce_answer, produce_body

SEEDS = range(20)


def by_topic(rng, entry):
    topics = rng.sample(["a", "shop.public.orders", "t" * 249], rng.randrange(4))
    return {topic: [entry() for _ in range(rng.randrange(4))] for topic in topics}


def fetched_partition(rng):
    aborted = [(rng.getrandbits(63), rng.getrandbits(40)) for _ in range(rng.randrange(3))]
    offsets = [rng.choice([-1, rng.getrandbits(63)]) for _ in range(3)]
    batches = rng.choice([None, b"", rng.randbytes(300)])
    head = rng.getrandbits(31), rng.randrange(-1, 120)
    return (*head, *offsets, rng.choice([None, aborted]), -1, batches)


@pytest.mark.parametrize(
    ("ours", "theirs"), [(Fetch, FetchRequest_v11), (Produce, ProduceRequest_v7)]
)
def test_the_header_names_the_version_that_is_encoded(ours, theirs):
    assert (
        ours([]).build_request_header(7, "id").encode()
        == theirs().build_request_header(7, "id").encode()
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fetch_asks_for_committed_records(seed):
    rng = random.Random(seed)
    wanted = by_topic(rng, lambda: (rng.getrandbits(31), rng.getrandbits(63), rng.getrandbits(24)))
    forgotten = by_topic(rng, lambda: rng.getrandbits(31))
    topics = [
        (topic, [(number, -1, offset, -1, size) for number, offset, size in partitions])
        for topic, partitions in wanted.items()
    ]
    theirs = FetchRequest_v11(-1, 500, 1, 9000, 1, 42, 3, topics, list(forgotten.items()), "")
    assert b"".join(fetch_body(wanted, 9000, 500, (42, 3), forgotten)) == theirs.encode()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fetch_response_is_read_in_place(seed):
    rng = random.Random(seed)
    topics = by_topic(rng, lambda: fetched_partition(rng))
    answer = FetchAnswer(b"head" + FetchResponse_v11(5, 70, 42, list(topics.items())).encode(), 4)
    assert (answer.error_code, answer.session_id) == (70, 42)
    assert [
        (x.topic, x.partition, x.error_code, x.stable_offset, x.aborted, x.data[x.start : x.end])
        for x in answer.partitions
    ] == [
        (topic, number, error_code, stable_offset, aborted or [], batches or b"")
        for topic, partitions in topics.items()
        for number, error_code, _, stable_offset, _, aborted, _, batches in partitions
    ]


def test_a_fetch_response_that_is_cut_anywhere_is_refused():
    partition = (0, 0, 9, 9, 0, [(1, 2)], -1, b"batches")
    response = FetchResponse_v11(0, 0, 0, [("t", [partition])]).encode()
    for size in range(len(response)):
        with pytest.raises(IndexError, match="cut short"):
            FetchAnswer(response[:size], 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_produce_waits_for_all_replicas(seed):
    rng = random.Random(seed)
    batches = by_topic(rng, lambda: (rng.getrandbits(31), [rng.randbytes(61), rng.randbytes(9)]))
    topics = [
        (topic, [(number, b"".join(pieces)) for number, pieces in partitions])
        for topic, partitions in batches.items()
    ]
    assert b"".join(produce_body(batches, 750)) == ProduceRequest_v7(None, -1, 750, topics).encode()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_produce_response_gives_each_batchs_error(seed):
    rng = random.Random(seed)
    topics = by_topic(rng, lambda: (rng.getrandbits(31), rng.randrange(-1, 120), 5, -1, 0))
    assert produce_answer(ProduceResponse_v7(list(topics.items()), 0).encode(), 0) == [
        (topic, *entry[:2]) for topic, partitions in topics.items() for entry in partitions
    ]
