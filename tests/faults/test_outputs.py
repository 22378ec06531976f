"""An output cannot be written to: its partitions halt and say why, and other tables flow."""

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from tests.faults.workload import Workload
from tests.servers.client import Message
from tests.servers.configs import set_topic_config


def grant(kafka, operation, name, kind=ResourceType.TOPIC):
    allowed = AclOperation[operation], AclPermissionType.ALLOW
    binding = AclBinding(kind, name, ResourcePatternType.PREFIXED, "User:sieve", "*", *allowed)
    kafka.admin.create_acls([binding])[binding].result()


@pytest.fixture
def bystander(kafka, prefix):
    """Another table's topic, which must keep flowing."""
    other = Workload(kafka, f"{prefix}.other")
    other.topic = f"{prefix}.public.users"
    return other.create()


@pytest.fixture
def start_as_user(rig, kafka, prefix, workload, bystander, start_service):
    """Starts the service with the right to read, and to create and write the bystander's output."""
    grant(kafka, "READ", prefix, ResourceType.GROUP)
    for operation in "READ", "DESCRIBE_CONFIGS":
        grant(kafka, operation, f"{prefix}.")
    grant(kafka, "ALL", f"filtered.{prefix}")
    rules = workload.rules.replace("topics: {", f"topics: {{{bystander.topic}: , ")
    return lambda: start_service(kafka, rules, rig.as_user, group=prefix)


def wait_for_halts(service, count):
    def halts():
        found = service.get("/readyz").json()["halted"]
        return len(found) == count and (found or True)

    return service.wait_for(halts, f"{count} halted partitions")


def assert_flows(service, bystander):
    users = [
        record._replace(value=record.value.replace(b'"orders"', b'"users"'))
        for record in bystander.change(1, "NEW")
    ]
    bystander.write(users)
    service.wait_until_caught_up(bystander.kafka, bystander.topic)
    assert bystander.kafka.read(f"filtered.{bystander.topic}")


def test_a_missing_output_that_it_may_not_create(kafka, workload, bystander, start_as_user):
    for route in "all", "archive":
        grant(kafka, "ALL", workload.outputs[route])
    workload.create().write(300)
    service = start_as_user()

    halt = wait_for_halts(service, 3)[0]
    assert f"{workload.outputs['paid']} is missing" in halt["cause"]
    assert "grant Create" in halt["fix"]
    assert_flows(service, bystander)

    kafka.create_topic(workload.outputs["paid"], 3)
    grant(kafka, "WRITE", workload.outputs["paid"])
    assert workload.check(service) == 0
    wait_for_halts(service, 0)


def test_an_output_that_refuses_writes(kafka, workload, bystander, start_as_user):
    kafka.create_topics(workload.outputs.values(), 3)
    for route, topic in workload.outputs.items():
        grant(kafka, "DESCRIBE" if route == "paid" else "WRITE", topic)
    workload.create().write(300)
    service = start_as_user()

    halts = wait_for_halts(service, 3)
    assert halts[0]["cause"].endswith("refuses the write: TOPIC_AUTHORIZATION_FAILED")
    assert halts[0]["fix"] == f"grant Write on {workload.outputs['paid']}"
    assert_flows(service, bystander)
    at_halts = {(halt["topic"], halt["partition"]): halt["offset"] for halt in halts}
    service.wait_for(lambda: at_halts.items() <= kafka.committed(service.group).items(), "commits")
    assert service.metric("sieve_events_consumed_total", table="bench.public.orders") == sum(
        at_halts.values()
    )

    # The routes that did take their records must not get them again.
    grant(kafka, "WRITE", workload.outputs["paid"])
    assert workload.check(service) == 0
    assert service.metric("sieve_records_produced_total") == workload.written() + 1


@pytest.mark.parametrize("right", ["ALL", "WRITE"], ids=["limit known", "limit hidden"])
def test_an_output_with_a_smaller_size_limit(kafka, workload, bystander, start_as_user, right):
    small = workload.outputs["archive"]
    for topic in workload.outputs.values():
        kafka.create_topic(topic, 3, {"max.message.bytes": 5000} if topic == small else {})
        grant(kafka, right, topic)
    workload.create().write(200)
    (large,) = workload.change(1000, "PAID")
    padded = large.value.replace(b'"note": null', b'"note": "%b"' % (b"x" * 6000))
    workload.write([large._replace(value=padded), *workload.changes(200)])
    service = start_as_user()

    (halt,) = wait_for_halts(service, 1)
    (at,) = [message for message in kafka.read(workload.topic) if message.key == large.key]
    assert (halt["partition"], halt["offset"]) == (at.partition, at.offset)
    assert f"max.message.bytes of {small}" in halt["cause"]
    assert "raise" in halt["fix"]
    assert_flows(service, bystander)
    if right == "ALL":
        assert large.key not in {message.key for message in kafka.read(workload.outputs["all"])}

    set_topic_config(kafka, small, {"max.message.bytes": 20_000})
    assert workload.check(service) == 0


def test_a_compacted_output_halts_at_the_very_record_that_has_no_key(workload, start_service):
    kafka = workload.create(partitions=1).kafka
    kafka.create_topic(workload.outputs["all"], 1, {"cleanup.policy": "compact"})
    before = workload.changes(40)
    (keyless,) = workload.change(1000, "NEW")
    workload.write([*before, Message(None, *keyless[1:]), *workload.changes(40)])
    service = start_service(kafka, workload.rules)

    (halt,) = wait_for_halts(service, 1)
    assert halt["offset"] == len(before) == len(kafka.read(workload.outputs["all"]))
    assert "without a key" in halt["fix"]

    set_topic_config(kafka, workload.outputs["all"], {"cleanup.policy": "delete"})
    assert workload.check(service) == 0


def test_a_deleted_output_is_created_again(workload, start_service):
    kafka = workload.create(partitions=1).kafka
    workload.write(50)
    service = start_service(kafka, workload.rules)
    service.wait_until_caught_up(kafka, workload.topic)

    kafka.delete_topic(workload.outputs["all"])
    later = workload.changes(50)
    workload.write(later)
    service.wait_until_caught_up(kafka, workload.topic)
    assert [message[:3] for message in kafka.read(workload.outputs["all"])] == [
        m[:3] for m in later
    ]
