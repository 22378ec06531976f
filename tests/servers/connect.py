"""A Kafka Connect worker with Debezium's PostgreSQL connector, on a local JVM."""

import json
from pathlib import Path

from tests.servers.http import request
from tests.servers.jvm import KAFKA_VERSION, SLF4J_SIMPLE, jars, java, write_properties
from tests.servers.ports import HOST, free_port
from tests.servers.processes import Process

_JSON_CONVERTER = "org.apache.kafka.connect.json.JsonConverter"


class Connect(Process):
    """Distributed, as in Debezium's image. `properties` name the brokers, group and topics."""

    def __init__(self, directory, debezium_version, properties):
        runtime = jars(f"org.apache.kafka:connect-runtime:{KAFKA_VERSION}", SLF4J_SIMPLE)
        connector = jars(
            f"io.debezium:debezium-connector-postgres:{debezium_version}",
            without_groups=("org.apache.kafka", "org.slf4j", "jakarta.ws.rs"),
        )
        plugins = Path(directory) / "plugins"
        plugins.mkdir(parents=True)
        (plugins / "debezium").symlink_to(connector)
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
