"""Brokers are away or restart, and connections lose what the broker answered."""

import random
import time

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
