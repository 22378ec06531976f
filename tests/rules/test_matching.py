import json

import pytest

from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.events.tables import TableName, table_in_topic
from cdc_sieve.rules.diagnostics import RulesError
from cdc_sieve.rules.templates import fill
from tests.recorded import capture
from tests.rules.loaded import ORDERS, TOPIC, error, rules


def entry_for(names, table, topic="any"):
    return rules(json.dumps({"tables": dict.fromkeys(names)})).for_table(topic, table).entry


def entry_by_topic(names, topic):
    return entry_for(names, table_in_topic(topic), topic)


@pytest.mark.parametrize(
    "name",
    ["orders", "public.orders", "shop.orders", "SHOP.Public.ORDERS", "*", "public.*", "shop.*",
     "s*s", "ORDER?", "*.orders", "/ord.*/", r"/PUBLIC\.(orders|users)/"],
)  # fmt: skip
def test_an_entry_matches_from_the_right_in_any_case(name):
    assert entry_for([name], ORDERS) == name


@pytest.mark.parametrize(
    "name",
    ["order", "ders", "public", "audit.orders", "crm.public.orders", "public.shop.orders",
     "audit.*", "orders?", "/order/", "/rders/"],
)  # fmt: skip
def test_an_entry_matches_whole_parts_only(name):
    assert entry_for([name], ORDERS) is None


def test_three_parts_do_not_match_a_table_that_has_two():
    assert entry_for(["shop.public.orders"], TableName("shop", None, "orders")) is None


def test_the_first_exact_entry_wins_and_else_the_first_pattern():
    assert entry_for(["*", "shop.orders", "orders"], ORDERS) == "shop.orders"
    assert entry_for(["users", "/o.*/", "*"], ORDERS) == "/o.*/"


def test_a_record_with_no_table_matches_no_entry():
    assert entry_for(["*"], None) is None


@pytest.mark.parametrize(
    ("name", "topic", "matches"),
    [
        ("public.orders", "x.public.orders", True),
        ("shop.public.orders", "x.public.orders", True),
        ("shop.public.orders", "orders", True),
        ("shop.orders", "x.shop.orders", True),
        ("shop.orders", "shop.public.orders", True),
        ("shop.public.ord*", "x.public.orders", True),
        ("shop.*.orders", "x.public.orders", True),
        (r"/shop\.public\.orders_\d+/", "x.public.orders_1", True),
        (r"/shop\.?orders/", "orders", False),
        ("public.Order Lines", "x.public.order_lines", True),
        ("public.Order L*", "x.public.order_lines", True),
        ("audit.orders", "x.public.orders", False),
        ("shop.audit.orders", "x.public.orders", False),
        ("shop.audit.*", "x.public.orders", False),
        (r"/shop\.audit\..*/", "x.public.orders", False),
        ("crm.dbo.orders", "x.shop.dbo.orders", False),
    ],
)
def test_a_part_that_the_topic_lacks_matches_any_entry(name, topic, matches):
    assert entry_by_topic([name], topic) == (name if matches else None)


def test_a_flat_row_that_names_its_database_but_no_schema():
    table = TableName("shop", None, "orders", partial=True)
    assert entry_for(["crm.public.orders", "shop.public.orders"], table) == "shop.public.orders"
    assert entry_for(["crm.orders"], table, "x.shop.orders") is None


def test_of_entries_that_a_topic_may_mean_the_one_that_it_spells_wins():
    assert entry_by_topic(["crm.public.orders", TOPIC], TOPIC) == TOPIC
    assert entry_by_topic(["audit.orders", "public.orders"], "public.orders") == "public.orders"
    assert entry_by_topic(["shop.orders", "crm.orders"], "shop.crm.orders") == "crm.orders"


def test_tables_that_share_a_spelling_in_topics_keep_their_own_entries():
    assert entry_for(["订单"], TableName("shop", None, "用户")) is None
    assert entry_for(["a_b", "a b"], TableName("shop", None, "a b")) == "a b"
    assert entry_for(["a_b"], TableName("shop", None, "a b")) == "a_b"


