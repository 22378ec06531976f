"""Records that cannot pass, and records that are very large."""

import json
import random
import signal
import time

from tests.recorded import capture
from tests.servers.client import Message, as_message

MEGABYTE = 1 << 20


def order(number, note=None, partition=0):
    recorded = as_message(capture("bench-plain")[number])
    event = json.loads(recorded.value)
    event["after"]["note"] = note
    return recorded._replace(value=json.dumps(event).encode(), partition=partition)


def contents(messages):
    return [message.content for message in messages]


def wait_for_halt(service):
    (halt,) = service.wait_for(lambda: service.get("/readyz").json()["halted"], "a halt")
    return halt


def test_an_unreadable_record_halts_its_partition_alone_until_a_reload(
    kafka, prefix, start_service
):
    topic, output = f"{prefix}.public.orders", f"filtered.{prefix}.public.orders"
    kafka.create_topic(topic, 2)
    kafka.produce(topic, [order(0), Message(b"key", b'{"a-row-value', partition=0), order(1)])
    service = start_service(kafka, f"topics: {{{topic}: }}")

    halt = wait_for_halt(service)
    assert (halt["topic"], halt["partition"], halt["offset"]) == (topic, 0, 1)
    assert service.logged(event="partition_halted", level="error", **halt)
    kafka.produce(topic, [order(2), order(3, partition=1)])
    wanted = {(topic, 0): 1, (topic, 1): 1}
    service.wait_for(lambda: kafka.committed(service.group) == wanted, "both commits")
    service.wait_for(lambda: service.metric("sieve_consumer_lag_records") == 3, "the lag to grow")
    assert contents(kafka.read(output)) == contents([order(0), order(3)])
    assert service.metric("sieve_partition_halted", partition=0) == 1
    assert service.metric("sieve_events_consumed_total") == 2
    assert "a-row-value" not in service.log()

    service.rules_file.write_text(f"topics: {{{topic}: {{dead-letter-topic: {prefix}-dead}}}}")
    service.signal(signal.SIGHUP)
    service.wait_until_caught_up(kafka, topic)
    assert contents(kafka.read(output)) == contents([order(0), order(1), order(2), order(3)])
    assert [letter.value for letter in kafka.read(f"{prefix}-dead")] == [b'{"a-row-value']
    assert service.metric("sieve_partition_halted") == 0
    assert service.metric("sieve_events_failed_total", action="dead-letter") == 1


def test_a_record_too_large_for_its_output_is_a_dead_letter_or_failing_that_halts(
    kafka, prefix, start_service
):
    topic, output, dead = f"{prefix}.public.orders", f"{prefix}-out", f"{prefix}-dead"
    kafka.create_topic(topic)
    kafka.create_topic(output, config={"max.message.bytes": 3000})
    kafka.create_topic(dead, config={"max.message.bytes": 9000})
    small = [order(number) for number in range(20)]
    large, huge = order(20, "x" * 4000), order(21, "x" * 10_000)
    kafka.produce(topic, [*small[:10], large, *small[10:], huge, order(22)])
    rules = f"topics: {{{topic}: {{to: {output}, dead-letter-topic: {dead}}}}}"
    service = start_service(kafka, rules)

    halt = wait_for_halt(service)
    assert halt["offset"] == 21
    assert f"max.message.bytes of {dead} is 9000" in halt["cause"]
    assert contents(kafka.read(output)) == contents(small)
    (letter,) = kafka.read(dead)
    assert letter.value == large.value
    assert output.encode() in dict(letter.headers)["__connect.errors.exception.message"]


def test_dead_letters_and_side_outputs_of_old_records_do_not_expire_at_once(
    kafka, prefix, start_service
):
    topic, dead, side = f"{prefix}.public.orders", f"{prefix}-dead", f"{prefix}-side"
    now_ms = time.time_ns() // 1_000_000
    old_ms = now_ms - 30 * 86_400_000
    kafka.create_topic(topic, config={"retention.ms": -1})
    kafka.produce(
        topic, [order(0)._replace(timestamp_ms=old_ms), Message(b"key", b"{", (), old_ms)]
    )
    options = {"skipped.operations": "r,c", "side-output": side, "dead-letter-topic": dead}
    rules = json.dumps({"topics": {topic: options}})
    start_service(kafka, rules).wait_until_caught_up(kafka, topic)

    for log in dead, side:
        (written,) = kafka.read(log)
        assert written.timestamp_ms >= now_ms
        assert dict(written.headers)["sieve.timestamp"] == b"%d" % old_ms


def test_a_compacted_dead_letter_topic_is_refused(kafka, prefix, start_service):
    topic, dead = f"{prefix}.public.orders", f"{prefix}-dead"
    kafka.create_topic(topic)
    kafka.create_topic(dead, config={"cleanup.policy": "compact"})
    kafka.produce(topic, [order(0), (b"key", b"{")])
    service = start_service(kafka, f"topics: {{{topic}: {{dead-letter-topic: {dead}}}}}")

    halt = wait_for_halt(service)
    fix = f"set cleanup.policy=delete, retention.ms=-1 and retention.bytes=-1 on {dead}"
    assert (halt["offset"], halt["fix"]) == (1, fix)


def test_a_16_mb_record_passes(kafka, prefix, start_service):
    topic = f"{prefix}.public.orders"
    kafka.create_topic(topic, config={"max.message.bytes": 20 * MEGABYTE})
    messages = [order(0), order(1, random.Random(1).randbytes(8 * MEGABYTE).hex()), order(2)]
    kafka.produce(topic, messages)
    start_service(kafka, env={"SIEVE_TOPICS": topic}).wait_until_caught_up(kafka, topic)

    assert contents(kafka.read(f"filtered.{topic}")) == contents(messages)


def test_a_batch_that_expands_past_the_limit_halts(kafka, prefix, start_service):
    topic = f"{prefix}.public.orders"
    kafka.create_topic(topic)
    kafka.produce(topic, [order(0)])
    one_batch = {
        "compression.type": "zstd",
        "linger.ms": 10_000,
        "batch.size": 200 * MEGABYTE,
        "message.max.bytes": 200 * MEGABYTE,
    }
    producer, padded = kafka.producer(one_batch), order(1, "x" * MEGABYTE)
    producer.list_topics(topic)
    for _ in range(100):
        producer.produce(topic, padded.value, padded.key)
    assert producer.flush(60) == 0
    service = start_service(kafka, env={"SIEVE_TOPICS": topic})

    halt = wait_for_halt(service)
    assert halt["offset"] == 1
    assert "64 MiB" in halt["cause"]
    assert contents(kafka.read(f"filtered.{topic}")) == contents([order(0)])
