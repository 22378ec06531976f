import pytest

from tests.sieve.driving import Result, change, record, sieve_for
from tests.sieve.following import everything_in, offered

ROW = {"id": 1, "tenant": 1, "note": "secret"}
ENTRY = {"where": "tenant = 1", "column.mask": {"note": "stars"}}


def sift_table(table, entries=None, row=ROW, topic=None, inputs=(), format=None, **source):
    topic = topic or f"pg.public.{table}"
    rules = {"tables": entries or {"public.orders": ENTRY}}
    sieve = sieve_for(rules | {"defaults": {"format": format or "debezium-json"}})
    sieve.input_topics = lambda: inputs
    event = record(row, {"id": 1}) if format else change("c", None, row, table=table, **source)
    result = Result()
    result.add([event], sieve.sift(topic, 0, [event]))
    return result


FLAT = {"table": None, "format": "json"}
LOOKALIKES = [
    *(
        {"table": table}
        for table in [
            "orders_2027_01", "orders2027", "orders_20270105", "ORDERS_P3", "orders_default",
            "orders_y2027m01", "orders_p2027_01", "orders_eu", "OrdersNorth", "_orders_gho",
            "_orders_new", "__orders_old", "_orders_20270105120000_del",
        ]
    ),
    {"table": "orders_p1", "schema": "parts", "topic": "pg.parts.orders_p1"},
    {"table": "sales (1)", "topic": "pg.public.orders"},
    {"table": "orders", "schema": "shard_07", "topic": "pg.public.orders"},
    FLAT | {"topic": "changes", "row": ROW | {"__db": "shop", "__table": "orders"}},
    FLAT | {"topic": "cdc_shop_orders"},
]  # fmt: skip


@pytest.mark.parametrize("arrival", LOOKALIKES, ids=str)
def test_a_lookalike_halts_until_it_gets_the_entrys_rules_or_its_own(arrival):
    halted = sift_table(**arrival)
    assert halted.written == [] and "`public.orders`" in halted.halt.cause
    pattern, own = offered(halted.halt)

    for entries in {"public.orders": ENTRY} | pattern, pattern:
        result = sift_table(**arrival, entries=entries)
        assert (result.halt, result.fates) == (None, ["forwarded"])
        assert "secret" not in everything_in(result)
        assert "secret" not in everything_in(sift_table("orders", entries))
    for entries in own, {"*": {}}:
        assert "secret" in everything_in(
            sift_table(**arrival, entries={"public.orders": ENTRY} | entries)
        )


@pytest.mark.parametrize("first", ["orders_2027_01", "orders_eu", "_orders_gho"])
@pytest.mark.parametrize("other", ["order_items", "orders_archive", "old_orders_2027"])
def test_the_offered_pattern_takes_in_no_other_shape(first, other):
    pattern, _ = offered(sift_table(first).halt)
    assert "secret" in everything_in(sift_table(other, pattern))


def test_one_pattern_takes_in_every_partition():
    pattern, _ = offered(sift_table("orders_2027_01").halt)
    for table in "orders_2028_12", "orders_default", "orders_p0":
        assert sift_table(table, pattern).values[0]["after"]["note"] == "********"


def test_the_offered_entry_repeats_routes_and_awkward_text():
    routes = {"a": {"to": "{table}.a", "where": "`tenant` = 1 AND note NOT LIKE '\\%: #'"}}
    entry = {"column.mask": {"note": None}, "skipped.operations": "u,d", "routes": routes}
    pattern, _ = offered(sift_table("orders_1", {"orders": entry}).halt)
    assert list(pattern.values()) == [entry]


@pytest.mark.parametrize(
    "arrival",
    [
        {"table": "customers"},
        {"table": "orders_audit", "row": {"id": 1, "note": "x"}},
        {"table": "orders_eu", "inputs": ["pg.public.orders"]},
        {"table": "orders_eu", "entries": {"shop.orders": ENTRY}, "inputs": ["pg.public.orders"]},
        {"table": "orders_eu", "entries": {"orders": {"skipped.operations": "d"}}},
        {"table": "orders_1", "entries": {"orders": {"to": "elsewhere"}}},
        {"table": "orders_1", "entries": {"/orders/": ENTRY}},
        {"table": "orders", "schema": "other", "topic": "pg.other.orders"},
        {"table": "orders", "entries": {"other.public.orders": ENTRY}},
        FLAT | {"topic": "pg.public.notes", "inputs": ["pg.public.orders"]},
        FLAT | {"topic": "pg.public.users", "row": {"id": 1}},
    ],
    ids=str,
)
def test_other_tables_are_forwarded(arrival):
    result = sift_table(**arrival)
    assert (result.halt, result.fates) == (None, ["forwarded"])


def test_a_lookalike_that_writes_nothing_does_not_halt():
    rules = {"defaults": {"skipped.operations": "all"}, "tables": {"orders": ENTRY}}
    events = [change("c", None, ROW, table="orders_1")]
    assert sieve_for(rules).sift("pg.public.orders_1", 0, events).halt is None


def test_a_lookalike_halts_each_time_and_is_never_dead_lettered():
    rules = {"defaults": {"dead-letter-topic": "dead"}, "tables": {"orders": ENTRY}}
    sieve, events = sieve_for(rules), [change("c", None, ROW, table="orders_1")]
    assert [sieve.sift("pg.public.orders_1", 0, events).decisions for _ in range(2)] == [[], []]
