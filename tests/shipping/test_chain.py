"""PostgreSQL -> Debezium -> Kafka -> `cdc-sieve run`, set up as `docker-compose.yml` sets them up.

Only addresses and data folders differ, because the servers run here without containers.
"""

import json
import re
from collections import Counter
from functools import cache

import pytest

from tests.servers.connect import DEBEZIUM_VERSION, Connect
from tests.servers.jvm import KAFKA_VERSION
from tests.servers.kafka import KafkaNode
from tests.servers.ports import HOST, free_port
from tests.servers.postgres import postgres
from tests.servers.service import Service
from tests.shipping.compose_file import SERVICES, environment, mounted

SNAPSHOT_ROWS = 10
ROUNDS = 25
KEPT = {"users": {"r", "c"}, "products": {"r", "u"}, "orders": {"r", "c", "u"}}
WRITTEN = {"r": SNAPSHOT_ROWS, "c": ROUNDS, "u": ROUNDS, "d": ROUNDS, "tombstone": ROUNDS}
TOPICS = {table: f"shop.public.{table}" for table in KEPT}


@cache
def local_port(_container_port):
    return free_port()


def local_environment(service):
    """With each `host:port` moved to a loopback port."""
    return {
        name: re.sub(r"[\w.]*:(\d{4,5})\b", lambda at: f"{HOST}:{local_port(at[1])}", value)
        for name, value in environment(service).items()
    }


def as_properties(variables):
    """As Kafka's and Debezium's images turn variables into properties."""
    return {
        name.removeprefix("KAFKA_").lower().replace("_", "."): value
        for name, value in variables.items()
    }


def operation(message):
    return "tombstone" if message.value is None else json.loads(message.value)["payload"]["op"]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("chain")


@pytest.fixture(scope="module")
def broker(directory):
    properties = as_properties(local_environment("kafka")) | {"log.dirs": directory / "kafka/data"}
    # The port published to the host is the one that this test uses, as a user's tools would.
    (published,) = SERVICES["kafka"]["ports"]
    node = KafkaNode(directory / "kafka", port=local_port(published.rpartition(":")[2]))
    node.properties = properties
    with node:
        yield node.client


@pytest.fixture(scope="module")
def database(directory):
    user, (_, *options) = environment("postgres")["POSTGRES_USER"], SERVICES["postgres"]["command"]
    with postgres(directory / "postgres.log", user, options) as server:
        server.psql("-f", mounted("postgres", "/docker-entrypoint-initdb.d/shop.sql"))
        yield server


@pytest.fixture(scope="module")
def service(directory, broker, database):
    """After the snapshot and `ROUNDS` of traffic have gone all the way."""
    variables = local_environment("cdc-sieve")
    variables["SIEVE_RULES_FILE"] = mounted("cdc-sieve", variables["SIEVE_RULES_FILE"])
    connector = json.loads(mounted("register-connector", "/connector.json").read_text())
    connector |= {"database.hostname": HOST, "database.port": str(database.port)}

    def topics_hold(each):
        return lambda: sum(broker.end_offsets(*TOPICS.values()).values()) >= each * len(TOPICS)

    with (
        Connect(directory, as_properties(local_environment("connect"))) as connect,
        Service(variables["SIEVE_BROKERS"], directory, env=variables) as running,
    ):
        # As under Compose, the service is up before any of its topics exists.
        running.wait_for(lambda: running.get("/healthz").status == 200, "the service")
        connect.register("shop", connector)
        connect.wait_while_running("shop", topics_hold(SNAPSHOT_ROWS), "the snapshot")
        database.psql(*["-f", mounted("traffic", "/traffic.sql")] * ROUNDS)
        connect.wait_while_running("shop", topics_hold(sum(WRITTEN.values())), "the changes")
        connect.kill()
        running.wait_until_caught_up(broker, *TOPICS.values())
        yield running


def test_the_images_are_of_the_versions_that_run_here():
    images = {name: SERVICES[name]["image"].rpartition(":")[2] for name in ("kafka", "connect")}

    assert images == {"kafka": KAFKA_VERSION, "connect": DEBEZIUM_VERSION}


@pytest.mark.parametrize("table", KEPT)
def test_the_kept_operations_arrive_untouched_and_in_order(service, broker, table):
    consumed, produced = broker.read(TOPICS[table]), broker.read(f"filtered.{TOPICS[table]}")

    assert Counter(map(operation, consumed)) == WRITTEN
    assert [(message.content, message.partition) for message in produced] == [
        (message.content, message.partition)
        for message in consumed
        if operation(message) in KEPT[table]
    ]


def test_the_archive_holds_the_orders_that_the_database_has_deleted(service, broker, database):
    events = [json.loads(each.value) for each in broker.read("filtered.shop.public.orders")]
    archive = {each["payload"]["after"]["id"]: each["payload"]["after"] for each in events}
    remaining = database.psql("-c", "SELECT id, status FROM orders ORDER BY id")

    assert sorted(archive) == list(range(1, SNAPSHOT_ROWS + ROUNDS + 1))
    assert [f"{key}|{archive[key]['status']}" for key in sorted(archive)[ROUNDS:]] == remaining


@pytest.mark.parametrize("table", KEPT)
def test_the_metrics_agree_with_the_topics(service, table):
    kept = sum(WRITTEN[op] for op in KEPT[table])
    counted = {
        fate: service.metric(f"sieve_events_{fate}_total", table=f"shop.public.{table}")
        for fate in ("consumed", "forwarded", "dropped", "failed")
    }

    total = sum(WRITTEN.values())
    assert counted == {"consumed": total, "forwarded": kept, "dropped": total - kept, "failed": 0}
    service.wait_for(lambda: service.metric("sieve_consumer_lag_records") == 0, "no lag")
