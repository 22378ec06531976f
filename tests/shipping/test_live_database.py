"""PostgreSQL -> Debezium -> Kafka -> `cdc-sieve run`, where rules could miss in silence.

The tests share the servers, and each has a database and a connector of its own.
"""

import hmac
import json
import re
import signal
from contextlib import closing
from functools import reduce
from operator import or_

import pytest
from ruamel.yaml import YAML

from tests.docs.test_examples import recipe
from tests.servers.connect import JDBC_SINK, POSTGRES_SOURCE, Connect
from tests.servers.ports import HOST
from tests.servers.postgres import postgres
from tests.shipping.shop import Shop

MASK_KEY = "pepper"
# The group waits so long for a replica that was killed.
ENVIRONMENT = {"SIEVE_MASK_KEY": MASK_KEY, "SIEVE_SESSION_TIMEOUT_MS": 6000}
STARS = "********"


@pytest.fixture(scope="module")
def servers(kafka, tmp_path_factory):
    directory = tmp_path_factory.mktemp("live")
    worker = {
        "bootstrap.servers": kafka.bootstrap,
        "group.id": "live-connect",
        **{f"{kind}.storage.topic": f"live-{kind}" for kind in ("config", "offset", "status")},
        "offset.storage.partitions": 1,
        "status.storage.partitions": 1,
        "offset.flush.interval.ms": 200,
        "rest.advertised.host.name": HOST,
    }
    options = ["-c", "wal_level=logical", "-c", "max_replication_slots=50"]
    with (
        Connect(directory, worker, (POSTGRES_SOURCE, JDBC_SINK)) as connect,
        postgres(directory / "postgres.log", "shop", options) as server,
    ):
        yield server, connect


@pytest.fixture
def shop(servers, kafka, prefix):
    with closing(Shop(*servers, kafka, prefix)) as opened:
        yield opened


@pytest.fixture
def start(shop, start_service):
    """Starts the service on rules for the prefix `shop`, whose outputs begin with `out.`."""

    def started(rules):
        return start_service(shop.kafka, localised(shop, rules), ENVIRONMENT, wait=False)

    return started


def localised(shop, rules):
    text = rules if isinstance(rules, str) else json.dumps(rules)
    text = re.sub(r"\bshop(?=\.public)", shop.prefix, text)
    return re.sub(r"\b(out|outbox)\.", rf"{shop.prefix}.\1.", text)


def catch_up(service, shop):
    service.wait_until_caught_up(shop.kafka, *shop.topics())


def wait_for_halts(service, count=1):
    def halts():
        ready = service.get("/readyz")
        found = ready.json()["halted"] if ready.status else []
        return found if len(found) >= count else None

    return service.wait_for(halts, f"{count} halts")


def advice(halt):
    """The pieces of YAML that a halt's fix offers."""
    return [YAML(typ="safe").load(text) for text in halt["fix"].split("`")[1::2] if ": " in text]


def reload(service, shop, rules):
    service.rules_file.write_text(localised(shop, rules))
    service.signal(signal.SIGHUP)


def hashed(text):
    return hmac.digest(MASK_KEY.encode(), text.encode(), "sha256").hex()


PARTITIONED = """
CREATE TABLE orders (
  id int, month int, status text NOT NULL DEFAULT 'NEW', total int NOT NULL, note text,
  PRIMARY KEY (id, month)) PARTITION BY LIST (month);
CREATE TABLE orders_2027_01 PARTITION OF orders FOR VALUES IN (1);
CREATE TABLE orders_2027_02 PARTITION OF orders FOR VALUES IN (2);
CREATE TABLE orders_default PARTITION OF orders DEFAULT;
INSERT INTO orders SELECT n, n % 3, CASE WHEN n % 2 = 0 THEN 'PAID' ELSE 'NEW' END, n, 'secret'
  FROM generate_series(1, 24) n;
"""
FULL_ON_PARENT = "ALTER TABLE orders REPLICA IDENTITY FULL;"
FULL_ON_ALL = FULL_ON_PARENT + "".join(
    f"ALTER TABLE orders_{suffix} REPLICA IDENTITY FULL;"
    for suffix in ("2027_01", "2027_02", "default")
)
# In each partition, rows enter and leave the filter, go, stay, and move to another partition.
DELETES = "DELETE FROM orders WHERE id <= 6;"
UPDATES = """
UPDATE orders SET status = CASE status WHEN 'NEW' THEN 'PAID' ELSE 'NEW' END WHERE id <= 12;
UPDATE orders SET total = total + 100 WHERE id BETWEEN 13 AND 18;
UPDATE orders SET month = (month + 1) % 3 WHERE id > 18;
"""
PAID = {"to": "out.fixed.orders", "where": "status = 'PAID'", "column.mask": {"note": "stars"}}


