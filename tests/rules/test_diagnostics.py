import pytest

from cdc_sieve.rules.diagnostics import MAX_ERRORS, RulesError
from cdc_sieve.rules.loading import simple_rules
from tests.rules.loaded import ORDERS, error, errors, underlined


def test_all_errors_come_at_once_in_the_order_of_the_file():
    problems = errors("""
        topics: filtered.old
        tables:
          users:
            skiped.operations: d
          orders:
            skipped.operations: u, delte
    """)
    assert str(RulesError(problems)).splitlines() == [
        "rules.yaml:1:9: error: 'filtered.old' matches the output 'filtered.{topic}', and the "
        "service never reads what it may write; give the output fixed text that no input has",
        "   1 | topics: filtered.old",
        "     |         ^^^^^^^^^^^^",
        "rules.yaml:4:5: error: unknown option 'skiped.operations'; "
        "did you mean 'skipped.operations'?",
        "   4 |     skiped.operations: d",
        "     |     ^^^^^^^^^^^^^^^^^",
        "rules.yaml:6:28: error: unknown operation 'delte'; did you mean 'delete'?",
        "   6 |     skipped.operations: u, delte",
        "     |                            ^^^^^",
    ]


@pytest.mark.parametrize(
    ("option", "at_fault", "message"),
    [
        ("skipped_operations: d", "skipped_operations", "did you mean 'skipped.operations'?"),
        ("skip: d", "skip", "did you mean 'skipped.operations'?"),
        ("zzz: d", "zzz", "use skipped.operations, to, where,"),
        ("route: {}", "route", "did you mean 'routes'?"),
        ("skipped.operations: ud", "ud", "did you mean 'u,d'?"),
        ("skipped.operations: u d", "u d", "did you mean 'u,d'?"),
        ("skipped.operations: [c, x]", "x", "use c, insert, create, u, update,"),
        ("skipped.operations: 'd, none'", "none", "'none' cannot stand beside other operations"),
        ("skipped.operations:", "skipped.operations", "a value is missing"),
        ("skipped.operations: ','", "','", "a value is missing"),
        ("{skipped.operations: u,d}", "d", "inside braces a comma ends the value"),
        ("skipped.operations:d", "skipped.operations:d", "put a space after the colon"),
        ("{to: a, TO: b}", "TO", "duplicate key 'TO'; line 3 has it as 'to'"),
        (
            "{skipped.operations: u, debezium.skipped.operations: d}",
            "debezium.skipped.operations",
            "has it as 'skipped.operations'",
        ),
        ("to: out.{tabel}", "{tabel}", "unknown placeholder '{tabel}'; did you mean '{table}'?"),
        ("to: out/{table}", "/", "a topic name cannot hold '/'"),
        ("to: out.{table", "{", "a topic name cannot hold '{'"),
        ("to: '{topic}'", "'{topic}'", "has no fixed text"),
        ("to: {topic}", "{topic}", "put text that starts with { in quotes"),
        ("to: [a, b]", "[a, b]", "expected a topic name, not a list"),
        ("to: __consumer_offsets", "__consumer_offsets", "is reserved by Kafka"),
        ("side-output: null", "null", "a value is missing"),
        ("before-image: ful", "ful", "did you mean 'full'?"),
        ("ignore-parse-errors: yes", "yes", "unknown value 'yes'; use true or false"),
        ("timestamp-format.standard: iso8601", "iso8601", "did you mean 'ISO-8601'?"),
        ("debezium.ignore-parse-errors: true", "debezium.ignore-parse-errors", "'debezium-json."),
        ("format: json", "format", "cannot be set on a table; move it to 'defaults' or a topic"),
        ("routes: {a: {columns: {}}}", "columns", "'columns' cannot be set on a route"),
        ("routes: {a: {json.ignore-parse-errors: true}}", "json.ignore-parse-errors", "a route"),
        ("routes: {a: {routes: {}}}", "routes", "move it to a table"),
        ("routes: {to: a}", "to", "'to' is an option; indent it under a route"),
        ("routes:", "routes", "'routes' is empty"),
        ("tables: {}", "tables", "'tables' is a section"),
        ("column.mask: {email: hsh}", "hsh", "did you mean 'hash'?"),
        ("column.mask: {email: }", "email", "a value is missing; expected null, stars or hash"),
        ("column.mask: {email: hash, EMAIL: stars}", "EMAIL", "duplicate key"),
        ("column.mask: email", "email", "expected a mapping such as 'email: hash'"),
        ("column.mask:", "column.mask", "a value is missing"),
        ("column.exclude.list: id, public.users.ssn", "public.users.ssn", "not a bare column"),
        ("column.exclude.list: ssn_*", "ssn_*", "not a bare column name"),
        ("column.include.list: []", "[]", "would leave no column"),
        ("columns: {total: DECIMAL(10,2)}", "2)", "inside braces a comma ends the value"),
        ("columns: {total: DECIMEL}", "DECIMEL", "DECIMAL"),
        ("where: UPPR(name) = 'A'", "UPPR", "UPPER"),
        ("where: \"name = 'é\\t' AND UPPR(name) = 'A'\"", "UPPR", "UPPER"),
        ("where: >\n      a = 1\n      AND UPPR(name) = 'A'", "UPPR", "UPPER"),
    ],
)
def test_a_bad_option_is_underlined_and_explained(option, at_fault, message):
    problem = error(f"tables:\n  orders:\n    {option}\n")
    assert underlined(problem).startswith(at_fault)
    assert message in problem.message


