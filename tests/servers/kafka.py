"""Apache Kafka on a local JVM: one node, or a cluster of them."""

from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tests.servers.client import KafkaClient
from tests.servers.jvm import FAST_START, KAFKA_VERSION, SLF4J_SIMPLE, jars, java, write_properties
from tests.servers.ports import HOST, free_port, is_listening
from tests.servers.processes import Process, run

CLUSTER_ID = "c2lldmUtdGVzdC1rYWZrYQ"


def broker_properties(nodes=1):
    """What a test broker is set to, wherever it runs."""
    return {
        "process.roles": "broker,controller",
        "controller.listener.names": "CONTROLLER",
        "inter.broker.listener.name": "PLAINTEXT",
        "default.replication.factor": nodes,
        "offsets.topic.replication.factor": nodes,
        "offsets.topic.num.partitions": 1,
        "transaction.state.log.replication.factor": nodes,
        "transaction.state.log.num.partitions": 1,
        "transaction.state.log.min.isr": 1,
        "group.initial.rebalance.delay.ms": 0,
        "group.min.session.timeout.ms": 1000,
        # Otherwise the broker would hide a topic that the service failed to create.
        "auto.create.topics.enable": "false",
        # Captures keep their old timestamps.
        "log.retention.ms": -1,
        "log.cleaner.dedupe.buffer.size": 8 << 20,
        "log.index.size.max.bytes": 1 << 20,
    }


def kafka_jars():
    return jars(f"org.apache.kafka:kafka_2.13:{KAFKA_VERSION}", SLF4J_SIMPLE)


@dataclass(frozen=True)
class Listener:
    """A further listener. Clients are sent to `advertised` (a proxy's `host:port`), if given."""

    name: str
    protocol: str = "PLAINTEXT"
    advertised: str | None = None
    port: int = field(default_factory=free_port)

    @property
    def address(self):
        return self.advertised or f"{HOST}:{self.port}"


class KafkaNode(Process):
    """A broker and controller. It keeps its ports and data through `stop`, `kill` and `start`.

    `bootstrap` and `client` use a plain listener that is always there; under an authorizer its
    user is `User:ANONYMOUS`. `format_options` go to the storage tool, as for `--add-scram`.
    """

    def __init__(
        self,
        directory,
        properties=None,
        listeners=(),
        *,
        format_options=(),
        core=None,
        heap="384m",
        jvm_flags=FAST_START,
        port=None,
        node_id=1,
        controller_ports=None,
    ):
        self.directory = Path(directory)
        self.node_id = node_id
        self.format_options = format_options
        controller_ports = controller_ports or {node_id: free_port()}
        self.listeners = [Listener("PLAINTEXT", port=port or free_port()), *listeners]
        self.bootstrap = self.listeners[0].address
        bound = [*self.listeners, Listener("CONTROLLER", port=controller_ports[node_id])]
        self.properties = {
            **broker_properties(len(controller_ports)),
            "node.id": node_id,
            "log.dirs": self.directory / "data",
            "controller.quorum.voters": ",".join(
                f"{voter}@{HOST}:{port}" for voter, port in controller_ports.items()
            ),
            "listeners": ",".join(f"{each.name}://{HOST}:{each.port}" for each in bound),
            "advertised.listeners": ",".join(f"{each.name}://{each.address}" for each in bound),
            "listener.security.protocol.map": ",".join(
                f"{each.name}:{each.protocol}" for each in bound
            ),
            # A killed node can register again only when its old session has run out.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 6000,
            **(properties or {}),
        }
        self._file = self.directory / "server.properties"
        command = java([kafka_jars()], "kafka.Kafka", self._file, heap=heap, flags=jvm_flags)
        super().__init__(command, self.directory / "kafka.log", core)

    @cached_property
    def client(self):
        return KafkaClient(self.bootstrap)

    def start(self, wait=True):
        """Reads `properties` anew, so a test can change them between starts."""
        write_properties(self._file, self.properties)
        if not (self.directory / "data").exists():
            arguments = ["format", "-t", CLUSTER_ID, "-c", self._file, *self.format_options]
            run(java([kafka_jars()], "kafka.tools.StorageTool", *arguments))
        super().start()
        return self.wait_until_serving() if wait else self

    def wait_until_serving(self):
        self.wait_for(lambda: is_listening(self.listeners[0].port), "Kafka to listen")
        self.wait_for(lambda: self.node_id in self.client.live_nodes(), "Kafka to serve")
        return self

    def restart(self):
        self.stop()
        return self.start()


@contextmanager
def kafka_cluster(directory, size=3, properties=None, **options):
    """Running nodes 1 to `size`, as a list. Topics are on all of them unless they say otherwise."""
    ports = {node_id: free_port() for node_id in range(1, size + 1)}
    nodes = [
        KafkaNode(
            Path(directory) / f"node-{node_id}",
            properties,
            node_id=node_id,
            controller_ports=ports,
            **options,
        )
        for node_id in ports
    ]
    with ExitStack() as running:
        for node in nodes:
            running.callback(node.kill)
            node.start(wait=False)
        yield [node.wait_until_serving() for node in nodes]
