import json

import pytest

from tests.rules.loaded import rules, underlined


def warnings(text):
    return [(underlined(found), found.message) for found in rules(text).warnings]


@pytest.mark.parametrize(
    ("section", "first", "second", "is_shadowed"),
    [
        ("tables", "orders", "public.Orders", True),
        ("tables", "shop.orders", "shop.public.orders", True),
        ("tables", "*", "public.*", True),
        ("tables", "*", "/a+/", True),
        ("tables", "ord*", "public.orders_*", True),
        ("topics", "shop.*", "shop.public.*", True),
        ("tables", "public.orders", "orders", False),
        ("tables", "*", "orders", False),
        ("tables", "a?", "a*", False),
        ("tables", "a*", "/b/", False),
        ("topics", "public.*", "shop.public.*", False),
    ],
)
def test_an_entry_that_can_never_apply_is_named(section, first, second, is_shadowed):
    found = warnings(json.dumps({section: {first: None, second: None}}))
    message = f"'{second}' never applies, because '{first}' on line 1 matches first; "
    assert found == [(f'"{second}"', message + "move this entry above it")] * is_shadowed


@pytest.mark.parametrize(
    ("text", "at", "message"),
    [
        ("defaults: {where: tenant = 7}", "where: tenant = 7", "needs 'before-image: full'"),
        ("defaults: {where: a = NULL, before-image: full}", "NULL", "IS NULL"),
        ("defaults: {where: 'a OR b NOT IN (1, null)', before-image: full}", "b NOT", "never true"),
        ("defaults: {map-null-key.mode: drop}", "map-null-key.mode", "JSON input has no null keys"),
        ("defaults: {json.map-null-key.literal: null, format: json}", "json.map", "no null keys"),
        ("topics: a\ndefaults: {json.schema-include: true}", "json.", "no input or output is json"),
        ("topics: shop.a.*\ndefaults: {to: 'shop.{table}'}", "shop.a.*", "nothing is read here"),
        ("tables: {a: {fail-on-missing-field: true}}", "fail-on", "with no 'columns'"),
        (
            "defaults: {dead-letter-topic: dead}\ntables: {a: {column.exclude.list: b}}",
            "column.exclude.list: b",
            "dead letters are not masked, so 'dead' is not used here",
        ),
        (
            "topics: {a: , b: {format: canal-json}}\ntables: {t: {output.format: debezium-json}}",
            "output.format",
            "this table would halt on the topic 'b': canal-json input cannot be written as",
        ),
        ("defaults: {column.exclude.list: ssn email}", "ssn email", "put commas between names"),
        ("tables: {x.shop.public.orders: }", "x.shop", "a topic's prefix is no part"),
    ],
)
def test_rules_that_will_surprise_get_a_warning(text, at, message):
    [(text_at_fault, said)] = warnings(text)
    assert at in text_at_fault
    assert message in said


@pytest.mark.parametrize(
    "text",
    [
        "defaults: {where: tenant = 7, before-image: full}",
        "defaults: {where: a IS NULL OR b = 'null', before-image: full}",
        "defaults: {where: tenant = 7, skipped.operations: d}",
        "defaults: {where: tenant = 7, format: canal-json}",
        "defaults: {json.schema-include: false}\ntables: {a: {output.format: json}}",
        "topics: shop.*\ndefaults: {to: 'shop.out.{table}'}",
        "topics: {x.s.t: , b: {format: canal-json}}\ntables: {t: {output.format: debezium-json}}",
    ],
)
def test_sound_rules_get_none(text):
    assert warnings(text) == []
