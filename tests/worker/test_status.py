from types import SimpleNamespace

import pytest

from cdc_sieve.events.operations import Op
from cdc_sieve.rules.loading import load_rules
from cdc_sieve.sieve.decisions import Fate, Halt, Outcome
from cdc_sieve.worker.problems import WARNING_LAPSES_SECONDS, Kind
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
    assert (status.lags(), metrics.halted.values) == ({("a", 2): None}, {("a", "2"): 0})
    assert metrics.offsets_lost.values == {("a", "1"): 9, ("a", "2"): 0}
    assert status.halted_partitions() == []


def test_a_failed_reload_shows_until_one_succeeds(status):
    status.reload_failed("line 3")
    assert (status.reload_error, status.metrics.reload_successful.values[()]) == ("line 3", 0)
    status.reloaded(load_rules("topics: b"))
    assert (status.reload_error, status.metrics.reload_successful.values[()]) == (None, 1)
    assert status.rules.exact_topics == ("b",)


def problems(status):
    found = status.current_problems().items()
    return [(kind.label, problem.key) for kind, each in found for problem in each]


@pytest.fixture
def running(clock):
    status = Status(load_rules("topics: [a, 'shop.*']"), 10**6, lambda: clock.now)
    status.assign([("a", 0)])
    status.joined = True
    return status


def test_every_problem_is_listed_and_the_worst_comes_first(running):
    assert problems(running) == []
    running.reload_failed("line 3")
    running.follow_topics(["a"])
    running.halt(("a", 0), HALT)
    running.waiting_for_broker = "down"
    running.lost_offsets(("a", 0), 0, "the log was cut back", "check the sink")
    assert problems(running) == [
        ("offsets_lost", "a, partition 0"),
        ("waiting_for_broker", ""),
        ("partition_halted", "a, partition 0, offset 7"),
        ("input_missing", "shop.*"),
        ("rules_reload_failed", ""),
    ]
    assert b'{kind="input_missing",severity="warning"} 1.0' in running.exposition()


def test_no_warning_outranks_a_critical_problem():
    severities = [kind.severity for kind in Kind]
    assert severities == sorted(severities)


def test_a_warning_is_a_problem_for_as_long_as_it_is_repeated(running, clock):
    running.problems.warned("input_deleted", {"topic": "a"})
    running.problems.warned("throttled", {"broker": 1, "seconds": 30})
    for _ in range(2):
        running.problems.warned("output_stalled", {"topic": "b", "partition": 0, "cause": "slow"})
        clock.now += WARNING_LAPSES_SECONDS - 1
        assert problems(running) == [("output_stalled", "b, partition 0"), ("throttled", "1")]
    clock.now += 1
    assert problems(running) == [("throttled", "1")]
    clock.now += 30
    assert problems(running) == []


def test_a_warning_that_is_given_only_once_is_listed_for_fifteen_minutes(running, clock):
    running.problems.warned("write_fenced", {"topic": "a"})
    clock.now += 899
    assert problems(running) == [("write_fenced", "a")]
    clock.now += 1
    assert problems(running) == []


def test_an_outage_is_listed_once_and_ends_at_once(running):
    running.problems.warned("waiting_for_broker", {"cause": "down"})
    running.waiting_for_broker = "down"
    assert problems(running) == [("waiting_for_broker", "")]
    running.waiting_for_broker = None
    assert problems(running) == []


def test_a_warning_that_is_given_once_stays_listed(running, clock):
    for event in "output_compacted", "no_old_row":
        running.problems.warned(event, {"topic": "b"})
    clock.now += 899
    assert problems(running) == [("output_compacted", "b"), ("no_old_row", "b")]
    clock.now += 1
    assert problems(running) == [("no_old_row", "b")]
    running.reloaded(running.rules)
    assert problems(running) == []


def test_an_input_is_missing_until_it_comes_or_the_rules_drop_it(running):
    running.follow_topics(["other"])
    assert problems(running) == [("input_missing", "a"), ("input_missing", "shop.*")]
    running.follow_topics(["other", "shop.orders"])
    assert problems(running) == [("input_missing", "a")]
    running.reloaded(load_rules("topics: other"))
    assert problems(running) == []


def test_a_shared_group_has_its_own_metric_and_leaves_the_replica_ready(running):
    assert b"sieve_group_shared 0.0" in running.exposition()
    running.problems.report(Kind.GROUP_SHARED, "cdc-sieve", "other outputs")
    assert b"sieve_group_shared 1.0" in running.exposition()
    assert "SIEVE_GROUP_ID" in running.current_problems()[Kind.GROUP_SHARED][0].fix
    assert running.why_not_ready() is None


def test_lag_is_unknown_until_it_is_told_and_while_no_broker_answers(running):
    series = b'sieve_consumer_lag_records{partition="0",topic="a"}'
    assert series not in running.exposition()
    running.set_lag(("a", 0), 0)
    assert series + b" 0.0" in running.exposition()
    running.waiting_for_broker = "down"
    assert running.lags() == {("a", 0): None}
    assert series not in running.exposition()


def pass_minutes(status, clock, minutes):
    for _ in range(minutes * 12):
        clock.now += 5
        status.sample()


def test_bad_records_and_skipped_offsets_show_for_a_while(running, clock):
    running.skipped_offsets(("a", 0), 100)
    running.metrics.count_events({Outcome("t", Op.CREATE, (("default", Fate.IGNORED),)): 1})
    pass_minutes(running, clock, 15)
    assert problems(running) == [("offsets_skipped", "a, partition 0"), ("records_failed", "t")]
    pass_minutes(running, clock, 1)
    assert problems(running) == [("offsets_skipped", "a, partition 0")]
    pass_minutes(running, clock, 44)
    assert problems(running) == []


def test_a_large_lag_is_a_problem_only_while_it_grows(running, clock):
    running.set_lag(("a", 0), 50_000)
    pass_minutes(running, clock, 6)
    running.set_lag(("a", 0), 40_000)
    assert problems(running) == []
    running.set_lag(("a", 0), 60_000)
    assert problems(running) == [("lag_growing", "")]
