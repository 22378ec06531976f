"""Apache Kafka from its official image, where a Docker engine runs."""

from contextlib import contextmanager

from docker.errors import DockerException
from requests import RequestException
from testcontainers.core.config import testcontainers_config
from testcontainers.core.container import DockerContainer
from testcontainers.core.docker_client import DockerClient

from tests.servers.client import KafkaClient
from tests.servers.jvm import KAFKA_VERSION
from tests.servers.kafka import broker_properties
from tests.servers.ports import HOST, free_port
from tests.servers.waiting import wait_for


def docker_runs():
    try:
        return DockerClient().client.ping()
    except DockerException, RequestException:
        return False


def container_environment(port):
    properties = {
        **broker_properties(),
        "node.id": 1,
        "controller.quorum.voters": "1@localhost:29093",
        "listeners": "CONTROLLER://:29093,PLAINTEXT://:19092,HOST://:9092",
        "advertised.listeners": f"PLAINTEXT://localhost:19092,HOST://{HOST}:{port}",
        "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,HOST:PLAINTEXT",
    }
    return {
        f"KAFKA_{name.upper().replace('.', '_')}": str(value) for name, value in properties.items()
    }


@contextmanager
def kafka_container():
    """A client of a running container, whose one published port is on loopback."""
    port = free_port()
    container = DockerContainer(f"apache/kafka:{KAFKA_VERSION}", env=container_environment(port))
    # Both `with_bind_ports` and the reaper's own container would publish on every interface.
    container.ports["9092/tcp"] = (HOST, port)
    testcontainers_config.ryuk_disabled = True
    with container:
        client = KafkaClient(f"{HOST}:{port}")
        wait_for(client.live_nodes, "Kafka to serve", details=container.get_logs)
        yield client