def assert_holds_the_paid_orders(shop, part):
    expected = shop.select(f"SELECT id, month, total, '{STARS}' FROM orders WHERE status = 'PAID'")

    assert len(expected) == 9
    assert shop.held(shop.topics(part), ["id", "month", "total", "note"]) == expected
    assert "secret" not in shop.text_of(shop.topics(part))


def with_entries(entries):
    return {"topics": ["shop.public.*"], "tables": entries}


def test_partitions_halt_until_the_fix_is_followed(shop, start):
    shop.sql(PARTITIONED)
    shop.follow()
    shop.change(DELETES + UPDATES)

    assert_partitions_halt_and_the_fix_works(shop, start, PAID)

    from_recipe = start(recipe("partitioned.yaml").replace("paid.orders", "out.recipe.orders"))
    catch_up(from_recipe, shop)
    assert_holds_the_paid_orders(shop, "out.recipe")
    assert '"table":"orders"' not in shop.text_of(shop.topics("out.recipe"))


def test_partitions_of_which_only_the_parent_has_full_identity(shop, start):
    shop.sql(PARTITIONED + FULL_ON_PARENT)
    shop.follow()
    shop.change(DELETES + UPDATES)

    assert_partitions_halt_and_the_fix_works(shop, start, PAID)

    # The deletes hold filler and the updates no old row, though the rules say that both are whole.
    trusting = PAID | {"to": "out.trusting.orders", "before-image": "full"}
    service = start(with_entries({"public.orders": trusting}))
    entries = follow_partition_advice(service, shop, trusting)

    def halts_on_old_rows():
        halts = wait_for_halts(service, 3)
        return all(halt["offset"] > 0 for halt in halts) and halts

    halts = service.wait_for(halts_on_old_rows, "the updates with no old row")
    stops = {(halt["topic"], halt["partition"]): halt["offset"] for halt in halts}.items()
    service.wait_for(lambda: stops <= shop.kafka.committed(service.group).items(), "the deletes")
    held = shop.held(shop.topics("out.trusting"), ["id"])
    assert held == [(id,) for id in range(8, 25, 2)], "the deletes before the halts were lost"
    assert "REPLICA IDENTITY FULL" in halts[0]["fix"]
    (change,) = advice(halts[0])
    reload(service, shop, with_entries({name: own | change for name, own in entries.items()}))
    catch_up(service, shop)
    assert_holds_the_paid_orders(shop, "out.trusting")


def follow_partition_advice(service, shop, options):
    """Gives the entry the pattern that each halt offers, until no partition is left out."""
    entries = {"public.orders": options}
    for halt in wait_for_halts(service, 3):
        assert halt["offset"] == 0
        pattern, _own_entry = advice(halt)
        entries |= dict.fromkeys(pattern, options)
    # The snapshot also read every row through the parent, which the entry does fit.
    service.wait_until_caught_up(shop.kafka, f"{shop.prefix}.public.orders")
    written = shop.kafka.read(localised(shop, options["to"]))
    assert {json.loads(each.value)["payload"]["source"]["table"] for each in written} == {"orders"}
    reload(service, shop, with_entries(entries))
    return entries


def assert_partitions_halt_and_the_fix_works(shop, start, options):
    service = start(with_entries({"public.orders": options}))

    follow_partition_advice(service, shop, options)

    catch_up(service, shop)
    assert_holds_the_paid_orders(shop, "out.fixed")


@pytest.mark.parametrize("identity", [FULL_ON_PARENT, FULL_ON_ALL], ids=["parent", "all"])
def test_partitions_published_through_their_root_fit_the_plain_entry(shop, start, identity):
    shop.sql(PARTITIONED + identity)
    # A snapshot would otherwise read each row twice: in the parent, and in its partition.
    shop.follow({"publish.via.partition.root": "true", "table.exclude.list": r"public\.orders_.*"})
    shop.change(DELETES + UPDATES)
    trust = {"before-image": "full"} if identity == FULL_ON_ALL else {}

    catch_up(start(with_entries({"public.orders": PAID | trust})), shop)

    assert_holds_the_paid_orders(shop, "out.fixed")


