import json

import pytest

from tests.recorded import database_answers, flink_cases
from tests.sieve.driving import (
    TOPIC,
    canal,
    change,
    orders,
    parsed,
    record,
    sift,
    sift_capture,
    tombstone,
    unwrapped,
)

IN, ALSO_IN, OUT = ({"id": 1, "qty": qty} for qty in (8, 9, 3))
KEY_ALONE = {"id": 1, "qty": None}
WHERE = {"where": "qty > 5"}


def images(result):
    return [value and (value["op"], value["before"], value["after"]) for value in result.values]


@pytest.mark.parametrize(
    ("event", "options", "expected"),
    [
        (change("c", None, IN), {}, [("c", None, IN)]),
        (change("r", None, OUT), {}, []),
        (change("u", IN, ALSO_IN), {}, [("u", IN, ALSO_IN)]),
        (change("u", None, IN), {}, [("u", None, IN)]),
        (change("u", OUT, IN), {}, [("c", None, IN)]),
        (change("u", OUT, IN), {"skipped.operations": "c"}, [("u", None, IN)]),
        (change("u", IN, OUT), {}, [("d", IN, None), None]),
        (change("u", IN, OUT), {"skipped.operations": "d"}, []),
        (change("u", IN, OUT, keyed=False), {}, [("d", IN, None)]),
        (change("d", IN), {}, [("d", IN, None)]),
        (change("d", OUT), {}, [("d", KEY_ALONE, None), None]),
        (change("d", OUT), {"before-image": "full"}, []),
        (change("d", OUT, connector="mysql"), {}, []),
        (change("d", OUT, connector="new"), {}, [("d", KEY_ALONE, None), None]),
        (change("d", OUT, keyed=False), {}, []),
        (change("d", {"id": 1}), {}, [("d", {"id": 1}, None), None]),
        (change("d", {"id": 1, "qty": ""}), {}, [("d", KEY_ALONE, None), None]),
        (change("d"), {}, [("d", {"id": 1}, None), None]),
        (change("u", None, OUT, connector="mysql"), {}, [("d", KEY_ALONE, None), None]),
        (
            change("u", OUT, OUT, connector="mysql"),
            {"before-image": "key-only"},
            [("d", KEY_ALONE, None), None],
        ),
    ],
)
def test_what_each_change_becomes(event, options, expected):
    result = sift(orders(WHERE | options), [event])
    assert (result.halt, images(result)) == (None, expected)


@pytest.mark.parametrize("cuts", [(), (1,)])
@pytest.mark.parametrize("options", [{}, {"output.format": "json"}])
def test_a_delete_gets_one_tombstone(cuts, options):
    result = sift(orders(WHERE | options), [change("d", OUT), tombstone(1)], TOPIC, cuts, True)
    assert result.values.count(None) == 1
    assert result.fates == ["forwarded", "forwarded"]


def test_a_key_only_delete_keeps_its_own_tombstone_and_is_reported_once():
    records = [change("d", OUT), tombstone(1, {"own": "yes"}), change("d", OUT)]
    result = sift(orders(WHERE), records)
    assert result.written[1].headers == {"own": b"yes"}
    assert sum(outcome.key_only_deletes for outcome in result.outcomes) == 2
    assert ["REPLICA IDENTITY FULL" in notice.text for notice in result.notices] == [True]


def test_a_key_only_delete_does_not_carry_the_statement():
    result = sift(orders(WHERE), [change("u", None, OUT, query="UPDATE orders SET qty = 3")])
    assert result.values[0]["source"]["query"] is None


def test_a_key_only_delete_is_like_debeziums_own_when_that_knows_only_the_key():
    stream, topic = "postgres-schema-default-identity", "filtered.shop.public.orders"
    own = sift_capture(orders({}), stream).on(topic)
    made = sift_capture(orders({"where": "total > 9000"}), stream).on(topic)[0]
    debeziums = next(one for one in own if one.value and one.value["op"] == "d")
    assert parsed(made.record.value)["schema"] == parsed(debeziums.record.value)["schema"]
    assert made.value["before"] | {"id": 0} == debeziums.value["before"] | {"id": 0}


@pytest.mark.parametrize("options", [{}, WHERE])
def test_a_promised_old_row_that_is_missing_halts(options):
    rules = orders(options | {"before-image": "full", "dead-letter-topic": "dead"})
    assert "REPLICA IDENTITY FULL" in sift(rules, [change("u", None, IN)]).said


def test_a_column_that_the_table_lacks_halts_unless_it_is_optional():
    options = {"where": "qtty IS NULL", "dead-letter-topic": "dead"}
    halt = sift(orders(options), [change("c", None, IN)]).halt
    assert "`qtty`" in halt.cause and "did you mean `qty`" in halt.cause
    declared = orders(options | {"columns": {"qtty": "INT"}})
    assert sift(declared, [change("c", None, IN)]).halt == halt
    optional = orders(options | {"column.optional.list": "qtty"})
    assert sift(optional, [change("c", None, IN)]).ops == ["c"]


@pytest.mark.parametrize("name", ['a"b', "a\\b", "größe", "__struct_fields__"])
def test_any_column_name_can_be_read(name):
    rules = orders({"where": f"`{name}` = 1"})
    records = [change("c", None, {"id": 1, name: value}) for value in (1, 2)]
    assert sift(rules, records).fates == ["forwarded", "where"]


def test_a_predicate_that_fails_never_forwards_or_drops():
    rules = orders({"where": "10 / qty > 1", "ignore-parse-errors": True})
    result = sift(rules, [change("c", None, {"id": 1, "qty": 0})])
    assert result.halt is not None and result.outcomes == []


