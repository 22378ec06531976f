"""Loads rules that a test writes inline."""

from textwrap import dedent

import pytest

from cdc_sieve.events.tables import TableName
from cdc_sieve.rules.diagnostics import RulesError
from cdc_sieve.rules.loading import load_rules

ORDERS = TableName("shop", "public", "orders")
TOPIC = "shop.public.orders"


def rules(text, base_dir=None):
    return load_rules(dedent(text).lstrip("\n"), "rules.yaml", base_dir)


def route(text, topic=TOPIC, table=ORDERS):
    [only] = rules(text).for_table(topic, table).routes
    return only


def errors(text, base_dir=None):
    with pytest.raises(RulesError) as caught:
        rules(text, base_dir)
    return caught.value.problems


def error(text, base_dir=None):
    [only] = errors(text, base_dir)
    return only


def underlined(problem):
    return problem.excerpt[problem.carets.index("^") : len(problem.carets)]
