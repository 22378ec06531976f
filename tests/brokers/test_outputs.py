"""Compaction never takes records that belong to another table, or to a log."""

from tests.brokers.orders import ORDERS
from tests.servers.configs import set_topic_config


def test_an_output_of_several_tables_is_not_created_compacted(kafka, topic, prefix, start_service):
    users, output = f"{prefix}.public.users", f"all-{prefix}"
    kafka.create_topic(users, config={"cleanup.policy": "compact"})
    kafka.produce(users, ORDERS)
    service = start_service(kafka, env={"SIEVE_TOPICS": f"{prefix}.*", "SIEVE_TO": output})
    service.wait_until_caught_up(kafka, users)

    config = kafka.topic_config(output)
    assert (config["cleanup.policy"], config["retention.ms"]) == ("delete", "-1")
    kafka.produce(topic, [ORDERS[0]._replace(key=None)])
    service.wait_until_caught_up(kafka, topic)
    assert len(kafka.read(output)) == len(ORDERS) + 1


def test_a_dead_letter_topic_that_becomes_compacted_halts(kafka, topic, prefix, start_service):
    dead = f"{prefix}-dead"
    kafka.produce(topic, [(b"key", b"first")])
    service = start_service(kafka, f"topics: {{{topic}: {{dead-letter-topic: {dead}}}}}")
    service.wait_until_caught_up(kafka, topic)

    set_topic_config(kafka, dead, {"cleanup.policy": "compact"})
    service.wait_for(lambda: service.logged(event="output_compacted", topic=dead), "a warning")
    kafka.produce(topic, [(b"key", b"second")])
    (halt,) = service.wait_for(lambda: service.get("/readyz").json()["halted"], "a halt")
    assert (halt["offset"], halt["cause"].startswith(f"{dead} is compacted")) == (1, True)
    assert [letter.value for letter in kafka.read(dead)] == [b"first"]

    set_topic_config(kafka, dead, {"cleanup.policy": "delete"})
    service.wait_until_caught_up(kafka, topic)
    assert [letter.value for letter in kafka.read(dead)] == [b"first", b"second"]