def test_each_canal_row_is_judged_alone_and_order_is_kept():
    rows = [{"id": str(id), "qty": qty} for id, qty in enumerate("89383")]
    old = [{"qty": qty} for qty in "77928"]
    old[4] = {"qty": "1"}
    message = canal("UPDATE", rows, old, mysqlType={"id": "int", "qty": "int"})
    result = sift(orders(WHERE, "canal-json"), [message])
    assert [(value["type"], value["data"], value["old"]) for value in result.values] == [
        ("UPDATE", rows[:2], old[:2]),
        ("DELETE", [{"id": "2", "qty": "9"}], None),
        ("INSERT", [rows[3]], None),
    ]
    assert result.fates == ["forwarded"] * 4 + ["where"]


def test_one_failing_canal_row_fails_the_message():
    message = canal("INSERT", [{"qty": "8"}, {"qty": "x"}], mysqlType={"qty": "int"})
    result = sift(orders(WHERE | {"dead-letter-topic": "dead"}, "canal-json"), [message])
    assert ([w.topic for w in result.written], result.fates) == (["dead"], ["dead-letter"] * 2)


def test_a_flat_row_leaves_in_its_streams_way_of_deleting():
    def leaving(**added):
        return sift(orders(WHERE, "json"), [record(OUT | added, {"id": 1}, {"__op": "u"})])

    assert leaving().values == [None]
    assert leaving().written[0].headers == {"__op": b"d"}
    assert leaving(__op="u").values == [None]
    assert leaving(__op="u", __deleted="false").values == [
        KEY_ALONE | {"__op": "d", "__deleted": "true"},
        None,
    ]


def test_mongodb_documents_are_judged_and_may_lack_fields():
    def document(op, after):
        source = {"connector": "mongodb", "db": "shop", "collection": "orders"}
        value = {"before": None, "after": json.dumps(after), "source": source, "op": op}
        return record(value, {"id": "1"})

    records = [document("c", {"_id": 1, "qty": {"$numberLong": "8"}}), document("u", {"_id": 1})]
    result = sift(orders(WHERE), records)
    assert result.written[0].record is records[0]
    assert images(result)[1:] == [("d", None, None), None]


def keys_in_sink(written, key_columns):
    """Reads values only, so that a delete counts and not just its tombstone."""
    keys = set()
    for value in filter(None, (one.value for one in written)):
        if value["op"] == "t":
            keys.clear()
        else:
            row = value["before" if value["op"] == "d" else "after"]
            key = tuple(row[column] for column in key_columns)
            keys = keys - {key} if value["op"] == "d" else keys | {key}
    return sorted(map(list, keys))


@pytest.mark.parametrize(
    ("stream", "options", "truth"),
    [
        pytest.param(stream, options, truth, id=f"{stream}: {truth['where']}")
        for stream, options in [
            ("postgres-schema", {}),
            ("postgres-schema", {"before-image": "full"}),
            ("postgres-schema-default-identity", {}),
            ("mysql-schema", {}),
        ]
        for truth in database_answers(stream.partition("-")[0] + "-truth")
        if "stream_differs" not in truth
    ],
)
def test_a_sink_holds_the_rows_that_the_database_selected(stream, options, truth):
    options = options | {"where": truth["where"], "to": "sink", "skipped.operations": "ddl"}
    result = sift_capture({"tables": {truth["table"]: options}}, stream)
    assert result.halt is None
    assert keys_in_sink(result.on("sink"), truth["key_columns"]) == truth["keys"]


# Where Flink's job loses or changes data, or fails: the rows that a sink should end up with.
UNLIKE_FLINK = {
    "job-key-only-delete-filtered": [],
    "job-null-before-update-lax": [{"id": 41, "item": "rope", "qty": 8}],
    "job-null-before-update-with-key": [{"id": 41, "item": "rope", "qty": 8}],
    "job-bool-one-filtered": [{"id": 41, "active": 1}],
    "job-epoch-timestamp-lax-filtered": [{"id": 41, "ts": 1709634030123}],
    "job-changes-into-json-sink": [{"id": 41, "item": "rope", "qty": 3}],
    "job-precision": parsed(
        '[{"ts":"2024-03-05 10:20:30.123999999","t":"10:20:30.987654","price":100}]'
    ),
    "job-null-in-not-null": [{"id": None}],
    "job-json-nested-value-leaks": [{"id": {"qty": 99}, "item": "rope", "qty": 3}],
    "job-decimal-overflow": parsed('[{"id":41,"price":12345.67}]'),
}


def final_rows(values):
    rows = {}
    for value in filter(None, values):
        if "data" in value:
            changes = [(row, value["type"] == "DELETE") for row in value["data"]]
        elif "op" in value:
            changes = [(value["after"] or value["before"], value["op"] == "d")]
        else:
            changes = [(value, False)]
        for row, deleted in changes:
            rows[str(row.get("id"))] = None if deleted else row
    return [row for row in rows.values() if row]


@pytest.mark.parametrize("job", flink_cases("flink-pipeline"), ids=lambda job: job["id"])
def test_whole_jobs_leave_the_rows_that_flinks_leave(job):
    declarations = (column.split(" ", 1) for column in job["columns"].split(", "))
    options = job["options"] | {
        "where": job["where"],
        "columns": {name: type for name, type in declarations if name != "PRIMARY"},
        "output.format": "json" if job["out_format"] == "json" else job["format"],
    }
    rules = {"defaults": options | {"format": job["format"]}}
    result = sift(rules, [record(text.encode(), {"id": 41}) for text in job["inputs"]])
    flinks = final_rows(map(unwrapped, job["flink"].get("messages", [])))
    assert result.halt is None
    assert final_rows(result.values) == UNLIKE_FLINK.get(job["id"], flinks)
    assert UNLIKE_FLINK.get(job["id"]) != flinks
