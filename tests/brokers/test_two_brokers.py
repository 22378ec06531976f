"""A controller that is also a broker, and a second broker that can be cut off from it."""

import struct

import pytest
from aiokafka.protocol.metadata import MetadataResponse_v1
from confluent_kafka.admin import NewTopic

from tests.brokers.orders import ORDERS, contents
from tests.servers.client import KafkaClient
from tests.servers.kafka import KafkaNode
from tests.servers.ports import free_port
from tests.servers.proxy import METADATA, KafkaProxy
from tests.servers.quotas import exchange
from tests.servers.waiting import wait_for


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    directory, voters = tmp_path_factory.mktemp("pair"), {1: free_port()}
    first = KafkaNode(directory / "1", controller_ports=voters)
    second = KafkaNode(directory / "2", node_id=2, controller_ports={2: free_port()})
    with KafkaProxy() as to_controller:
        to_controller.broker_port = voters[1]
        listener = f"PLAINTEXT://{second.bootstrap}"
        second.properties |= {
            "process.roles": "broker",
            "controller.quorum.voters": f"1@{to_controller.address}",
            "listeners": listener,
            "advertised.listeners": listener,
        }
        first.properties["advertised.listeners"] = (
            f"PLAINTEXT://{first.bootstrap},CONTROLLER://{to_controller.address}"
        )
        with first, second:
            yield first, second, to_controller


def replicas(kafka, topic):
    partitions = kafka.admin.list_topics(topic, timeout=30).topics[topic].partitions
    return {len(partition.replicas) for partition in partitions.values()}


def brokers_listed_by(node):
    """A client would not do, as it may ask any broker that it has heard of."""
    request = struct.pack(">hhihi", METADATA, 1, 1, 0, 0)
    answer = exchange(node.bootstrap, len(request).to_bytes(4) + request)
    return {broker[0] for broker in MetadataResponse_v1.decode(answer).brokers}


def test_an_output_is_replicated_as_its_input_is(pair, prefix, start_service):
    kafka, topic, dead = pair[0].client, f"{prefix}.public.orders", f"{prefix}-dead"
    wait_for(lambda: kafka.live_nodes() == {1, 2}, "both brokers")
    kafka.create_topic(topic, config={"min.insync.replicas": 2}, replication=2)
    kafka.produce(topic, [*ORDERS, (b"key", b"not JSON")])
    service = start_service(kafka, f"topics: {{{topic}: {{dead-letter-topic: {dead}}}}}")
    service.wait_until_caught_up(kafka, topic)

    for output in f"filtered.{topic}", dead:
        assert replicas(kafka, output) == {2}
        assert kafka.topic_config(output)["min.insync.replicas"] == "2"


def test_it_leaves_a_broker_that_is_cut_off_from_the_controller(pair, prefix, start_service):
    first, second, to_controller = pair
    kafka, topic = first.client, f"{prefix}.public.orders"
    output = f"filtered.{topic}"
    homes = {topic: [2, 1], output: [1]}
    wanted = [NewTopic(name, 1, replica_assignment=[home]) for name, home in homes.items()]
    for created in kafka.admin.create_topics(wanted).values():
        created.result()
    kafka.produce(topic, ORDERS)
    kafka.committed("any", topic)
    service = start_service(second, env={"SIEVE_TOPICS": topic})
    service.wait_until_caught_up(kafka, topic)

    to_controller.refuse = lambda request: True
    try:
        kafka = KafkaClient(first.bootstrap)
        wait_for(lambda: brokers_listed_by(first) == {1}, "it to be fenced")
        assert brokers_listed_by(second) == {1, 2}
        kafka.produce(topic, ORDERS)
        service.wait_for(lambda: len(kafka.read(output)) >= 2 * len(ORDERS), "the new records")
        assert contents(kafka.read(output)) == contents(ORDERS) * 2
    finally:
        to_controller.reset()
