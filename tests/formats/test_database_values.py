"""Without the schema, every decimal, date and time reads as the database itself prints it."""

import json
import time
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.formats.outputs import decode, values_by_table
from tests.recorded import capture, database_answers

DECIMALS = {"price", "total", "dec_fixed", "dec_huge", "dec_free", "cash", "decs"}
TIMES = {"updated_at", "created_at", "seen_at", "day", "clock", "clock_tz"}
TIMES |= {"ts0", "ts3", "ts6", "ts_tz"}
ZONED = {("users", "updated_at"), ("orders", "updated_at"), ("all_types", "ts_tz")}


@pytest.fixture(autouse=True)
def far_from_utc(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "NPT-5:45")
        time.tzset()
        yield
    time.tzset()


def final_rows(values):
    rows = {}
    for event in map(decode, values):
        if event["before"]:
            rows.pop(identity(event["before"]))
        if event["after"]:
            rows[identity(event["after"])] = event["after"]
    return rows


def identity(row):
    return str(row["id"] if "id" in row else (str(row["user_id"]), row["path"]))


def expected_decimal(column, printed):
    if printed in ("NaN", "Infinity"):
        return None  # Debezium's precise mode sends null for these.
    if column == "decs":
        return [Decimal(part) for part in printed.strip("{}").split(",") if part]
    if column == "dec_free":
        return Decimal(printed.rstrip("0"))  # It also drops a variable scale's trailing zeros.
    return Decimal(printed.replace("$", ""))


def expected_time(table, column, printed):
    if printed.startswith("0000-00-00"):
        return None  # And it sends null for MySQL's zero dates.
    if column == "clock_tz":
        return f"{datetime.fromisoformat(f'2000-01-01 {printed}').astimezone(UTC):%H:%M:%S}Z"
    text = printed.removesuffix("+00")
    if "." in text:
        text = text.rstrip("0").rstrip(".")  # MySQL pads the fraction; Flink's text does not.
    return f"{text}Z" if (table, column) in ZONED and "infinity" not in text else text


def expected(table, column, printed):
    if printed is None:
        return None
    if column in DECIMALS:
        return expected_decimal(column, printed)
    return expected_time(table, column, printed)


@pytest.mark.parametrize("database", ["postgres", "mysql"])
@pytest.mark.parametrize("table", ["users", "products", "orders", "page_views", "all_types"])
def test_decimals_and_times_read_as_the_database_prints_them(database, table):
    values = values_by_table("defaults: {schema-include: false}", capture(f"{database}-schema"))
    ours = final_rows(values[table])
    theirs = {identity(row): row for row in database_answers(f"{database}-tables")[table]}
    assert ours.keys() == theirs.keys()
    for key, row in theirs.items():
        columns = sorted(row.keys() & (DECIMALS | TIMES))
        assert columns
        # As text, since Decimal's equality would overlook the scale.
        assert {name: repr(ours[key][name]) for name in columns} == {
            name: repr(expected(table, name, row[name])) for name in columns
        }


@pytest.mark.parametrize("database", ["postgres", "mysql"])
def test_everything_else_in_the_event_stays_as_it_came(database):
    def rest(event):
        for image in ("before", "after"):
            if event.get(image):
                event[image] = {k: v for k, v in event[image].items() if k not in DECIMALS | TIMES}
        return json.dumps(event, default=str)

    lines = capture(f"{database}-schema")
    values = values_by_table("defaults: {schema-include: false}", lines)
    assert [rest(decode(value)) for table in values.values() for value in table] == [
        rest(decode(line["payload"])["payload"]) for line in lines if line["payload"]
    ]
