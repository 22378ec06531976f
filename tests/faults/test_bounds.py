"""A large backlog, a stalled output or very many partitions cost no more memory or starve none."""

import re
from pathlib import Path

from tests.recorded import capture
from tests.servers.client import as_message
from tests.servers.kafka import KafkaNode
from tests.servers.proxy import PRODUCE

MOST_MEGABYTES = 300
TIGHTLY = {"compression.type": "zstd", "linger.ms": 500, "batch.size": 60 << 20}


def peak_megabytes(service):
    status = Path(f"/proc/{service.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


def order(padding=0):
    recorded = as_message(capture("bench-plain")[0])
    value = recorded.value.replace(b'"note":null', b'"note":"%b"' % (b"x" * padding))
    return recorded._replace(value=value, partition=-1)


def test_a_highly_compressed_backlog_behind_a_stalled_output(rig, kafka, prefix, start_service):
    topic, count = f"{prefix}.public.orders", 12_000
    kafka.create_topic(topic, 4)
    padded = order(50_000)
    kafka.produce(topic, [padded._replace(partition=n * 4 // count) for n in range(count)], TIGHTLY)
    rig.proxy.hold(lambda api_key: api_key == PRODUCE)
    env = {"SIEVE_TOPICS": topic, "SIEVE_COMPRESSION": "lz4"}
    service = start_service(rig.proxy.address, env=env)

    service.wait_for(lambda: service.logged(event="output_stalled"), "it to say so")
    assert service.get("/healthz").status == 200
    assert service.metric("sieve_events_consumed_total") == 0
    rig.proxy.hold(lambda api_key: False)
    service.wait_until_caught_up(kafka, topic)

    assert sum(kafka.end_offsets(f"filtered.{topic}").values()) == count
    assert peak_megabytes(service) < MOST_MEGABYTES


def test_500_topics_with_2000_partitions_are_all_served(tmp_path, start_service):
    # A broker of its own, as so many partitions would slow every later test.
    small_files = {"log.index.size.max.bytes": 1024}
    with KafkaNode(tmp_path / "kafka", small_files, heap="768m") as node:
        kafka, topics = node.client, [f"shop.public.t{number}" for number in range(500)]
        kafka.create_topics(topics, 4)
        producer, record = kafka.producer(), order()
        for topic in topics:
            for partition in range(4):
                producer.produce(topic, record.value, None, partition)
        assert producer.flush(120) == 0
        service = start_service(kafka, env={"SIEVE_TOPICS": "shop.*", "SIEVE_TO": "all"})

        service.wait_for(lambda: len(kafka.committed(service.group)) == 2000, "commits", interval=1)
        service.wait_until_caught_up(kafka, *topics)
        assert len(kafka.read("all")) == service.metric("sieve_events_forwarded_total") == 2000
        assert peak_megabytes(service) < MOST_MEGABYTES
