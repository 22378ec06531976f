"""What the fetcher does on each kind of answer, from a scripted client."""

import asyncio
import time
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from aiokafka.errors import KafkaConnectionError
from aiokafka.protocol.fetch import FetchRequest_v11, FetchResponse_v11

from cdc_sieve.kafka import streaks
from cdc_sieve.kafka.codes import BrokerError, Code
from cdc_sieve.kafka.crew import Crew
from cdc_sieve.kafka.fetching import Fetcher
from cdc_sieve.kafka.history import read_range, record_before
from cdc_sieve.kafka.lanes import Lane
from cdc_sieve.kafka.protocol import Fetch
from cdc_sieve.kafka.wire import FetchAnswer
from tests.kafka.batches import build
from tests.servers.waiting import PATIENCE_SECONDS

ROWS = [(0, b"key", b"value", [])] * 10


def answer(code=0, batch=b"", throttle_ms=0, session_error=0):
    entry = 0, code, 10, 10 if batch else 0, 0, None, -1, batch
    topics = [] if throttle_ms or session_error else [("t", [entry])]
    return FetchAnswer(FetchResponse_v11(throttle_ms, session_error, 0, topics).encode(), 0, 11)


def records_of_epoch(epoch):
    batch = build(0, ROWS)
    return answer(batch=batch[:12] + epoch.to_bytes(4) + batch[16:])


def epoch_end(end, code=0):
    return SimpleNamespace(topics=[("t", [(code, 0, 3, end)])])


def answered_with(code):
    return f"Fetch is answered with {code.name}"


class ScriptedClient:
    """Each request waits for the test to answer it."""

    def __init__(self):
        self.leader, self.epoch, self.refreshes, self.warnings = 1, 3, 0, []
        self.cluster = SimpleNamespace(leader_for_partition=lambda _: self.leader)
        self.streaks = streaks.Streaks()
        self._requests = asyncio.Queue()
        self._waiting = None

    def leader_epoch(self, _):
        return self.epoch

    def warn(self, event, key, **fields):
        self.warnings.append((event, fields["topic"], fields["cause"]))

    def force_metadata_update(self):
        self.refreshes += 1
        return asyncio.ensure_future(asyncio.sleep(0))

    async def refresh_after(self, _):
        await self.force_metadata_update()

    async def send(self, node_id, request, **_):
        answered = asyncio.get_running_loop().create_future()
        self._requests.put_nowait((request, answered))
        return await answered

    async def asked(self):
        """The request that waits: ("fetch", leader epoch, offset) or ("end", current, wanted)."""
        if self._waiting is None:
            self._waiting = await asyncio.wait_for(self._requests.get(), PATIENCE_SECONDS)
        request = self._waiting[0]
        request.API_VERSION = request.VERSIONS[-1]
        body = b"".join(request.body())
        if isinstance(request, Fetch):
            return "fetch", *FetchRequest_v11.decode(body).topics[0][1][0][1:3]
        return "end", int.from_bytes(body[-8:-4]), int.from_bytes(body[-4:])

    async def reply(self, outcome):
        """Returns the next request, by when this answer has been dealt with."""
        await self.asked()
        (_, answered), self._waiting = self._waiting, None
        if isinstance(outcome, Exception):
            answered.set_exception(outcome)
        else:
            answered.set_result(outcome)
        return await self.asked()


@asynccontextmanager
async def fetching():
    client, failures, out_of_range = ScriptedClient(), [], []

    async def hand_over(chunks):
        for chunk in chunks:
            chunk.lane.add_backlog(-1)

    crew = Crew(failures.append)
    fetcher = Fetcher(client, crew, hand_over, out_of_range.append)
    lane = Lane("t", 0, "", fetcher.lane_changed)
    fetcher.follow_leaders([lane])
    lane.start_at(0)

    def elect(leader, epoch):
        client.leader, client.epoch = leader, epoch
        fetcher.follow_leaders([lane])

    try:
        yield client, SimpleNamespace(lane=lane, elect=elect, out_of_range=out_of_range)
    finally:
        await crew.dismiss()
    assert failures == []


@pytest.fixture
def let_pass(monkeypatch):
    """Moves on the clock by which failures last."""
    ahead = []
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + sum(ahead))
    monkeypatch.setattr(streaks, "time", clock)
    return ahead.append


@pytest.mark.parametrize(
    ("code", "refreshes"),
    [
        (Code.NOT_LEADER_OR_FOLLOWER, True),
        (Code.REPLICA_NOT_AVAILABLE, True),
        (Code.FENCED_LEADER_EPOCH, True),
        (Code.UNKNOWN_LEADER_EPOCH, False),
        (Code.OFFSET_NOT_AVAILABLE, False),
    ],
)
def test_a_retriable_error_is_reported_only_if_it_lasts(let_pass, code, refreshes):
    async def scenario():
        async with fetching() as (client, _):
            await client.reply(answer(code))
            assert client.warnings == []
            assert client.refreshes or not refreshes
            await client.reply(answer())
            let_pass(100)
            await client.reply(answer(code))
            assert client.warnings == []
            let_pass(100)
            await client.reply(answer(code))
            assert client.warnings == [("input_unreadable", "t", answered_with(code))]

    asyncio.run(scenario())


