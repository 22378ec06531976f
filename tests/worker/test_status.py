from types import SimpleNamespace

import pytest

from cdc_sieve.rules.loading import load_rules
from cdc_sieve.sieve.decisions import Halt
from cdc_sieve.worker.status import Status

HALT = Halt(7, "not JSON", "set dead-letter-topic")


@pytest.fixture
def clock():
    return SimpleNamespace(now=0)


@pytest.fixture
def status(clock):
    return Status(load_rules("topics: a"), 60, lambda: clock.now)


def test_a_silent_agent_is_unhealthy_until_it_moves_again(status, clock):
    clock.now = 60
    assert status.why_unhealthy() is None
    clock.now = 61
    assert status.why_unhealthy() == "the agent has made no progress for 61 s"
    status.beat()
    assert status.why_unhealthy() is None


def test_an_outage_is_healthy_and_so_is_the_moment_after_it(status, clock):
    status.waiting_for_broker = "down"
    clock.now = 500
    assert status.why_unhealthy() is None
    assert status.metrics.waiting_for_broker.values[()] == 1
    status.waiting_for_broker = None
    assert status.why_unhealthy() is None
    assert status.metrics.waiting_for_broker.values[()] == 0


def test_a_broker_that_answers_does_not_vouch_for_the_agent(status, clock):
    clock.now = 500
    status.waiting_for_broker = None
    assert status.why_unhealthy()


def test_ready_from_joining_until_draining_even_with_a_halt(status):
    assert status.why_not_ready() == "joining the consumer group"
    status.joined = True
    status.assign([("a", 0)])
    status.halt(("a", 0), HALT)
    assert status.why_not_ready() is None
    assert status.halted_partitions() == [{"topic": "a", "partition": 0, **HALT._asdict()}]
    status.draining = True
    assert status.why_not_ready() == "shutting down"


def test_a_revoked_partition_leaves_nothing_but_its_losses(status):
    status.assign([("a", 0), ("a", 1), ("a", 2)])
    status.set_lag(("a", 0), 5)
    status.halt(("a", 0), HALT)
    status.lost_offsets(("a", 1), 9)
    status.assign([("a", 2)])
    status.set_lag(("a", 0), 4)
    metrics = status.metrics
    assert (metrics.lag.values, metrics.halted.values) == ({}, {("a", "2"): 0})
    assert metrics.offsets_lost.values == {("a", "1"): 9, ("a", "2"): 0}
    assert status.halted_partitions() == []


def test_a_failed_reload_shows_until_one_succeeds(status):
    status.reload_failed("line 3")
    assert (status.reload_error, status.metrics.reload_successful.values[()]) == ("line 3", 0)
    status.reloaded(load_rules("topics: b"))
    assert (status.reload_error, status.metrics.reload_successful.values[()]) == (None, 1)
    assert status.rules.exact_topics == ("b",)
