"""A PostgreSQL database that Debezium follows, and what a sink makes of the service's output."""

import json

from tests.servers.http import request
from tests.servers.ports import HOST


class Shop:
    """The database, its connector and its topics are all named `prefix`."""

    def __init__(self, server, connect, kafka, prefix):
        self.server, self.connect, self.kafka, self.prefix = server, connect, kafka, prefix
        self._connectors = []
        server.psql("-c", f"CREATE DATABASE {prefix}")
        self.sql("CREATE SCHEMA test; CREATE TABLE test.marks (id serial PRIMARY KEY)")

    def close(self):
        for name in self._connectors:
            request(f"{self.connect.url}/connectors/{name}", "DELETE", timeout=90)

    def sql(self, text):
        return self.server.psql("-c", text, database=self.prefix)

    def select(self, query):
        """The rows, as a sorted list of tuples."""
        rows = self.sql(f"SELECT row_to_json(found) FROM ({query}) found")
        return sorted(tuple(json.loads(row).values()) for row in rows)

    def follow(self, config=None):
        """Starts the connector, and returns once its snapshot is in Kafka."""
        login = {"hostname": HOST, "port": self.server.port, "user": self.server.user}
        self._register(
            self.prefix,
            {
                "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
                "plugin.name": "pgoutput",
                **{f"database.{name}": value for name, value in login.items()},
                "database.dbname": self.prefix,
                "slot.name": self.prefix,
                "topic.prefix": self.prefix,
                "topic.creation.default.partitions": 1,
                "topic.creation.default.replication.factor": 1,
                "poll.interval.ms": 50,
                **(config or {}),
            },
        )
        streaming = (
            "SELECT 1 FROM pg_replication_slots JOIN pg_stat_replication ON pid = active_pid "
            f"WHERE slot_name = '{self.prefix}' AND state = 'streaming'"
        )
        self.connect.wait_while_running(self.prefix, lambda: self.sql(streaming), "streaming")
        self.change("")

    def change(self, statements):
        """Returns once these are in Kafka: Connect commits an offset only after all before it."""
        self.sql(statements)
        (mark,) = self.sql("INSERT INTO test.marks DEFAULT VALUES RETURNING txid_current()")

        def has_passed_the_mark():
            found = request(f"{self.connect.url}/connectors/{self.prefix}/offsets").json()
            offsets = [each["offset"] for each in found.get("offsets", ())]
            return any(offset.get("txId", 0) >= int(mark) for offset in offsets)

        self.connect.wait_while_running(self.prefix, has_passed_the_mark, "the changes")

    def topics(self, part="public"):
        return [name for name in self.kafka.topics() if name.startswith(f"{self.prefix}.{part}.")]

    def sink_into_tables(self, topics):
        """Debezium's JDBC sink, until it has read them. It names each table after its topic."""
        name = f"{self.prefix}-sink"
        self._register(
            name,
            {
                "connector.class": "io.debezium.connector.jdbc.JdbcSinkConnector",
                "topics": ",".join(topics),
                "connection.url": f"jdbc:postgresql://{HOST}:{self.server.port}/{self.prefix}",
                "connection.username": self.server.user,
                "connection.password": "unused",
                "schema.evolution": "basic",
                "insert.mode": "upsert",
                "primary.key.mode": "record_key",
                "delete.enabled": "true",
                # Otherwise a row could share a batch with the delete, and be written first.
                "consumer.override.max.poll.records": 1,
            },
        )
        group = f"connect-{name}"
        self.connect.wait_while_running(name, lambda: self.kafka.caught_up(group, *topics), name)

    def _register(self, name, config):
        self._connectors.append(name)
        self.connect.register(name, config)

    def held(self, topics, columns):
        """What a sink that applies these topics holds, as `select` gives it."""
        rows = {}
        for message in (message for topic in topics for message in self.kafka.read(topic)):
            key = json.dumps(json.loads(message.key)["payload"])
            row = message.value and json.loads(message.value)["payload"]["after"]
            rows[key] = row and tuple(row.get(name) for name in columns)
        return sorted(filter(None, rows.values()))

    def text_of(self, topics):
        return repr([self.kafka.read(topic) for topic in topics])
