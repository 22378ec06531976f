import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from cdc_sieve.cli.main import main
from cdc_sieve.events.operations import Op
from cdc_sieve.events.tables import TableName, table_in_topic
from cdc_sieve.rules.diagnostics import RulesError
from cdc_sieve.rules.flink.importing import import_flink
from cdc_sieve.rules.loading import load_rules
from tests.recorded import ROOT
from tests.rules.loaded import ORDERS, TOPIC

MYSQL = {"connector": "mysql-cdc", "database-name": "shop", "table-name": "orders"}
POSTGRES = {**MYSQL, "connector": "postgres-cdc", "schema-name": "public"}
KAFKA = {"connector": "kafka", "topic": TOPIC, "format": "debezium-json"}
CANAL = {**KAFKA, "topic": "canal", "format": "canal-json"}
SKIP = "debezium.skipped.operations"
SECRET = "hunter2"


def table(options, more=None, name="t", body="id INT"):
    pairs = (options | (more or {})).items()
    written = (" = ".join("'" + part.replace("'", "''") + "'" for part in pair) for pair in pairs)
    return f"CREATE TABLE `{name.replace('`', '``')}` ({body}) WITH ({', '.join(written)});\n"


class Imported:
    def __init__(self, *statements):
        self.text = import_flink("".join(statements), "job.sql")
        self.rules = load_rules(self.text)
        self.data = YAML(typ="safe").load(self.text)
        comments = (line[1:] for line in self.text.splitlines() if line.startswith("#"))
        self.notes = " ".join(" ".join(comments).split())

    def skipped(self, topic=TOPIC, table=ORDERS):
        routes = self.rules.for_table(topic, table).routes
        return {route.name: set(route.skipped) for route in routes}


def test_the_command_prints_what_the_manual_shows(tmp_path, capsys):
    page = (ROOT / "docs" / "flink-import.md").read_text("utf-8")
    script, shown = (page.split(f"```{kind}\n")[1].split("```")[0] for kind in ("sql", "yaml"))
    (tmp_path / "job.sql").write_text("\ufeff" + script, "utf-8", newline="\r\n")
    assert main(["import-flink", str(tmp_path / "job.sql")]) == 0
    assert capsys.readouterr().out == shown


def test_the_command_exits_2_for_a_missing_file(tmp_path, capsys):
    assert main(["import-flink", str(tmp_path / "absent.sql")]) == 2
    assert "cannot read the file" in capsys.readouterr().err


def test_a_database_source_reads_its_debezium_topic_under_any_prefix():
    imported = Imported(table(POSTGRES, {SKIP: "u, d"}))
    assert imported.skipped() == {"default": {"u", "d"}}
    assert imported.rules.reads("my.prefix.public.orders")
    assert not any(map(imported.rules.reads, ["x.public.orders_2", f"filtered.{TOPIC}"]))
    assert imported.rules.warnings == ()


def test_real_world_ddl_keeps_the_physical_columns_and_names_the_rest():
    imported = Imported(
        """
        -- a comment; with 'one quote
        SET 'pipeline.name' = 'a;b';
        /* CREATE TABLE old (a INT); */
        create temporary table if not exists `cat`.db.`my orders` (
          `db` STRING METADATA FROM 'database_name' VIRTUAL,
          `order id` BIGINT NOT NULL PRIMARY KEY NOT ENFORCED COMMENT 'the id; -- really',
          total decimal(10, 2), // a price
          tags MAP<STRING, ARRAY<INT>>,
          address ROW<zip INT 'postal', `comment` STRING>,
          is_big AS total > 5 AND total < 9,
          seen TIMESTAMP(3) WITH LOCAL TIME ZONE,
          `watermark` RAW('a', 'b'),
          WATERMARK FOR seen AS seen - INTERVAL '5' SECOND,
          CONSTRAINT pk PRIMARY KEY (`order id`, total) NOT ENFORCED
        ) COMMENT 'x' PARTITIONED BY (total) with (
          'connector'='mysql-cdc', 'database-name'='shop', -- 'table-name' = 'old',
          'table-name'='orders', 'scan.startup.mode'='initial',
        )
        CREATE VIEW v AS SELECT * FROM `my orders`
        """
    )
    assert imported.data["tables"]["shop.orders"]["columns"] == {
        "order id": "BIGINT NOT NULL",
        "total": "decimal(10,2)",
        "tags": "MAP<STRING, ARRAY<INT>>",
        "address": "ROW<zip INT, `comment` STRING>",
        "seen": "TIMESTAMP(3) WITH LOCAL TIME ZONE",
    }
    assert imported.notes.endswith(
        "- line 3, the SET statement - line 5, in my orders: the type of watermark; the metadata "
        "column db; the computed column is_big; the watermark; scan.startup.mode - line 20, the "
        "CREATE VIEW statement; write its WHERE as `where` and its sink as `to`"
    )


