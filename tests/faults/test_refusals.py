"""An output refuses a record after others have taken it, and the record is sifted again."""

import json

from tests.faults.test_groups import reload
from tests.faults.test_outputs import wait_for_halts
from tests.faults.workload import changes_by_key
from tests.servers.client import Message
from tests.servers.configs import set_topic_config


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
