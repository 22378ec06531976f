import pytest

from cdc_sieve.rules.sharing import may_be_shared
from tests.rules.loaded import TOPIC, rules


def table(entry, to):
    return f"tables: {{'{entry}': {{to: '{to}'}}}}"


def default(to):
    return f"defaults: {{to: '{to}'}}"


@pytest.mark.parametrize(
    ("topics", "rest", "output"),
    [
        ("[shop.*, crm.*]", "", f"filtered.{TOPIC}"),
        ("[/shop.+/]", default("out.{topic}.{table}"), f"out.{TOPIC}.orders"),
        (f"[{TOPIC}]", default("out"), "out"),
        (f"{{{TOPIC}: {{to: out}}, crm.*: }}", "", "out"),
        ("[shop.public.*]", default("out.{table}"), "out.orders"),
        ("[shop.*]", default("out.{schema}.{table}"), "out.public.orders"),
        ("[shop.*]", default("out.{db}.{schema}.{table}"), "out.main.public.orders"),
        ("[shop.*]", default("out.{db}.{table}"), "out.public.orders"),
        (f"[{TOPIC}, shop.public.users]", default("out.{table}"), "out.orders"),
        ("[shop.*]", table("public.orders", "out"), "out"),
        ("[shop.public.*]", table("Orders", "out"), "out"),
        ("[shop.*]", table("*", "filtered.paid.{topic}"), f"filtered.paid.{TOPIC}"),
    ],
)
def test_an_output_that_one_input_alone_can_reach(topics, rest, output):
    assert not may_be_shared(rules(f"topics: {topics}\n{rest}"), output, TOPIC)


@pytest.mark.parametrize(
    ("topics", "rest", "output"),
    [
        ("[shop.*]", default("out"), "out"),
        (f"[{TOPIC}, shop.public.users]", default("out"), "out"),
        (f"{{{TOPIC}: {{to: out}}, shop.public.users: {{to: out}}}}", "", "out"),
        ("[shop.*]", default("out.{schema}"), "out.public"),
        ("[shop.*]", default("out.{table}"), "out.orders"),
        ("[shop.*]", default("out.{db}.{table}"), "out.main.orders"),
        ("[shop.*, crm.*]", default("out.{schema}.{table}"), "out.public.orders"),
        ("[/shop.+/]", default("out.{schema}.{table}"), "out.public.orders"),
        (f"[{TOPIC}, shop.eu.orders]", default("out.{table}"), "out.orders"),
        (f"[{TOPIC}, shards]", default("out.{table}"), "out.orders"),
        ("[shop.*]", table("orders", "out"), "out"),
        ("[shop.*]", table("shop.orders", "out"), "out"),
        ("[shop.*]", table("public.order*", "out"), "out"),
        ("[shop.*]", "tables: {public.orders: {to: out}, public.users: {to: out}}", "out"),
        ("[shop.*]", table("public.users", f"filtered.{TOPIC}"), f"filtered.{TOPIC}"),
        ("[shop.*, eu.*]", table("*", "filtered.eu.{topic}"), f"filtered.eu.{TOPIC}"),
    ],
)
def test_an_output_that_another_input_may_reach(topics, rest, output):
    assert may_be_shared(rules(f"topics: {topics}\n{rest}"), output, TOPIC)
