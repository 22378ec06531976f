"""Real Flink SQL reads the output of `config/flink-downstream.yaml` into the database's rows."""

import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from tests.formats.outputs import values_by_table
from tests.recorded import ROOT, capture, database_answers
from tests.servers.jvm import FLINK_VERSION, SLF4J_SIMPLE, jars, java
from tests.servers.processes import run

FLINK_PARTS = "clients json table-planner-loader table-runtime table-api-java connector-files"

# Flink's DATE, TIME and TIMESTAMP have no infinity and no 24:00:00, and its TIME no microseconds,
# so `all_types` is read twice: its first row with those types, and all rows with text.
ALL_TYPES = "id INT, big BIGINT, dec_fixed DECIMAL(12,4), words STRING"
TABLES = {
    "users": "id INT, name STRING, updated_at TIMESTAMP_LTZ(6)",
    "products": "id INT, description STRING, price DECIMAL(10,2), updated_at TIMESTAMP(6)",
    "orders": "id BIGINT, status STRING, total DECIMAL(12,2), note STRING, "
    "created_at TIMESTAMP(6), updated_at TIMESTAMP_LTZ(6)",
    "page_views": "user_id INT, path STRING, seen_at TIMESTAMP(3)",
    "first_row": f"{ALL_TYPES}, dec_huge DECIMAL(38,10), day DATE, ts0 TIMESTAMP(0), "
    "ts3 TIMESTAMP(3), ts6 TIMESTAMP(6), ts_tz TIMESTAMP_LTZ(6)",
    "all_types": f"{ALL_TYPES}, day STRING, clock STRING, ts3 STRING, ts6 STRING, ts_tz STRING",
}
DATABASES = ("postgres", "mysql")


def columns_of(table):
    return dict(column.split() for column in TABLES[table].split(", "))


def statements(directory):
    rules = (ROOT / "config" / "flink-downstream.yaml").read_text()
    selects = []
    for database in DATABASES:
        values = values_by_table(rules, capture(f"{database}-schema"))
        values["first_row"] = values["all_types"][:1]
        for table in TABLES:
            name, columns = f"{database}_{table}", columns_of(table)
            (directory / name).write_bytes(b"\n".join(values[table]))
            declared = ", ".join(f"`{column}` {type_}" for column, type_ in columns.items())
            yield (
                f"CREATE TABLE {name} ({declared}) WITH ('connector' = 'filesystem', "
                f"'path' = '{(directory / name).as_uri()}', 'format' = 'debezium-json')"
            )
            texts = ", ".join(f"CAST(`{column}` AS STRING)" for column in columns)
            selects.append(f"SELECT JSON_ARRAY('{name}', {texts} NULL ON NULL) FROM {name}")
    yield " UNION ALL ".join(selects)


@pytest.fixture(scope="module")
def tables_in_flink(tmp_path_factory):
    artifacts = [f"org.apache.flink:flink-{part}:{FLINK_VERSION}" for part in FLINK_PARTS.split()]
    command = java(
        [jars(*artifacts, SLF4J_SIMPLE)],
        Path(__file__).with_name("RunFlinkSql.java"),
        *statements(tmp_path_factory.mktemp("flink")),
        heap="768m",
    )
    tables = defaultdict(Counter)
    for change in run(command).removesuffix("\n").split("\n"):
        name, *row = json.loads(change[3:])
        tables[name][comparable(row)] += 1 if change[0] == "+" else -1
    return tables


def comparable(texts):
    return tuple(text and plain_time(text) for text in texts)


def plain_time(text):
    """Flink and each database pad fractions and mark UTC in their own way."""
    match = re.fullmatch(r"(.*\d\d:\d\d:\d\d)(?:\.(\d*?)0*)?(?:Z|\+00)?", text)
    return match.groups("") if match else text


@pytest.mark.parametrize("database", DATABASES)
@pytest.mark.parametrize("table", TABLES)
def test_flink_ends_up_with_the_rows_of_the_database(tables_in_flink, database, table):
    answers = database_answers(f"{database}-tables")
    rows = answers["all_types"][:1] if table == "first_row" else answers[table]
    expected = Counter(comparable(as_sent(row[name]) for name in columns_of(table)) for row in rows)
    assert tables_in_flink[f"{database}_{table}"] == expected


def as_sent(printed):
    """Debezium sends null for a decimal NaN and for MySQL's zero dates."""
    return None if printed == "NaN" or str(printed).startswith("0000-00-00") else printed
