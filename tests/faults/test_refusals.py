"""An output answers with an error, perhaps after others have taken the record."""

import json

from tests.faults.test_groups import reload
from tests.faults.test_outputs import wait_for_halts
from tests.faults.workload import changes_by_key
from tests.servers.client import Message
from tests.servers.configs import set_topic_config
from tests.servers.proxy import PRODUCE, key_and_version


def rules_with(workload, routes, **options):
    table = {"routes": routes, **options}
    return json.dumps({"topics": {workload.topic: None}, "tables": {"public.orders": table}})


def test_new_rules_do_not_write_a_change_after_its_keys_later_ones(workload, prefix, start_service):
    kafka, first, second = workload.create(partitions=1).kafka, f"{prefix}-a", f"{prefix}-b"
    kafka.create_topic(second, config={"cleanup.policy": "compact"})
    (keyless,) = workload.change(1000, "NEW")
    life = [record for status in ("NEW", "PAID", None) for record in workload.change(1, status)]
    workload.write([Message(None, *keyless[1:]), *life], **{"linger.ms": 500})
    routes = {"a": {"to": first, "skipped.operations": "u"}, "b": {"to": second}}
    service = start_service(kafka, rules_with(workload, routes))
    wait_for_halts(service, 1)

    # Both routes stay, as other outputs would bring a rebalance, which forgets what was written.
    routes = {"a": {"to": first}, "b": {"to": second, "skipped.operations": "all"}}
    reload(service, rules_with(workload, routes))
    service.wait_until_caught_up(kafka, workload.topic)

    operations = [op for _, op in changes_by_key(kafka.read(first))[life[0].key]]
    assert operations[-4:] == ["c", "u", "d", "tombstone"]


def test_a_dead_letter_does_not_double_a_side_outputs_record(workload, prefix, start_service):
    kafka = workload.create(partitions=1).kafka
    side, small, dead = (f"{prefix}-{name}" for name in ("side", "small", "dead"))
    routes = {
        "a": {"to": f"{prefix}-a", "skipped.operations": "u", "side-output": side},
        "b": {"to": small},
    }
    service = start_service(kafka, rules_with(workload, routes, **{"dead-letter-topic": dead}))
    workload.write([*workload.change(1, "NEW"), *workload.change(1, "PAID")])
    service.wait_until_caught_up(kafka, workload.topic)

    set_topic_config(kafka, small, {"max.message.bytes": 3000})
    (update,) = workload.change(1, "SHIPPED")
    padded = update.value.replace(b'"note": null', b'"note": "%b"' % (b"x" * 3000))
    workload.write([update._replace(value=padded)])
    service.wait_until_caught_up(kafka, workload.topic)

    assert [len(kafka.read(topic)) for topic in (side, small, dead)] == [2, 2, 1]


def answer_writes_with(proxy, codes):
    """The broker stores each batch, but the client is told of the next of these errors."""

    def rewrite(request, answer):
        if key_and_version(request)[0] != PRODUCE or not codes:
            return answer
        # After the count of topics come a name, the count of partitions and a partition's number.
        at = 22 + int.from_bytes(answer[12:14])
        return answer[:at] + codes.pop().to_bytes(2) + answer[at + 2 :]

    proxy.rewrite = rewrite


def test_errors_are_retried_or_final_as_in_kafkas_own_client(rig, workload, start_service):
    kafka, output = workload.create(partitions=1).kafka, f"filtered.{workload.topic}"
    # All of these are final to aiokafka.
    codes = [2, 9, 13, 51, 74, 75, 78, 88, 89]
    answer_writes_with(rig.proxy, codes)
    workload.write(10)
    service = start_service(rig.proxy.address, f"topics: [{workload.topic}]")
    service.wait_until_caught_up(kafka, workload.topic)

    assert codes == []
    assert not service.logged(event="partition_halted")
    assert kafka.read(output) == kafka.read(workload.topic)

    answer_writes_with(rig.proxy, [76] * 100)
    workload.write(1)
    (halt,) = wait_for_halts(service, 1)
    assert "UNSUPPORTED_COMPRESSION_TYPE" in halt["cause"]
    assert "SIEVE_COMPRESSION" in halt["fix"]