USERS = """
CREATE TABLE users (id int PRIMARY KEY, name text NOT NULL, email text);
INSERT INTO users VALUES (1, 'Ann', 'secret1@example.com'), (2, 'Bo', 'secret2@example.org');
"""
RENAME = """
ALTER TABLE users RENAME email TO contact_email;
INSERT INTO users VALUES (3, 'Cy', 'secret3@example.com'), (4, 'Di', 'secret4@example.org');
UPDATE users SET contact_email = 'secret5@example.com' WHERE id = 1;
"""


def assert_holds_the_users_masked(shop, part, condition="true"):
    rows = shop.select(f"SELECT id, name, contact_email FROM users WHERE {condition}")
    held = shop.held(shop.topics(part), ["id", "name", "email", "contact_email"])

    assert [(id, name, old or new) for id, name, old, new in held] == [
        (id, name, hashed(email)) for id, name, email in rows
    ]
    assert "secret" not in shop.text_of(shop.topics(part))


@pytest.mark.parametrize("layer", ["entry", "defaults"])
def test_a_renamed_column_leaks_nothing(shop, start, layer):
    def rules(output, options):
        options = {"to": f"out.{output}.users"} | options
        own = {"tables": {"public.users": options}} if layer == "entry" else {"defaults": options}
        return {"topics": ["shop.public.*"]} | own

    masked = {"column.mask": {"email": "hash"}}
    shop.sql(USERS)
    shop.follow()
    # One is running when the column is renamed. The other never sees both names in one process.
    services = {name: start(rules(name, masked)) for name in ("running", "stopped")}
    for service in services.values():
        catch_up(service, shop)
    assert services["stopped"].stop() == 0
    shop.change(RENAME)
    services["stopped"].start()

    for name, service in services.items():
        (halt,) = wait_for_halts(service)
        service.kill()
        (again,) = wait_for_halts(service.start())
        assert halt["offset"] == again["offset"] == 2
        assert "contact_email" in halt["cause"]
        # The other line is offered only for a column that holds none of the hidden values.
        lines = [line for line in advice(again) if "column.reviewed.list" not in line]
        reload(service, shop, rules(name, reduce(or_, lines, masked)))
        catch_up(service, shop)
        assert_holds_the_users_masked(shop, f"out.{name}")
        assert "secret" not in service.log()


def test_the_recipe_for_renaming_never_halts(shop, start):
    shop.sql(USERS)
    shop.follow()
    service = start(recipe("renaming.yaml").replace("analytics.", "out.recipe."))
    catch_up(service, shop)

    shop.change(RENAME)

    catch_up(service, shop)
    assert not service.logged(event="partition_halted")
    assert_holds_the_users_masked(shop, "out.recipe", "contact_email LIKE '%.com'")


def test_the_recipe_for_an_outbox(shop, start):
    events = [
        {"order_id": 1, "kind": "placed", "total": 1500, "card": "secret"},
        {"order_id": 1, "kind": "packed", "address": "secret"},
        {"order_id": 2, "kind": "placed", "total": 20, "card": "secret"},
        {"order_id": 1, "kind": "refunded", "total": 1200, "iban": "secret"},
    ]
    shop.sql("""CREATE TABLE outbox (
        id uuid PRIMARY KEY DEFAULT gen_random_uuid(), aggregatetype text NOT NULL,
        aggregateid text NOT NULL, type text NOT NULL, payload jsonb)""")
    shop.follow(
        {
            "transforms": "outbox",
            "transforms.outbox.type": "io.debezium.transforms.outbox.EventRouter",
            "transforms.outbox.table.expand.json.payload": "true",
            "transforms.outbox.route.topic.replacement": shop.prefix
            + ".outbox.event.${routedByValue}",
            "transforms.outbox.predicate": "outbox",
            "predicates": "outbox",
            "predicates.outbox.type": "org.apache.kafka.connect.transforms.predicates"
            ".TopicNameMatches",
            "predicates.outbox.pattern": r".*\.outbox",
        }
    )
    values = (f"('order', '{each['order_id']}', 'Order', '{json.dumps(each)}')" for each in events)
    shop.change(
        f"INSERT INTO outbox (aggregatetype, aggregateid, type, payload) VALUES {', '.join(values)}"
    )

    service = start(recipe("outbox.yaml").replace("partner.", "out."))

    service.wait_until_caught_up(shop.kafka, *shop.topics("outbox"))
    written = shop.kafka.read(f"{shop.prefix}.out.orders")
    assert [json.loads(each.value)["payload"] for each in written] == [
        {"order_id": 1, "kind": "placed", "total": 1500},
        {"order_id": 1, "kind": "refunded", "total": 1200},
    ]
    assert all("id" in dict(each.headers) for each in written)


