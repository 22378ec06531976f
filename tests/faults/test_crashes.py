"""The process is killed, or the agent inside it raises or hangs."""

import sys
import time

import pytest

QUICK_GROUP = {"SIEVE_SESSION_TIMEOUT_MS": 1500}

# The service itself, but for a hook that does what a file in its directory says.
SABOTAGED = """
import asyncio, pathlib, sys
from cdc_sieve.cli.main import main
from cdc_sieve.{module} import {owner} as owner

original = owner.{method}

def sabotaged(*arguments):
    if pathlib.Path("raise").exists():
        pathlib.Path("raise").unlink()
        raise ZeroDivisionError("a-row-value")
    return asyncio.Event().wait() if pathlib.Path("hang").exists() else original(*arguments)

owner.{method} = sabotaged
sys.exit(main())
"""


def sabotaged(module="worker.sifter", owner="Sifter", method="sift"):
    return sys.executable, "-c", SABOTAGED.format(module=module, owner=owner, method=method)


def sabotage(service, how):
    (service.rules_file.parent / how).touch()


def test_nothing_is_lost_to_twenty_kills(workload, start_service):
    service = start_service(workload.create().kafka, workload.rules, QUICK_GROUP, wait=False)
    for kill in range(20):
        if kill % 5 == 4:
            # Between a delete and its tombstone; `where` keeps and drops that delete in turn.
            key = 1000 + kill
            created = workload.change(key, "PAID" if kill % 2 else "NEW")
            delete, tombstone = workload.change(key, None)
            workload.write([*created, delete])
            service.wait_until_caught_up(workload.kafka, workload.topic)
            service.kill()
            workload.write([tombstone])
        else:
            with workload.flowing():
                workload.wait_for_output(service)
                time.sleep(workload.random.uniform(0, 0.6))
                service.kill()
        service.start()

    assert workload.check(service) > 0, "no kill fell between a write and its commit"


@pytest.mark.parametrize(
    "where",
    # Compiled code does not see a patch, so these are where it is entered and where it is left.
    [("worker.sifter", "Sifter", "sift"), ("worker.metrics", "Metrics", "count_output")],
    ids=["sifting", "delivering"],
)
def test_an_agent_that_raises_is_restarted_from_the_committed_offsets(
    workload, start_service, where
):
    service = start_service(workload.create().kafka, workload.rules, command=sabotaged(*where))
    with workload.flowing():
        for restarts in 1, 2:
            workload.wait_for_output(service)
            sabotage(service, "raise")
            service.wait_for(
                lambda n=restarts: service.metric("sieve_restarts_total") == n, "a restart"
            )

    workload.check(service)
    assert service.logged(event="agent_crashed", error="ZeroDivisionError")
    assert "a-row-value" not in service.log()
    assert service.stop() == 0


def test_one_restart_too_many_ends_the_process(workload, start_service):
    limit = {"SIEVE_MAX_RESTARTS_PER_HOUR": 1}
    service = start_service(workload.create().kafka, workload.rules, limit, command=sabotaged())
    with workload.flowing():
        sabotage(service, "raise")
        service.wait_for(lambda: service.logged(event="agent_restarting"), "the one restart")
        sabotage(service, "raise")
        assert service.wait() == 1

    assert len(service.logged(event="agent_crashed")) == 2
    assert service.logged(event="too_many_restarts")
    workload.check(service.start())


def test_health_fails_for_a_stuck_agent_but_not_for_an_idle_one(workload, start_service):
    impatient = {"SIEVE_STUCK_AFTER_SECONDS": 2}
    service = start_service(workload.create().kafka, workload.rules, impatient, command=sabotaged())
    time.sleep(3)
    assert service.get("/healthz").status == 200

    sabotage(service, "hang")
    workload.write(10)
    service.wait_for(lambda: service.get("/healthz").status == 503, "/healthz to fail")
    assert service.stop() == 0
