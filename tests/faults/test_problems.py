"""Trouble is listed as a problem for as long as it lasts."""

import json

from tests.faults.workload import Workload
from tests.servers.proxy import PRODUCE

OFFSET_COMMIT = 8


def wait_for_problems(service, kind, count):
    def has_them():
        return service.metric("sieve_problems", kind=kind) == count

    service.wait_for(has_them, f"{count} problems of the kind {kind}")


def test_a_missing_input_and_an_idle_entry_end_when_the_topic_comes(kafka, prefix, start_service):
    orders, users = Workload(kafka, prefix).create(), f"{prefix}.public.users"
    orders.write(10)
    tables = {name: {"skipped.operations": "d"} for name in ("public.orders", "public.users")}
    service = start_service(kafka, json.dumps({"topics": [orders.topic, users], "tables": tables}))
    for kind in "input_missing", "table_entry_unused":
        wait_for_problems(service, kind, 1)

    kafka.create_topic(users)
    for kind in "input_missing", "table_entry_unused":
        wait_for_problems(service, kind, 0)


def test_lasting_failures_to_commit_and_to_write(rig, kafka, prefix, start_service):
    workload = Workload(kafka, prefix).create(partitions=1)
    workload.write(10)
    rules = f"topics: [{workload.topic}]"
    service = start_service(rig.proxy.address, rules)
    service.wait_until_caught_up(kafka, workload.topic)

    rig.proxy.lose_answer = lambda api_key: api_key == OFFSET_COMMIT
    workload.write(10)
    wait_for_problems(service, "commit_failed", 1)

    rig.proxy.hold(lambda api_key: api_key == PRODUCE)
    workload.write(10)
    wait_for_problems(service, "output_stalled", 1)