def test_the_recipe_for_a_tenant_shows_nothing_of_another(shop, start):
    shop.sql("""
        CREATE TABLE orders (id int PRIMARY KEY, user_id int NOT NULL, status text, note text);
        CREATE TABLE users (id int PRIMARY KEY, name text);
        ALTER TABLE orders REPLICA IDENTITY FULL;
        INSERT INTO users VALUES (1, 'secret');
        INSERT INTO orders VALUES (1, 1, 'NEW', ''), (2, 1, 'PAID', ''), (3, 1, 'PAID', ''),
          (4, 2, 'PAID', 'secret'), (5, 2, 'PAID', 'secret'), (6, 2, 'NEW', 'secret')""")
    shop.follow()
    shop.change("""
        UPDATE orders SET user_id = 2, note = 'secret' WHERE id = 3;
        UPDATE orders SET user_id = 1, note = '' WHERE id = 4;
        UPDATE orders SET status = 'NEW' WHERE id = 5;
        DELETE FROM orders WHERE id = 6""")

    catch_up(start(recipe("tenant.yaml").replace("acme.", "out.")), shop)

    for name, condition in ("orders", "true"), ("paid_orders", "status = 'PAID'"):
        expected = shop.select(f"SELECT id, status FROM orders WHERE user_id = 1 AND {condition}")
        assert shop.held([f"{shop.prefix}.out.{name}"], ["id", "status"]) == expected
    written = [each for topic in shop.topics("out") for each in shop.kafka.read(topic)]
    assert {json.loads(each.key)["payload"]["id"] for each in written} == {1, 2, 3, 4}
    assert "secret" not in repr(written)


def test_a_jdbc_sink_creates_the_same_table_if_a_key_only_delete_comes_first(shop, start):
    shop.sql("""
        CREATE TABLE orders (
          id int PRIMARY KEY, user_id bigint NOT NULL, status text NOT NULL DEFAULT 'NEW',
          total numeric(12,2) NOT NULL, gift boolean NOT NULL, due date NOT NULL, note text,
          created_at timestamp NOT NULL, updated_at timestamptz NOT NULL,
          tier text DEFAULT 'basic');
        INSERT INTO orders SELECT n, 7, 'NEW', 10.5, true, now(), 'ring', now(), now(), 'gold'
          FROM generate_series(1, 2) n""")
    shop.follow()
    shop.change("UPDATE orders SET total = 11 WHERE id = 1")
    shop.change("UPDATE orders SET status = 'PAID' WHERE id = 2")
    routes = {
        "plain": {"to": "out.plain"},
        "row": {"to": "out.row_first", "where": "status = 'NEW'"},
        "delete": {"to": "out.delete_first", "where": "status = 'PAID'"},
    }
    rules = {"topics": ["shop.public.*"], "tables": {"public.orders": {"routes": routes}}}
    catch_up(start(rules), shop)

    shop.sink_into_tables(shop.topics("out"))

    def first_operation(name):
        return json.loads(shop.kafka.read(f"{shop.prefix}.out.{name}")[0].value)["payload"]["op"]

    def definition(name):
        return shop.sql(f"""
            SELECT column_name, data_type, numeric_precision, numeric_scale, is_nullable,
              column_default
            FROM information_schema.columns WHERE table_name = '{shop.prefix}_out_{name}'
            ORDER BY ordinal_position""")

    assert [first_operation("row_first"), first_operation("delete_first")] == ["r", "d"]
    assert len(definition("plain")) == 10
    assert definition("delete_first") == definition("row_first") == definition("plain")
    for name, status in ("row_first", "NEW"), ("delete_first", "PAID"):
        query = "SELECT id, status, total FROM "
        expected = shop.select(f"{query} orders WHERE status = '{status}'")
        assert shop.select(f"{query} {shop.prefix}_out_{name}") == expected
