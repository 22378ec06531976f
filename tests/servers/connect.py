"""A Kafka Connect worker with Debezium's connectors, on a local JVM."""

import json
from pathlib import Path

from tests.servers.http import request
from tests.servers.jvm import SLF4J_SIMPLE, jars, java, write_properties
from tests.servers.ports import HOST, free_port
from tests.servers.processes import Process

DEBEZIUM_VERSION = "3.7.1.Final"
POSTGRES_SOURCE = [f"io.debezium:debezium-connector-postgres:{DEBEZIUM_VERSION}"]
# The latest that CI can fetch, with a later patch of its Hibernate for the same reason.
JDBC_SINK = [
    "io.debezium:debezium-connector-jdbc:3.6.0.Final",
    *(f"org.hibernate.orm:hibernate-{part}:7.2.19.Final" for part in ("core", "agroal")),
]
# The Connect in Debezium's image of that version. Debezium 3.6 does not start on Connect 4.4.
_CONNECT_VERSION = "4.3.1"

_IN_THE_WORKER = ("org.apache.kafka", "org.slf4j", "jakarta.ws.rs", "com.fasterxml.jackson")
_JSON_CONVERTER = "org.apache.kafka.connect.json.JsonConverter"


class Connect(Process):
    """Distributed, as in Debezium's image. `properties` name the brokers, group and topics."""

    def __init__(self, directory, properties, connectors=(POSTGRES_SOURCE,)):
        runtime = jars(f"org.apache.kafka:connect-runtime:{_CONNECT_VERSION}", SLF4J_SIMPLE)
        plugins = Path(directory) / "plugins"
        plugins.mkdir(parents=True)
        for artifacts in connectors:
            folder = jars(*artifacts, without_groups=_IN_THE_WORKER)
            (plugins / folder.name).symlink_to(folder)
        self.url = f"http://{HOST}:{free_port()}"
        worker = {
            "listeners": self.url,
            "plugin.path": plugins,
            "plugin.discovery": "service_load",
            "key.converter": _JSON_CONVERTER,
            "value.converter": _JSON_CONVERTER,
            **{f"{kind}.storage.replication.factor": 1 for kind in ("config", "offset", "status")},
            **properties,
        }
        worker_file = write_properties(Path(directory) / "worker.properties", worker)
        command = java([runtime], "org.apache.kafka.connect.cli.ConnectDistributed", worker_file)
        super().__init__(command, Path(directory) / "connect.log")

    def register(self, name, config):
        self.wait_for(lambda: request(f"{self.url}/health").status == 200, "Connect", interval=0.5)
        answer = request(f"{self.url}/connectors/{name}/config", "PUT", json.dumps(config), 90)
        assert answer.status == 201, answer.text

    def wait_while_running(self, name, condition, what):
        """Fails at once, with the stack trace, if the connector's task does."""

        def holds():
            status = request(f"{self.url}/connectors/{name}/status").text
            assert '"FAILED"' not in status, status
            return condition()

        self.wait_for(holds, what, interval=0.5)
