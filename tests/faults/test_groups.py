"""One group id meets other outputs: a second deployment, a rollout or a reload."""

import signal

from tests.faults.test_replicas import owned, wait_for_shares
from tests.faults.workload import serial_of
from tests.servers.waiting import wait_for


def rules_to(topics, output):
    return f"topics: {{'{topics}': {{to: '{output}'}}}}"


def serials(kafka, topic):
    return sorted(map(serial_of, kafka.read(topic)))


def reload(service, rules):
    reloads = len(service.logged(event="rules_reloaded"))
    service.rules_file.write_text(rules)
    service.signal(signal.SIGHUP)
    service.wait_for(lambda: len(service.logged(event="rules_reloaded")) > reloads, "the reload")


def test_a_second_deployment_takes_no_partition_until_the_first_has_gone(
    workload, prefix, start_service
):
    kafka, topic = workload.create(partitions=4).kafka, workload.topic
    # They share a dead-letter topic, which makes them no more alike.
    rules = f"defaults: {{dead-letter-topic: {prefix}-dead}}\n"
    first = start_service(kafka, rules + rules_to(topic, f"{prefix}-a"), group=prefix)
    second = start_service(kafka, rules + rules_to(topic, f"{prefix}-b"), group=prefix)
    workload.write(300)
    first.wait_until_caught_up(kafka, topic)

    so_far = serials(kafka, topic)
    assert serials(kafka, f"{prefix}-a") == so_far
    assert (owned(second), second.get("/readyz").status) == (0, 200)
    assert "SIEVE_GROUP_ID" in second.logged(event="group_shared", level="error")[0]["fix"]
    assert (first.metric("sieve_group_shared"), second.metric("sieve_group_shared")) == (0, 1)

    assert first.stop() == 0
    workload.write(100)
    second.wait_until_caught_up(kafka, topic)
    assert serials(kafka, f"{prefix}-b") == serials(kafka, topic)[len(so_far) :]
    assert second.metric("sieve_group_shared") == 0
    assert "SIEVE_GROUP_ID" in second.logged(event="group_outputs_changed")[0]["fix"]

    assert second.stop() == 0
    first.start().wait_until_ready()
    assert first.metric("sieve_problems", kind="group_outputs_changed") == 1


def test_replicas_share_again_once_both_have_reloaded_another_output(
    workload, prefix, start_service
):
    kafka, topic = workload.create(partitions=4).kafka, workload.topic
    old, new = rules_to(topic, f"{prefix}-old"), rules_to(topic, f"{prefix}-new")
    replicas = [start_service(kafka, old, group=prefix) for _ in range(2)]
    with workload.flowing():
        wait_for_shares(workload, replicas, 2)
        reload(replicas[0], new)
        wait_for_shares(workload, replicas[1:], 4)
        assert replicas[0].metric("sieve_group_shared") == 1
        reload(replicas[1], new)
        wait_for_shares(workload, replicas, 2)
    replicas[0].wait_until_caught_up(kafka, topic)

    written = serials(kafka, f"{prefix}-old") + serials(kafka, f"{prefix}-new")
    assert sorted(written) == serials(kafka, topic)
    assert [replica.metric("sieve_group_shared") for replica in replicas] == [0, 0]
    assert not replicas[0].logged(event="group_outputs_changed")


def test_a_former_output_is_not_read_through_a_pattern(workload, prefix, start_service):
    kafka, topic = workload.create().kafka, workload.topic
    service = start_service(kafka, rules_to(f"{prefix}.*", "{topic}.v1"))

    def passes_more():
        workload.write(30)
        service.wait_until_caught_up(kafka, topic)

    passes_more()
    reload(service, rules_to(f"{prefix}.*", "{topic}.v2"))
    passes_more()
    assert service.stop() == 0
    service.rules_file.write_text(rules_to(f"{prefix}.*", "{topic}.v3"))
    service.start()
    passes_more()

    outputs = [f"{topic}.v{number}" for number in (1, 2, 3)]
    assert {name for name in kafka.topics() if name.startswith(prefix)} == {topic, *outputs}
    assert [n for output in outputs for n in serials(kafka, output)] == serials(kafka, topic)
    assert {e["topic"] for e in service.logged(event="former_output_not_read")} == set(outputs[:2])
    assert service.metric("sieve_problems", kind="former_output_not_read") == 2

    reload(service, rules_to(outputs[0], f"{prefix}-copy"))
    wait_for(lambda: serials(kafka, f"{prefix}-copy") == serials(kafka, outputs[0]), "the copy")