def test_several_sources_over_one_table_become_routes_with_their_own_topics():
    imported = Imported(
        table(POSTGRES, {SKIP: "u,d"}, "new", "id INT, a STRING"),
        table(POSTGRES, {SKIP: "c,d", "table-name": "ORDERS"}, "changed", "id BIGINT, b DATE"),
        table(KAFKA, name="new"),
        "CREATE TABLE copy WITH ('debezium.skipped.operations' = 'd') LIKE changed;",
    )
    assert imported.skipped() == {
        "new": {"u", "d"},
        "changed": {"c", "d"},
        "new_2": set(),
        "copy": {"d"},
    }
    assert list(imported.rules.for_table(TOPIC, ORDERS).columns) == ["id", "a", "b"]
    assert "in changed: the type of id, which an earlier route declares" in imported.notes


def test_regex_names_match_what_they_matched_in_flink():
    names = {"database-name": "(^(shop).*|crm)", "table-name": "orders_[0-9]+$|archive", SKIP: "d"}
    imported = Imported(table(MYSQL, names))
    for topic, matches in [
        ("x.shop_1.orders_22", True),
        ("x.crm.archive", True),
        ("x.other.archive", False),
        ("x.crm.orders_", False),
    ]:
        assert imported.rules.reads(topic) is matches
        skipped = imported.skipped(topic, TableName(topic.split(".")[1], None, topic.split(".")[2]))
        assert skipped == {"default": {"d"} if matches else set()}


def test_a_table_that_a_regex_source_also_covers_feeds_both():
    imported = Imported(
        table(MYSQL, {"table-name": ".*", SKIP: "d"}, "every"), table(MYSQL, {SKIP: "u"}, "one")
    )
    assert imported.skipped() == {"one": {"u"}, "every": {"d"}}
    [route] = imported.rules.for_table("x", TableName("shop", None, "users")).routes
    assert route.to == "filtered.every.{topic}"


def test_a_kafka_source_puts_its_format_options_on_its_topics():
    options = {
        "connector": "kafka",
        "topic": "a;b",
        "value.format": "debezium-json",
        "value.debezium-json.ignore-parse-errors": "TRUE",
        "value.debezium-json.timestamp-format.standard": "ISO-8601",
        "key.json.ignore-parse-errors": "false",
    }
    imported = Imported(table(options, body="total DECIMAL(5,2)"))
    found = imported.rules.for_table("b", ORDERS)
    assert imported.rules.exact_topics == ("a", "b")
    assert (found.ignore_parse_errors, found.encodings.decimals_as_strings) == (True, True)
    assert found.routes[0].timestamp_format == "ISO-8601"
    assert "in t: key.json.ignore-parse-errors" in imported.notes


def test_a_topic_pattern_stays_a_regex():
    options = {"connector": "kafka", "topic-pattern": r"shop\.t\d", "format": "json"}
    rules = Imported(table(options)).rules
    assert (rules.reads("shop.t1"), rules.reads("shop.tx")) == (True, False)
    assert rules.format_of("shop.t1") == "json"


def test_canals_includes_drop_the_other_tables():
    imported = Imported(table(CANAL, {"canal-json.table.include": "^ord.*"}))
    assert imported.skipped("canal", ORDERS) == {"default": set()}
    assert imported.skipped("canal", TableName("shop", None, "users")) == {"default": set(Op)}


def test_an_envelope_declared_as_json_is_read_as_debeziums():
    imported = Imported(table(KAFKA, {"format": "json"}, body="op STRING, after ROW<id INT>"))
    assert imported.rules.format_of(TOPIC) == "debezium-json"


@pytest.mark.parametrize("topic", [TOPIC, "events"])
def test_two_sources_over_one_topic_become_routes(topic):
    imported = Imported(table(KAFKA, {"topic": topic}, "a"), table(KAFKA, {"topic": topic}, "b"))
    assert list(imported.skipped(topic, table_in_topic(topic))) == ["a", "b"]


def test_an_input_named_like_the_default_output_moves_the_output():
    assert Imported(table(KAFKA, {"topic": "filtered.a"})).rules.reads("filtered.a")