def test_failures_that_lie_far_apart_are_no_streak(let_pass):
    failures = streaks.Streaks()
    assert not failures.keeps_failing("key")
    let_pass(3600)
    assert not failures.keeps_failing("key")
    let_pass(11)
    assert failures.keeps_failing("key")


@pytest.mark.parametrize("code", [Code.UNSUPPORTED_COMPRESSION_TYPE, Code.CORRUPT_MESSAGE])
def test_a_final_error_is_reported_at_once_and_tried_again(code):
    async def scenario():
        async with fetching() as (client, _):
            assert await client.reply(answer(code)) == ("fetch", 3, 0)
            assert client.warnings == [("input_unreadable", "t", answered_with(code))]

    asyncio.run(scenario())


@pytest.mark.parametrize(
    ("leader", "outcome", "cause"),
    [
        (1, KafkaConnectionError("it hung up"), "KafkaConnectionError: it hung up"),
        (1, answer(session_error=Code.INVALID_REQUEST), "INVALID_REQUEST"),
        (1, answer(throttle_ms=5), "a quota turns every fetch away"),
        (-1, KafkaConnectionError("no such broker"), "a partition has no leader"),
    ],
)
def test_a_whole_fetch_that_keeps_failing_is_reported(let_pass, leader, outcome, cause):
    async def scenario():
        async with fetching() as (client, fetcher):
            fetcher.elect(leader, 3)
            await client.reply(outcome)
            assert client.warnings == []
            let_pass(100)
            await client.reply(outcome)
            assert client.warnings == [("input_unreadable", "t", cause)]

    asyncio.run(scenario())


def test_under_a_new_leader_epoch_the_position_is_validated_first():
    async def scenario():
        async with fetching() as (client, fetcher):
            assert await client.reply(records_of_epoch(2)) == ("fetch", 3, 10)
            fetcher.elect(1, 5)
            assert await client.reply(answer()) == ("end", 5, 2)
            assert await client.reply(KafkaConnectionError()) == ("end", 5, 2)
            assert await client.reply(epoch_end(-1, Code.UNKNOWN_LEADER_EPOCH)) == ("end", 5, 2)
            assert await client.reply(epoch_end(10)) == ("fetch", 5, 10)
            assert fetcher.out_of_range == []

    asyncio.run(scenario())


def test_nothing_is_fetched_from_beyond_a_cut():
    async def scenario():
        async with fetching() as (client, fetcher):
            await client.reply(records_of_epoch(3))
            fetcher.elect(1, 4)
            await client.reply(answer())
            assert await client.reply(epoch_end(9)) == ("end", 4, 3)
            assert fetcher.out_of_range == [fetcher.lane]

    asyncio.run(scenario())


def test_records_from_a_leader_that_has_since_been_replaced_are_not_taken():
    async def scenario():
        async with fetching() as (client, fetcher):
            await client.asked()
            fetcher.elect(1, 4)
            assert await client.reply(records_of_epoch(3)) == ("fetch", 4, 0)

    asyncio.run(scenario())


def read_ten(*outcomes):
    async def scenario():
        client, script = ScriptedClient(), iter(outcomes)

        async def send(*_, **__):
            return next(script)

        client.send = send
        return [
            record.offset async for part in read_range(client, ("t", 0), 0, 10) for record in part
        ]

    return asyncio.run(scenario())


def test_a_range_is_read_through_a_throttle_and_an_election():
    hindrances = answer(throttle_ms=5), answer(Code.FENCED_LEADER_EPOCH)
    assert read_ten(*hindrances, records_of_epoch(3)) == [*range(10)]


@pytest.mark.parametrize(
    ("code", "count"), [(Code.TOPIC_AUTHORIZATION_FAILED, 1), (Code.NOT_LEADER_OR_FOLLOWER, 8)]
)
def test_a_range_that_cannot_be_read_raises_the_codes_name(code, count):
    with pytest.raises(BrokerError, match=code.name):
        read_ten(*[answer(code)] * count)


def test_a_failure_to_read_back_to_a_tombstones_delete_is_reported():
    earliest = SimpleNamespace(topics=[("t", [(0, 0, -1, 0)])])
    client, script = ScriptedClient(), iter([earliest, answer(Code.UNKNOWN_SERVER_ERROR)])

    async def send(*_, **__):
        return next(script)

    client.send = send
    with pytest.raises(BrokerError):
        asyncio.run(record_before(client, ("t", 0), 5))
    ((event, _, cause),) = client.warnings
    assert (event, cause.split()[-1]) == ("input_unreadable", "UNKNOWN_SERVER_ERROR")
