"""Brokers are away, restart and hand over, and connections lose what the broker answered."""

import random
import time

from tests.servers.client import KafkaClient
from tests.servers.kafka import kafka_cluster
from tests.servers.proxy import PRODUCE

IMPATIENT = {"SIEVE_SESSION_TIMEOUT_MS": 6000, "SIEVE_STUCK_AFTER_SECONDS": 3}


def wait_for_outage(service):
    def waits():
        answer = service.get("/readyz")
        return answer.status == 503 and "waiting for a broker" in answer.json()["reason"]

    service.wait_for(waits, "the service to say that it waits")
    assert service.logged(event="waiting_for_broker")
    assert service.get("/healthz").status == 200


def test_it_waits_for_a_broker_that_is_down_at_start_or_restarts(rig, workload, start_service):
    workload.create().write(200)
    rig.node.stop()
    service = start_service(rig.node, workload.rules, IMPATIENT, wait=False)
    quitter = start_service(rig.node, workload.rules, wait=False)
    wait_for_outage(service)
    wait_for_outage(quitter)
    assert quitter.stop() == 0
    rig.node.start()

    with workload.flowing():
        service.wait_until_ready()
        workload.wait_for_output(service)
        rig.node.kill()
        wait_for_outage(service)
        rig.node.start()
        workload.wait_for_output(service)

    workload.check(service)
    assert service.metric("sieve_restarts_total") == 0
    assert service.logged(event="broker_reached")


def test_lost_acknowledgements_make_no_duplicates(rig, workload, seed, start_service):
    service = start_service(rig.proxy.address, workload.create().rules)
    dice = random.Random(seed)
    rig.proxy.lose_answer = lambda api_key: api_key == PRODUCE and dice.random() < 0.3
    with workload.flowing():
        service.wait_for(lambda: rig.proxy.lost_answers >= 15, "acknowledgements to be lost")

    assert workload.check(service) == 0
    assert service.metric("sieve_records_produced_total") == workload.written()


def test_any_connection_may_be_cut_at_any_time(rig, workload, seed, start_service):
    dice = random.Random(seed)
    rig.proxy.lose_answer = lambda api_key: dice.random() < 0.08
    service = start_service(rig.proxy.address, workload.create().rules, IMPATIENT)
    with workload.flowing():
        service.wait_for(lambda: rig.proxy.lost_answers >= 40, "connections to be cut")

    workload.check(service)
    assert service.metric("sieve_restarts_total") == 0


def test_it_waits_out_connections_that_stall(rig, workload, start_service):
    service = start_service(rig.proxy.address, workload.create().rules, IMPATIENT)
    with workload.flowing():
        workload.wait_for_output(service)
        rig.proxy.hold(lambda api_key: True)
        wait_for_outage(service)
        service.wait_for(lambda: service.logged(event="broker_unreachable"), "requests to time out")
        time.sleep(IMPATIENT["SIEVE_STUCK_AFTER_SECONDS"])
        assert service.get("/healthz").status == 200
        rig.proxy.hold(lambda api_key: False)

    workload.check(service)
    assert service.metric("sieve_restarts_total") == 0


def test_it_follows_leaders_around_a_cluster(tmp_path, new_workload, start_service):
    with kafka_cluster(tmp_path / "cluster", 3, {"min.insync.replicas": 2}) as nodes:
        workload = new_workload(nodes[0].client).create(partitions=6)
        # It knows of one node only, which is then the first to go.
        service = start_service(nodes[1], workload.rules)

        def in_sync():
            topics = nodes[1].client.admin.list_topics(timeout=30).topics.values()
            return all(len(p.isrs) == 3 for topic in topics for p in topic.partitions.values())

        with workload.flowing():
            workload.wait_for_output(service)
            nodes[1].stop()
            workload.wait_for_output(service)
            nodes[1].start()
            service.wait_for(in_sync, "the node to catch up")
            nodes[2].kill()
            service.wait_for(lambda: len(workload.kafka.live_nodes()) == 2, "new leaders")

        # The old client would wait for minutes on the node that is gone.
        workload.kafka = KafkaClient(nodes[0].bootstrap)
        workload.check(service)
        assert service.metric("sieve_restarts_total") == 0
        service.kill()