@pytest.mark.parametrize(
    ("statement", "note"),
    [
        (table({"connector": "jdbc"}), "all of t, because the connector jdbc is not mysql-cdc"),
        (table(KAFKA, {"format": "avro"}), "all of t, because the format avro is not"),
        (table(KAFKA) + "INSERT INTO db.t SELECT * FROM kept;", "all of t, because it is a sink"),
        (table(KAFKA)[:-2] + " AS SELECT * FROM kept;", "all of t, because it is a sink"),
        (table(MYSQL, {"table-name": "${table}"}), "its table-name is missing, or is no name"),
        (table(MYSQL, {"table-name": "(?!tmp).*"}), "nor a regex that RE2 takes"),
        (table(MYSQL, {SKIP: "u,x"}), f"an unknown operation in {SKIP}"),
        (table(MYSQL, {"debezium.decimal.handling.mode": "double"}), "whose value is not valid"),
        (table(KAFKA, {"canal-json.ignore-parse-errors": "true"}), "in t: canal-json.ignore-"),
        (table(KAFKA, name="a") + table(KAFKA, {"format": "json"}), "another table reads its"),
        (
            table(CANAL, {"ignore-parse-errors": "true", "fail-on-missing-field": "true"}),
            "fail-on-missing-field, which ignore-parse-errors rules out",
        ),
        (
            table(MYSQL, name="a") + table(MYSQL, {"debezium-json.ignore-parse-errors": "true"}),
            "ignore-parse-errors, on which the routes of a table must agree",
        ),
    ],
)
def test_what_cannot_be_carried_over_is_named(statement, note):
    kept = table(MYSQL, {"table-name": "users"}, "kept")
    assert note in Imported(kept, statement).notes


def test_no_secret_is_copied():
    url = f"jdbc:mysql://app:{SECRET}@db/shop?password={SECRET}"
    secrets = dict.fromkeys(
        ["password", "username", "hostname", "x.y", SKIP, "to", "where"], SECRET
    )
    secrets |= {"url": url, "debezium-json.map-null-key.literal": SECRET, url: "key"}
    imported = Imported(
        table(MYSQL, secrets, body=f"a INT COMMENT '{SECRET}', b AS f('{SECRET}')"),
        table(KAFKA, {"properties.sasl.jaas.config": f'Plain required password="{SECRET}";'}),
        *(table(KAFKA, {key: url}) for key in ("connector", "format", "topic", "topic-pattern")),
        *(table(POSTGRES, {key: url}) for key in POSTGRES),
        f"CREATE CATALOG c WITH ('password' = '{SECRET}'); SET {SECRET} = '1'; -- {SECRET}\n",
        f"SELECT * FROM t /*+ OPTIONS('password' = '{SECRET}') */; {SECRET};",
    )
    assert SECRET not in imported.text.lower()
    assert "password; username; hostname" in imported.notes


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (f"\nCREATE TABLE t (a INT) WITH ('password' = '{SECRET});", "2: error: a string is never"),
        (
            f"CREATE TABLE t WITH (\n'password' = '{SECRET}'\n'a' = 'b');",
            "2: error: expected 'key'",
        ),
        (f"CREATE TABLE t (a INT WITH ('password' = '{SECRET}');", "1: error: a bracket is never"),
        ("CREATE TABLE (a INT);", "1: error: expected a table's name"),
        ("CREATE TABLE", "1: error: expected a table's name"),
        (table({"connector": "jdbc", "password": SECRET}), "error: no CREATE TABLE for a mysql"),
        ("", "error: no CREATE TABLE for a mysql"),
    ],
)
def test_an_error_gives_the_line_and_quotes_nothing(script, message):
    with pytest.raises(RulesError) as caught:
        import_flink(script, "job.sql")
    assert message in str(caught.value)
    assert SECRET not in str(caught.value)


AWKWARD = st.sampled_from(["null", "<<", "true", "to", "007"]) | st.text(
    "ab \n\r\t:#'\"`{}[]*&!|>%-,.\\/é\x1b\x85\xa0\u2028\U0001f4e6", min_size=1, max_size=8
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(name=AWKWARD, column=AWKWARD, other=AWKWARD)
def test_users_text_stays_text(name, column, other):
    body = f"`{column.replace('`', '``')}` INT"
    imported = Imported(
        table(MYSQL, {other + "?": "x"}, name, body),
        table(MYSQL, body=f"{body[:-4]} AS 1"),
        table(POSTGRES, {"table-name": other, "database-name": "crm"}, name),
    )
    entry = imported.data["tables"]["shop.orders"]
    assert set(imported.data) == {"topics", "tables"}
    assert list(entry["columns"]) == [column.replace("\r\n", "\n").replace("\r", "\n")]
    assert len(entry["routes"]) == 2
