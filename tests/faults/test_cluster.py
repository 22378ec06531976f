"""Three brokers, of which one at a time is away."""

import pytest
from confluent_kafka.admin import NewTopic

from tests.faults.bulk import MOST_MEGABYTES, load_compressed_backlog, order, peak_megabytes
from tests.faults.conftest import SHORT_QUOTA_WINDOW
from tests.servers.client import KafkaClient
from tests.servers.kafka import kafka_cluster
from tests.servers.waiting import wait_for


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    properties = {"min.insync.replicas": 2, **SHORT_QUOTA_WINDOW}
    with kafka_cluster(tmp_path_factory.mktemp("cluster"), 3, properties) as nodes:
        yield nodes


@pytest.fixture
def nodes(cluster):
    bring_back(cluster)
    return cluster


def bring_back(nodes):
    for node in nodes:
        if not node.running:
            node.start()
    admin = fresh_client(nodes).admin

    def in_sync():
        topics = admin.list_topics(timeout=30).topics.values()
        partitions = [partition for topic in topics for partition in topic.partitions.values()]
        return all(each.leader >= 0 and len(each.isrs) == len(each.replicas) for each in partitions)

    wait_for(in_sync, "every replica to catch up")


def fresh_client(nodes):
    """An older client may wait for minutes on a node that has gone."""
    client = KafkaClient(nodes[0].bootstrap)
    running = {node.node_id for node in nodes if node.running}
    wait_for(lambda: client.live_nodes() == running, "the cluster to know who is there")
    return client


def test_a_stalled_output_holds_no_other_table_back(nodes, prefix, start_service):
    kafka, count = fresh_client(nodes), 8000
    stalled, flowing = f"{prefix}.public.orders", f"{prefix}.public.users"
    homes = {stalled: 1, flowing: 1, f"filtered.{flowing}": 1, f"filtered.{stalled}": 3}
    topics = [NewTopic(name, 4, replica_assignment=[[home]] * 4) for name, home in homes.items()]
    for created in kafka.admin.create_topics(topics).values():
        created.result()
    wait_for(lambda: kafka.topics().keys() >= homes.keys(), "the topics")
    load_compressed_backlog(kafka, stalled, count)
    nodes[2].stop()
    kafka = fresh_client(nodes)
    service = start_service(kafka, env={"SIEVE_TOPICS": f"{prefix}.*", "SIEVE_COMPRESSION": "lz4"})

    cause = "the partition has no leader"
    service.wait_for(lambda: service.logged(event="output_stalled", cause=cause), "it to say so")
    kafka.produce(flowing, [order()] * 5000)
    service.wait_until_caught_up(kafka, flowing)
    service.wait_for(lambda: service.metric("sieve_consumer_lag_records") == count, "the lag")

    bring_back(nodes)
    service.wait_until_caught_up(kafka, stalled)
    assert sum(fresh_client(nodes).end_offsets(f"filtered.{stalled}").values()) == count
    assert peak_megabytes(service) < MOST_MEGABYTES


def test_it_follows_the_leaders(nodes, new_workload, start_service):
    workload = new_workload(fresh_client(nodes)).create(partitions=6)
    # It is told of one node only, which is then the first to go.
    service = start_service(nodes[1], workload.rules)

    with workload.flowing():
        workload.wait_for_output(service)
        nodes[1].stop()
        workload.wait_for_output(service)
        bring_back(nodes)
        nodes[2].kill()
        workload.kafka = fresh_client(nodes)

    workload.check(service)
    assert service.metric("sieve_restarts_total") == 0
