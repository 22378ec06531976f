import subprocess
import sys

import pytest

from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.events.operations import Op
from cdc_sieve.events.tables import TableName
from tests.recorded import ROOT
from tests.rules.loaded import ORDERS, TOPIC, error, route, rules


def layered(defaults="", topic="", table="", last=""):
    """One route of ORDERS, with these options in its four layers."""
    return f"""
        defaults: {{{defaults}}}
        topics:
          shop.*: {{{topic}}}
        tables:
          orders: {{{table}{"," if table else ""} routes: {{main: {{{last}}}}}}}
    """


def test_with_no_options_everything_is_forwarded_as_it_came():
    found = route("topics: a")
    assert (found.name, found.to, found.skipped) == ("default", "filtered.{topic}", frozenset())
    assert found.output_format == "debezium-json"
    assert {found.hidden, found.where, found.schema_include, found.timestamp_format} == {None}


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_the_later_layer_wins(count):
    assert route(layered(*[f"to: t{n}" for n in range(count)])).to == f"t{count - 1}"


def test_a_later_layer_can_turn_an_option_off():
    earlier = "skipped.operations: d, encode.ignore-null-fields: true"
    found = route(
        layered(earlier, last="skipped.operations: none, encode.ignore-null-fields: false")
    )
    assert (found.skipped, found.ignore_null_fields) == (frozenset(), False)


def test_a_star_entry_makes_an_allow_list():
    text = "tables: {'*': {skipped.operations: all}, orders: }"
    assert route(text).skipped == frozenset()
    assert route(text, table=TableName("shop", None, "users")).skipped == frozenset(Op)


@pytest.mark.parametrize(
    "written", ["u,d", "' U , D, '", "[u, d]", "[Update, 'delete']", "\n    - u\n    - d"]
)
@pytest.mark.parametrize("key", ["Skipped.Operations", "debezium.skipped.operations"])
def test_operations_in_any_spelling(key, written):
    assert route(f"DEFAULTS:\n  {key}: {written}").skipped == {Op.UPDATE, Op.DELETE}


def test_values_in_any_case_and_quoted_booleans():
    found = route("""
        defaults:
          schema-include: "FALSE"
          timestamp-format.standard: iso-8601
          before-image: Full
          ignore-changes: Updated_At, `a.b, c`
          to: Out.{ Table }
    """)
    assert (found.schema_include, found.timestamp_format) == (False, "ISO-8601")
    assert (found.before_image, found.to) == ("full", "Out.{table}")
    assert found.ignore_changes == {"updated_at", "a.b, c"}


@pytest.mark.parametrize("written", ["null", "NULL", "'null'", "~"])
def test_the_null_mask_needs_no_quotes(written):
    assert route(layered(f"column.mask: {{Email: {written}}}")).hidden.masks == {"email": "null"}


def test_hidden_columns_add_up():
    hidden = route(
        layered(
            "column.exclude.list: a, column.mask: {m: stars, n: hash}",
            "column.include.list: [id, m, n, x]",
            "column.exclude.list: B",
            "column.include.list: [id, m, n, y], column.mask: {m: hash, n: null}",
        )
    ).hidden
    assert (hidden.excluded, hidden.included) == ({"a", "b"}, {"id", "m", "n"})
    assert hidden.masks == {"m": "stars", "n": "null"}
    assert hidden.must_exist == {"b", "id", "m", "n", "y"}


def test_names_under_a_pattern_need_not_exist():
    assert route("tables: {ord*: {column.exclude.list: a}}").hidden.must_exist == frozenset()


def test_only_a_hash_needs_the_mask_key():
    assert rules(layered(last="column.mask: {a: hash}")).needs_mask_key
    assert not rules(layered(last="column.mask: {a: stars}")).needs_mask_key


HIDE, DEAD = "column.exclude.list: a", "dead-letter-topic: dead"


@pytest.mark.parametrize(
    ("layers", "topic"),
    [
        ((DEAD,), "dead"),
        ((f"{DEAD}, {HIDE}",), "dead"),
        ((HIDE, "", DEAD), "dead"),
        (("", "", HIDE, DEAD), "dead"),
        ((DEAD, "", HIDE), None),
        ((DEAD, HIDE), None),
        (("", "", f"{DEAD}, {HIDE}", "column.mask: {b: null}"), None),
    ],
)
def test_hidden_columns_use_no_dead_letter_topic_from_an_earlier_layer(layers, topic):
    assert route(layered(*layers)).dead_letter_topic == topic


