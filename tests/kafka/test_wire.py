"""Fetch and Produce in every version that we send, against aiokafka's codec."""

import random

import pytest
from aiokafka.protocol import fetch, produce
from aiokafka.protocol.types import Array, Schema

from cdc_sieve.kafka.protocol import Fetch, Produce
from cdc_sieve.kafka.wire import FetchAnswer, ProduceAnswer, fetch_body, produce_body

SEEDS = range(20)
fetch_versions = pytest.mark.parametrize("version", Fetch.VERSIONS)
produce_versions = pytest.mark.parametrize("version", Produce.VERSIONS)


def by_topic(rng, entry):
    topics = rng.sample(["a", "shop.public.orders", "t" * 249], rng.randrange(4))
    return {topic: [entry() for _ in range(rng.randrange(4))] for topic in topics}


def in_layout(kind, value):
    """Of a dict's fields, those that this version's schema has."""
    if isinstance(kind, Schema) and isinstance(value, dict):
        fields = zip(kind.names, kind.fields, strict=True)
        return [in_layout(field, value[name]) for name, field in fields]
    if isinstance(kind, Array) and value is not None:
        return [in_layout(kind.array_of, each) for each in value]
    return value


def encoded(struct, **fields):
    return struct.SCHEMA.encode(in_layout(struct.SCHEMA, fields))


def listed(topics):
    return [{"topic": name, "topics": name, "partitions": each} for name, each in topics.items()]


def fetched_partition(rng):
    aborted = [(rng.getrandbits(63), rng.getrandbits(40)) for _ in range(rng.randrange(3))]
    offsets = "highwater_offset", "last_stable_offset", "log_start_offset"
    return {
        "partition": rng.getrandbits(31),
        "error_code": rng.randrange(-1, 120),
        **{name: rng.choice([-1, rng.getrandbits(63)]) for name in offsets},
        "aborted_transactions": rng.choice([None, aborted]),
        "preferred_read_replica": -1,
        "message_set": rng.choice([None, b"", rng.randbytes(300)]),
    }


def fetch_response(version, topics):
    struct = getattr(fetch, f"FetchResponse_v{version}")
    return encoded(struct, throttle_time_ms=5, error_code=70, session_id=42, topics=listed(topics))


@fetch_versions
def test_a_fetch_asks_for_committed_records(version):
    for rng in map(random.Random, SEEDS):
        wanted = by_topic(rng, lambda rng=rng: tuple(map(rng.getrandbits, (31, 31, 63, 24))))
        forgotten = by_topic(rng, lambda rng=rng: rng.getrandbits(31))
        topics = {
            topic: [
                {"partition": number, "current_leader_epoch": epoch, "log_start_offset": -1}
                | {"fetch_offset": offset, "max_bytes": size}
                for number, epoch, offset, size in partitions
            ]
            for topic, partitions in wanted.items()
        }
        theirs = encoded(
            getattr(fetch, f"FetchRequest_v{version}"),
            replica_id=-1,
            max_wait_time=500,
            min_bytes=1,
            max_bytes=9000,
            isolation_level=1,
            session_id=42,
            session_epoch=3,
            topics=listed(topics),
            forgotten_topics_data=list(forgotten.items()),
            rack_id="",
        )
        assert b"".join(fetch_body(version, wanted, 9000, 500, (42, 3), forgotten)) == theirs


@fetch_versions
def test_a_fetch_response_is_read_in_place(version):
    for rng in map(random.Random, SEEDS):
        topics = by_topic(rng, lambda rng=rng: fetched_partition(rng))
        answer = FetchAnswer(b"head" + fetch_response(version, topics), 4, version)
        assert answer.throttle_time_ms == 5
        assert (answer.error_code, answer.session_id) == ((70, 42) if version >= 7 else (0, 0))
        assert [
            (
                x.topic,
                x.partition,
                x.error_code,
                x.stable_offset,
                x.aborted,
                x.data[x.start : x.end],
            )
            for x in answer.partitions
        ] == [
            (
                topic,
                *map(entry.get, ("partition", "error_code", "last_stable_offset")),
                entry["aborted_transactions"] or [],
                entry["message_set"] or b"",
            )
            for topic, partitions in topics.items()
            for entry in partitions
        ]


@fetch_versions
def test_a_fetch_response_that_is_cut_anywhere_is_refused(version):
    partition = fetched_partition(random.Random(0))
    partition |= {"aborted_transactions": [(1, 2)], "message_set": b"batches"}
    response = fetch_response(version, {"t": [partition]})
    for size in range(len(response)):
        with pytest.raises(IndexError, match="cut short"):
            FetchAnswer(response[:size], 0, version)


@produce_versions
def test_a_produce_waits_for_all_replicas(version):
    for rng in map(random.Random, SEEDS):
        batches = by_topic(
            rng, lambda r=rng: (r.getrandbits(31), [r.randbytes(61), r.randbytes(9)])
        )
        topics = [
            (topic, [(number, b"".join(pieces)) for number, pieces in partitions])
            for topic, partitions in batches.items()
        ]
        theirs = getattr(produce, f"ProduceRequest_v{version}")(None, -1, 750, topics)
        assert b"".join(produce_body(batches, 750)) == theirs.encode()


@produce_versions
def test_a_produce_response_gives_each_batchs_error_and_the_throttle_time(version):
    for rng in map(random.Random, SEEDS):
        topics = by_topic(rng, lambda r=rng: (r.getrandbits(31), r.randrange(-1, 120), 5, -1, 0))
        theirs = getattr(produce, f"ProduceResponse_v{version}")(list(topics.items()), 386_000)
        answer = ProduceAnswer(theirs.encode(), 0)
        assert answer.throttle_time_ms == 386_000
        assert answer.batches == [
            (topic, *entry[:2]) for topic, partitions in topics.items() for entry in partitions
        ]
