"""`cdc-sieve run` on real Kafka, with streams that real Debezium wrote."""

import json
from collections import Counter

import pytest

from tests.recorded import capture
from tests.servers.client import as_message

CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]


def orders(count):
    return [as_message(line)._replace(partition=-1) for line in capture("bench-plain")[:count]]


def operation(message):
    return "tombstone" if message.value is None else json.loads(message.value)["op"]


def placed(messages):
    return [(message.partition, message.content) for message in messages]


def test_counters_add_up_and_equal_the_topics(kafka, prefix, start_service):
    inputs = kafka.load_capture("postgres-3-partitions", prefix)
    rules = f"""
        topics: {{"{prefix}.*": }}
        tables:
          public.users: {{skipped.operations: "u,d"}}
          public.products: {{skipped.operations: all}}
          public.orders: {{skipped.operations: d}}
          public.odrers: {{skipped.operations: d}}
    """
    service = start_service(kafka, rules)
    service.wait_until_caught_up(kafka, *inputs)

    for name in "users", "products", "orders", "order_items":
        topic = f"{prefix}.public.{name}"
        source = json.loads(inputs[topic][0].value)["source"]
        table = f"{source['db']}.public.{name}"
        consumed, forwarded, dropped, failed = (
            service.metric(f"sieve_events_{what}_total", table=table)
            for what in ("consumed", "forwarded", "dropped", "failed")
        )
        assert consumed == forwarded + dropped + failed == len(inputs[topic])
        assert forwarded == len(kafka.read(f"filtered.{topic}"))
        assert forwarded == service.metric(
            "sieve_records_produced_total", topic=f"filtered.{topic}"
        )
    assert service.metric("sieve_event_age_seconds_count") == service.metric(
        "sieve_events_forwarded_total"
    )
    kept = [m for m in kafka.read(f"{prefix}.public.orders") if operation(m) in "cur"]
    assert placed(kafka.read(f"filtered.{prefix}.public.orders")) == placed(kept)

    # All of the products are dropped, and still their lag falls to 0.
    lags = [s for s in service.samples() if s.name == "sieve_consumer_lag_records"]
    assert [lag.value for lag in lags] == [0] * 3 * len(inputs)
    unused = service.wait_for(lambda: service.logged(event="table_entry_unused"), "the warning")
    assert [line["entry"] for line in unused] == ["public.odrers"]
    assert service.stop() == 0


@pytest.mark.parametrize("codec", CODECS)
def test_every_codec_is_read_and_can_be_written(kafka, prefix, start_service, codec):
    topic, messages = f"{prefix}.public.orders", orders(5000)
    kafka.create_topic(topic, 2)
    for start, written_with in zip(range(0, 5000, 1000), CODECS, strict=True):
        kafka.produce(topic, messages[start : start + 1000], {"compression.type": written_with})
    service = start_service(kafka, env={"SIEVE_TOPICS": topic, "SIEVE_COMPRESSION": codec})
    service.wait_until_caught_up(kafka, topic)

    assert placed(kafka.read(f"filtered.{topic}")) == placed(kafka.read(topic))
    ratio = service.metric("sieve_produced_bytes_total") / service.metric(
        "sieve_consumed_bytes_total"
    )
    assert ratio == pytest.approx(1, abs=0.01) if codec == "none" else ratio < 0.3


def test_an_output_with_other_partitions_gets_keys_where_java_puts_them(
    kafka, prefix, start_service
):
    topic, reference = f"{prefix}.public.orders", f"{prefix}-reference"
    keyed = orders(2000)
    keyless = [keyed[number]._replace(key=None, partition=number) for number in range(7)]
    kafka.create_topic(topic, 7)
    kafka.create_topics([f"filtered.{topic}", reference], 5)
    kafka.produce(topic, keyed + keyless)
    kafka.produce(reference, keyed + [m._replace(partition=m.partition % 5) for m in keyless])
    start_service(kafka, env={"SIEVE_TOPICS": topic}).wait_until_caught_up(kafka, topic)

    def by_key(name):
        messages = kafka.read(name)
        return placed(sorted(messages, key=lambda message: message.key or message.value))

    assert by_key(f"filtered.{topic}") == by_key(reference)


def test_missing_outputs_take_after_their_input_but_logs_are_not_compacted(
    kafka, prefix, start_service
):
    topic = f"{prefix}.public.orders"
    config = {
        "cleanup.policy": "compact,delete",
        "retention.ms": "999999999999",
        "retention.bytes": "123456789",
        "delete.retention.ms": "4321000",
        "max.message.bytes": "2000000",
    }
    rules = f"""
        topics: {{"{prefix}.*": }}
        defaults:
          skipped.operations: d
          side-output: {prefix}-dropped
          dead-letter-topic: {prefix}-dead
    """
    service = start_service(kafka, rules)
    kafka.create_topic(topic, 4, config)
    kafka.produce(topic, [*orders(200), (b"key", b"not JSON")])
    service.wait_until_caught_up(kafka, topic)

    log_config = config | {"cleanup.policy": "delete"}
    outputs = {
        f"filtered.{topic}": config,
        f"{prefix}-dropped": log_config,
        f"{prefix}-dead": log_config,
    }
    for output, expected in outputs.items():
        assert kafka.topics()[output] == 4
        assert expected.items() <= kafka.topic_config(output).items()
    assert Counter(map(operation, kafka.read(f"{prefix}-dropped"))).keys() == {"d", "tombstone"}


def test_latest_skips_history_only_while_the_group_has_no_offsets(kafka, prefix, start_service):
    old, quiet, new = (f"{prefix}.public.{name}" for name in ("old", "quiet", "new"))
    messages = orders(60)
    kafka.create_topics([old, quiet], 2)
    kafka.produce(old, messages[:20])
    service = start_service(
        kafka, env={"SIEVE_TOPICS": f"{prefix}.*", "SIEVE_START_FROM": "latest"}
    )
    kafka.produce(old, messages[20:40])
    service.wait_until_caught_up(kafka, old)
    assert service.stop() == 0

    kafka.create_topic(new, 2)
    for topic in old, quiet, new:
        kafka.produce(topic, messages[40:])
    service.start().wait_until_caught_up(kafka, old, quiet, new)

    for topic, expected in (old, messages[20:]), (quiet, messages[40:]), (new, messages[40:]):
        found = Counter(message.content for message in kafka.read(f"filtered.{topic}"))
        assert found == Counter(message.content for message in expected)


def test_a_busy_port_is_named_and_ends_the_process(kafka, prefix, start_service):
    first = start_service(kafka, env={"SIEVE_TOPICS": prefix})
    second = start_service(
        kafka, env={"SIEVE_TOPICS": prefix, "SIEVE_HTTP_PORT": first.port}, wait=False
    )

    assert second.wait() == 1
    assert second.logged(event="http_port_unavailable")
    assert first.logged(event="input_missing", topic=prefix)