@pytest.mark.parametrize(
    ("text", "at_fault", "message"),
    [
        ("table: {}", "table", "unknown section 'table'; did you mean 'tables'?"),
        ("to: a", "to", "'to' is an option; indent it under 'defaults' or an entry"),
        ("just text", "just text", "expected the sections topics, defaults, tables or functions"),
        ("tables: [a]", "[a]", "not a list"),
        ("tables:\n  a: u,d", "u,d", "expected options such as 'skipped.operations: d'"),
        ("tables:\n  a:\n  skipped.operations: d", "skipped.operations", "indent it under a table"),
        ("tables:\n  a:\n  column.mask: {b: hash}", "column.mask", "indent it under a table"),
        ("tables:\n  Orders:\n  orders:", "orders", "line 2 has it as 'Orders'"),
        ("tables:\n  a, b:", "a, b", "an entry takes one name"),
        ("tables:\n  public..a:", "public..a", "expected table, schema.table"),
        ('tables:\n  public."A":', 'public."A"', "without SQL quotes"),
        ("tables:\n  orders_[0-9]+:", "orders_[0-9]+", "a regex stands between slashes"),
        ("tables:\n  /a(/:", "/a(/", "not a valid RE2 regex (missing )"),
        ("tables:\n  /a(?=b)/:", "/a(?=b)/", "not a valid RE2 regex"),
        ("tables:\n  /a/i:", "/a/i", "with no flags after them"),
        ("topics:\n  shop\\..*:", "\\", "a regex stands between slashes"),
        ("topics: a b", " ", "a topic name cannot hold ' '"),
        ("topics: [a, a]", "a", "duplicate key 'a'"),
    ],
)
def test_a_bad_name_or_section_is_underlined_and_explained(text, at_fault, message):
    problem = error(text)
    assert underlined(problem) == at_fault
    assert message in problem.message


def test_an_error_under_an_anchor_is_reported_once():
    assert error("tables:\n  a: &x {too: a}\n  b: *x\n  c: *x").line == 2


@pytest.mark.parametrize(
    ("text", "at_fault"),
    [
        ("tables: {a: {routes: {x: {to: a/b}, y: }}}", "/"),
        ("tables: {a: {routes: {x: {too: b}, y: }}}", "too"),
        ("topics: {a: {format: canal, output.format: canal-json}}", "canal"),
    ],
)
def test_a_mistake_brings_no_errors_that_follow_from_it(text, at_fault):
    assert underlined(error(text)) == at_fault


def test_a_long_line_is_cut_around_the_fault():
    problem = error("defaults:\n  skipped.operations: " + "u," * 500 + "zz" + ",u" * 500)
    assert underlined(problem) == "zz"
    assert len(problem.excerpt) <= 120


def test_control_characters_do_not_reach_the_terminal():
    assert "\x1b" not in str(error('defaults:\n  "\\e[2J": 1'))


def test_a_flood_of_errors_is_cut_short():
    problems = errors("tables:\n" + "".join(f"  t{n}: x\n" for n in range(MAX_ERRORS + 50)))
    assert len(problems) == MAX_ERRORS + 1
    assert problems[-1].message == "stopped after 200 errors"


def test_variables_stand_in_for_a_file():
    rules = simple_rules("shop.*, /a{1,2}/", " U, d ", "out.{table}")
    [route] = rules.for_table("shop.public.orders", ORDERS).routes
    assert rules.topic_entries == ("shop.*", "/a{1,2}/")
    assert (route.skipped, route.to) == ({"u", "d"}, "out.{table}")


def test_an_error_in_a_variable_names_the_variable():
    with pytest.raises(RulesError) as caught:
        simple_rules("a", "u,x", 'x"\ntables:')
    skipped, to = caught.value.problems
    assert skipped.headline.startswith("SIEVE_SKIPPED_OPERATIONS: error: unknown operation 'x'")
    assert to.headline.startswith("SIEVE_TO: error: ")