@pytest.mark.parametrize("stream", ["postgres-plain", "mysql-plain"])
@pytest.mark.parametrize("name", ["orders", "public.orders", "shop.public.orders", "shop.pub*.o*"])
def test_a_lone_tombstone_gets_the_entry_of_its_tables_events(stream, name):
    line = next(x for x in capture(stream) if x["topic"].endswith(".orders") and x["payload"])
    source = json.loads(line["payload"])["source"]
    table = TableName(source["db"], source.get("schema"), source["table"])
    assert entry_by_topic([name], line["topic"]) == entry_for([name], table)


def test_a_thousand_entries_each_find_their_table():
    names = [f"t{n}.orders" if n % 2 else f"t{n}.ord*" for n in range(1000)]
    loaded = rules(json.dumps({"tables": dict.fromkeys(names)}))
    for n in (0, 1, 998, 999):
        assert loaded.for_table("x", TableName(f"t{n}", None, "orders")).entry == names[n]


@pytest.mark.parametrize("name", ["/(a+)+b/", "*a" * 30 + "b"])
def test_a_pattern_that_makes_backtrackers_hang_is_answered(name):
    assert not rules(json.dumps({"topics": [name]})).reads("a" * 240)


def test_topics_match_whole_and_with_their_case():
    loaded = rules(r"topics: [exact, shop.*, 'a?', '/t\d+/']")
    assert all(map(loaded.reads, ["exact", "shop.a.b", "ab", "t12"]))
    assert not any(map(loaded.reads, ["Exact", "x.exact", "SHOP.a", "shopx", "abc", "t12x"]))
    assert loaded.exact_topics == ("exact",)


def test_an_exact_topic_wins_over_a_pattern_above_it():
    loaded = rules("topics: {'*': {format: json}, old: {format: canal-json}}")
    assert (loaded.format_of("old"), loaded.format_of("new")) == ("canal-json", "json")


def test_patterns_skip_every_output_and_kafkas_own_topics():
    loaded = rules("""
        topics: "*"
        defaults: {dead-letter-topic: dead}
        tables:
          orders:
            routes:
              a: {to: "{table}.out", side-output: "side.{db}.log"}
    """)
    written = ["filtered.x", "dead", "a.b.out", "side.shop.log", "__consumer_offsets"]
    assert not any(map(loaded.reads, written))
    assert all(map(loaded.reads, ["deadly", "side.shop", "__debezium-heartbeat.shop"]))


def test_the_built_in_output_is_no_output_once_it_is_replaced():
    assert rules("topics: filtered.a\ndefaults: {to: 'b.{topic}'}").reads("filtered.a")
    assert rules("topics: {filtered.a: {to: b}}").reads("filtered.a")


@pytest.mark.parametrize("option", ["to", "side-output", "dead-letter-topic"])
def test_an_exact_input_that_looks_like_an_output_is_an_error(option):
    problem = error(f"topics: shop.orders\ntables:\n  users:\n    {option}: shop.{{table}}")
    assert problem.message.startswith("'shop.orders' matches the output 'shop.{table}'")


def test_only_the_service_needs_topics():
    with pytest.raises(RulesError, match="no topic to read"):
        rules("tables: {a: }").require_topics()


@pytest.mark.parametrize(
    ("template", "table", "topic"),
    [
        ("a.{topic}.{db}.{schema}.{table}", ORDERS, "a.in.shop.public.orders"),
        ("a.{table}", TableName("d", None, "x y/{db}"), "a.x_y__db_"),
        ("a.{db}.{table}", table_in_topic("x.shop.orders"), "a.shop.orders"),
        ("a.{schema}", TableName("shop", None, "orders"), None),
        ("a.{table}", None, None),
        ("a.{topic}", None, "a.in"),
    ],
)
def test_a_template_gives_a_legal_topic_or_none(template, table, topic):
    assert fill(template, "in", table) == topic


@pytest.mark.parametrize(("template", "table"), [("a{table}", "x" * 249), (".{table}", ".")])
def test_a_template_that_gives_no_legal_topic_halts(template, table):
    with pytest.raises(RulesMismatchError, match="gives a topic name that is"):
        fill(template, "in", TableName(None, None, table))
