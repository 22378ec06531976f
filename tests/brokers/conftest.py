"""A broker that the service reaches through a proxy, while the test reaches it directly."""

import pytest

from tests.servers.kafka import KafkaNode, Listener
from tests.servers.proxy import KafkaProxy


@pytest.fixture(scope="session")
def proxied_node(tmp_path_factory):
    with KafkaProxy() as proxy:
        listener = Listener("PROXIED", advertised=proxy.address)
        proxy.broker_port = listener.port
        # A quota then spans two seconds in place of ten.
        properties = {"quota.window.num": 3}
        with KafkaNode(tmp_path_factory.mktemp("proxied"), properties, [listener]) as node:
            yield node, proxy


@pytest.fixture
def node(proxied_node):
    return proxied_node[0]


@pytest.fixture
def kafka(node):
    return node.client


@pytest.fixture
def proxy(proxied_node):
    yield proxied_node[1]
    proxied_node[1].reset()


@pytest.fixture
def topic(kafka, prefix):
    name = f"{prefix}.public.orders"
    kafka.create_topic(name)
    return name
