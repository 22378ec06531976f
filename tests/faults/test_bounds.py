"""Memory stays bounded behind a stalled output, and with very many partitions."""

from tests.faults.bulk import MOST_MEGABYTES, load_compressed_backlog, order, peak_megabytes
from tests.servers.kafka import KafkaNode
from tests.servers.proxy import PRODUCE


def test_a_highly_compressed_backlog_behind_a_stalled_output(rig, kafka, prefix, start_service):
    topic, count = f"{prefix}.public.orders", 8000
    kafka.create_topic(topic, 4)
    load_compressed_backlog(kafka, topic, count)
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