def test_declared_columns_merge_by_name():
    text = layered("columns: {a: INT, b: INT}", table="columns: {b: 'DECIMAL(10,2)'}")
    columns = rules(text).for_table(TOPIC, ORDERS).columns
    assert {name: type.kind.value for name, type in columns.items()} == {"a": "INT", "b": "DECIMAL"}


@pytest.mark.parametrize(
    ("prefix", "formats", "applies"),
    [
        ("debezium-json", "", True),
        ("canal-json", "", False),
        ("json", "", False),
        ("json", "output.format: json", True),
        ("debezium-json", "output.format: json", True),
        ("canal-json", "format: canal-json", True),
        ("debezium-json", "format: canal-json", False),
    ],
)
def test_a_prefixed_option_applies_where_its_format_is_read_or_written(prefix, formats, applies):
    options = f"{prefix}.encode.ignore-null-fields: true, {prefix}.ignore-parse-errors: true"
    table = rules(layered(options, formats)).for_table(TOPIC, ORDERS)
    assert table.routes[0].ignore_null_fields is table.ignore_parse_errors is applies


def test_within_a_layer_a_prefix_wins_and_between_layers_the_later_one():
    options = (
        "json.schema-include: false, debezium-json.schema-include: true, schema-include: true, "
        "output.format: json"
    )
    assert route(layered(options)).schema_include is False
    assert route(layered(options, last="schema-include: true")).schema_include is True


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        (
            ("", "", "", "output.format: canal-json"),
            "debezium-json input cannot be written as canal",
        ),
        (("format: json, output.format: debezium-json",), "json input cannot be written as debez"),
        (
            ("ignore-parse-errors: true", "", "", "fail-on-missing-field: true"),
            "fail-on-missing-field and ignore-parse-errors cannot both be true",
        ),
        (("", "", "side-output: 'a.{db}'", "to: 'a.{db}'"), "'side-output' and 'to' both write"),
        (("side-output: a", "dead-letter-topic: a"), "'dead-letter-topic' and 'side-output' both"),
        (("", "", "to: 'a.{table}'", "side-output: a.orders"), "both write to 'a.orders'"),
        (("to: a", "", "", "dead-letter-topic: a, to: b"), "'dead-letter-topic' and 'to' both"),
    ],
)
def test_options_that_cannot_hold_together_are_an_error(layers, message):
    assert message in error(layered(*layers)).message


@pytest.mark.parametrize(
    "routes",
    ["{a: , b: }", "{a: {to: x}, b: {to: x}}", "{a: {to: 'x.{table}'}, b: {to: x.orders}}"],
)
def test_two_routes_with_one_output_are_an_error(routes):
    message = error(f"tables:\n  orders:\n    routes: {routes}").message
    assert message.startswith("the routes 'a' and 'b' both write to ")


def test_routes_may_share_their_logs_and_tables_their_output():
    loaded = rules("""
        defaults: {dead-letter-topic: dead, side-output: side}
        tables:
          users: {to: x}
          orders: {routes: {a: {to: x}, b: {to: y}}}
    """)
    assert [r.to for r in loaded.for_table(TOPIC, ORDERS).routes] == ["x", "y"]


def test_outputs_that_meet_only_for_some_table_halt_that_table():
    loaded = rules("tables: {'*': {routes: {a: {to: 'x.{table}'}, b: {to: x.orders}}}}")
    assert len(loaded.for_table(TOPIC, TableName("shop", None, "users")).routes) == 2
    with pytest.raises(RulesMismatchError, match=r"'a' and 'b' both write to 'x\.orders'"):
        loaded.for_table(TOPIC, ORDERS)


def test_plain_rules_load_without_the_sql_and_regex_libraries():
    code = (
        "import sys, pathlib; from cdc_sieve.rules.loading import read_rules;"
        "read_rules(pathlib.Path(sys.argv[1])).reads('shop.public.a');"
        "print(sorted({'lark', 're2', 'ruamel.yaml'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", code, ROOT / "config" / "rules.yaml"]
    assert subprocess.check_output(command, text=True) == "['ruamel.yaml']\n"
