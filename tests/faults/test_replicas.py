"""Replicas come, go, die and freeze."""

import json
import os
import signal
import time

from tests.servers.proxy import FIND_COORDINATOR, HEARTBEAT, PRODUCE
from tests.servers.waiting import wait_for

QUICK_GROUP = {"SIEVE_SESSION_TIMEOUT_MS": 3000}


def owned(replica):
    return sum(sample.name == "sieve_partition_halted" for sample in replica.samples())


def wait_for_shares(workload, replicas, each):
    def shared():
        return all(r.get("/readyz").status == 200 and owned(r) == each for r in replicas)

    wait_for(shared, f"{each} partitions a replica", details=replicas[0].log_tail)
    workload.wait_for_output(replicas[0])


def test_orderly_joins_and_stops_make_no_duplicates(workload, prefix, start_service):
    workload.create(partitions=6)
    replicas = []
    with workload.flowing():
        for share in 6, 3, 2:
            replicas.append(start_service(workload.kafka, workload.rules, group=prefix))
            wait_for_shares(workload, replicas, share)
        assert all(replica.metric("sieve_events_consumed_total") for replica in replicas[:2])
        for share in 3, 6:
            assert replicas.pop(0).stop() == 0
            wait_for_shares(workload, replicas, share)
        assert replicas[0].stop() == 0

    assert workload.check(replicas[0].start()) == 0


def test_survivors_take_over_from_killed_replicas(workload, prefix, start_service):
    workload.create(partitions=6)
    replicas = [
        start_service(workload.kafka, workload.rules, QUICK_GROUP, group=prefix, wait=False)
        for _ in range(3)
    ]
    with workload.flowing():
        wait_for_shares(workload, replicas, 2)
        for share in 3, 6:
            replicas.pop(workload.random.randrange(len(replicas))).kill()
            wait_for_shares(workload, replicas, share)

    workload.check(replicas[0])


def test_a_frozen_replica_writes_nothing_stale_when_it_wakes(rig, workload, prefix, start_service):
    workload.create().write(100)
    sleeper = start_service(rig.proxy.address, workload.rules, QUICK_GROUP, group=prefix)
    sleeper.wait_until_caught_up(workload.kafka, workload.topic)

    # It freezes with one request written but unanswered, and with later records ready to send.
    rig.proxy.hold(lambda api_key: api_key == PRODUCE)
    with workload.flowing():
        sleeper.wait_for(lambda: sleeper.logged(event="output_stalled"), "a backlog")
        sleeper.signal(signal.SIGSTOP)
    rig.proxy.hold(lambda api_key: False)
    heir = start_service(workload.kafka, workload.rules, QUICK_GROUP, group=prefix)
    workload.write(500)
    heir.wait_until_caught_up(workload.kafka, workload.topic)
    written = workload.written()

    # It can reach the outputs at once, but is slow to hear that the group has gone on without it.
    rig.proxy.hold(lambda api_key: api_key in (FIND_COORDINATOR, HEARTBEAT))
    sleeper.signal(signal.SIGCONT)
    sleeper.wait_for(lambda: "writes are on hold" in sleeper.get("/readyz").text, "it to hold off")
    time.sleep(2)
    assert workload.written() == written

    assignments = len(sleeper.logged(event="partitions_assigned"))
    rig.proxy.hold(lambda api_key: False)
    sleeper.wait_for(
        lambda: len(sleeper.logged(event="partitions_assigned")) > assignments, "it to join again"
    )
    assert workload.written() == written
    workload.write(100)
    workload.check(sleeper)


def test_a_slow_function_does_not_cost_the_replica_its_place(
    kafka, prefix, tmp_path, start_service
):
    (tmp_path / "slow.py").write_text(
        "import time\ndef is_kept(id):\n    time.sleep(0.02)\n    return True\n"
    )
    topic, count = f"{prefix}.public.orders", 256
    kafka.create_topic(topic)
    kafka.produce(topic, [(None, b'{"after":{"id":%d},"op":"c"}' % id) for id in range(count)])
    rules = {
        "topics": {topic: None},
        "defaults": {"where": "is_kept(id)"},
        "functions": {"is_kept": "slow:is_kept"},
    }
    python_path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    service = start_service(kafka, json.dumps(rules), QUICK_GROUP | {"PYTHONPATH": python_path})

    service.wait_until_caught_up(kafka, topic)
    assert len(service.logged(event="partitions_assigned")) == 1
    assert [json.loads(one.value)["after"]["id"] for one in kafka.read(f"filtered.{topic}")] == [
        *range(count)
    ]


def test_nor_do_rows_on_which_a_pattern_is_quadratic(kafka, prefix, start_service):
    topic, dead = f"{prefix}.public.orders", f"{prefix}-dead"
    notes = ["a", "a" * 200_000, "ab"]
    events = [json.dumps({"after": {"note": note}, "op": "c"}).encode() for note in notes]
    kafka.create_topic(topic)
    kafka.produce(topic, [(None, event) for event in events])
    options = {"where": "REGEXP_COUNT(note, 'a.*b|a') > 0", "dead-letter-topic": dead}
    rules = json.dumps({"topics": [topic], "defaults": options})
    service = start_service(kafka, rules, {"SIEVE_SESSION_TIMEOUT_MS": 10_000})

    service.wait_until_caught_up(kafka, topic)
    assert len(service.logged(event="partitions_assigned")) == 1
    assert [one.value for one in kafka.read(dead)] == [events[1]]
    assert [one.value for one in kafka.read(f"filtered.{topic}")] == events[::2]
