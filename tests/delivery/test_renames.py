"""What the sieve knows of a table outlasts the process, and reaches beyond one partition."""

import json

import pytest

from tests.delivery.test_halts import order, wait_for_halt


def renamed(number, partition=0):
    message = order(number, partition=partition)
    return message._replace(value=message.value.replace(b'"email"', b'"contact"'))


def masking(topic, *columns):
    """On the topic, where a column that a table lacks is no fault in itself."""
    return json.dumps({"topics": {topic: {"column.mask": dict.fromkeys(columns, "null")}}})


def holds_no_address(messages):
    return not any(b"@" in message.value for message in messages)


@pytest.mark.parametrize("partition", [0, 1], ids=["the same partition", "an unused partition"])
def test_a_renamed_masked_column_halts_across_restarts(kafka, prefix, start_service, partition):
    topic, output = f"{prefix}.public.orders", f"filtered.{prefix}.public.orders"
    kafka.create_topic(topic, 2)
    kafka.produce(topic, [order(0)])
    service = start_service(kafka, masking(topic, "email"))
    service.wait_until_caught_up(kafka, topic)
    assert service.stop() == 0
    kafka.produce(topic, [renamed(1, partition)])
    assert not holds_no_address(kafka.read(topic)[1:])

    for _ in range(2):
        halt = wait_for_halt(service.start().wait_until_ready())
        assert (halt["partition"], "rename" in halt["cause"]) == (partition, True)
        assert service.stop() == 0
    assert len(kafka.read(output)) == 1

    service.rules_file.write_text(masking(topic, "email", "contact"))
    service.start().wait_until_caught_up(kafka, topic)
    assert len(kafka.read(output)) == 2
    assert holds_no_address(kafka.read(output))


def test_a_rename_halts_after_retention_has_removed_unread_records(kafka, prefix, start_service):
    topic = f"{prefix}.public.orders"
    kafka.create_topic(topic)
    kafka.produce(topic, [order(0)])
    service = start_service(kafka, masking(topic, "email"))
    service.wait_until_caught_up(kafka, topic)
    assert service.stop() == 0
    kafka.produce(topic, [order(1), renamed(2)])
    kafka.delete_records(topic, 0, before=2)

    halt = wait_for_halt(service.start().wait_until_ready())
    assert (halt["offset"], "rename" in halt["cause"]) == (2, True)


def test_a_table_is_no_part_of_one_that_has_an_input_of_its_own(kafka, prefix, start_service):
    """That input is empty, so only the list of topics can tell."""
    topic, own = f"{prefix}.public.orders_eu", f"{prefix}.public.orders"
    message = order(0)
    kafka.create_topic(topic)
    kafka.produce(
        topic, [message._replace(value=message.value.replace(b'"orders"', b'"orders_eu"'))]
    )
    rules = {
        "topics": [f"{prefix}.*"],
        "tables": {"public.orders": {"column.mask": {"email": "null"}}},
    }
    service = start_service(kafka, json.dumps(rules))
    assert "orders_eu" in wait_for_halt(service)["cause"]

    assert service.stop() == 0
    kafka.create_topic(own)
    service.start().wait_until_caught_up(kafka, topic)
    assert len(kafka.read(f"filtered.{topic}")) == 1
