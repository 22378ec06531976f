from collections import defaultdict

import pytest

from tests.recorded import as_record, capture
from tests.sieve.driving import change, orders, record, sift, sift_capture, tombstone, unwrapped

ROW = {"id": 1, "qty": 3}
ENVELOPE_CAPTURES = [
    "postgres-plain",
    "postgres-schema",
    "postgres-corners",
    "postgres-heartbeat-transaction",
    "postgres-3-partitions",
    "mysql-plain",
    "mysql-schema",
]


def content(record):
    return record.key, record.value, record.headers, record.timestamp_ms


def by_table(topics_and_records):
    changes = defaultdict(list)
    for topic, kept in topics_and_records:
        value = unwrapped(kept.value) or {}
        if value.get("op") != "t":
            essence = (kept.key, value.get("op"), value.get("before"), value.get("after"))
            changes[topic.rpartition(".")[2]].append(essence)
    return changes


@pytest.mark.parametrize("skipped", ["u,d", "c,d", "d"])
def test_skipping_gives_what_debeziums_own_option_gave(skipped):
    ours = sift_capture({"defaults": {"skipped.operations": skipped}}, "postgres-plain")
    theirs = capture("postgres-skip-" + skipped.replace(",", ""))
    assert by_table((w.topic, w.record) for w in ours.written) == by_table(
        (line["topic"], as_record(line)) for line in theirs
    )
    assert "t" not in ours.ops


@pytest.mark.parametrize(
    ("name", "format"),
    [(name, "debezium-json") for name in ENVELOPE_CAPTURES]
    + [("postgres-flat", "json"), ("postgres-flat-default-mode", "json")],
)
def test_with_no_option_every_record_leaves_byte_for_byte(name, format):
    result = sift_capture({"defaults": {"format": format}}, name)
    assert [(w.topic, content(w.record)) for w in result.written] == [
        ("filtered." + line["topic"], content(as_record(line))) for line in capture(name)
    ]


def test_records_that_are_no_row_changes_are_told_apart():
    def count(name, op):
        return sum(outcome.op == op for outcome in sift_capture({"defaults": {}}, name).outcomes)

    def on(name, topic):
        return sum(line["topic"] == topic for line in capture(name))

    beat = "postgres-heartbeat-transaction"
    assert count(beat, "heartbeat") == on(beat, "__debezium-heartbeat.beat") > 0
    assert count(beat, "transaction") == on(beat, "beat.transaction") > 0
    assert count(beat, "m") == on(beat, "beat.message") > 0
    assert count("mysql-schema", "ddl") == on("mysql-schema", "mysql") > 0


def test_a_star_entry_makes_an_allow_list():
    rules = {"tables": {"users": {}, "*": {"skipped.operations": "all"}}}
    topics = {written.topic for written in sift_capture(rules, "postgres-plain").written}
    assert topics == {"filtered.plain.public.users", "filtered.plain.message"}


def test_what_the_output_template_cannot_name_is_dropped_and_counted():
    result = sift_capture({"defaults": {"to": "copy.{table}"}}, "postgres-heartbeat-transaction")
    dropped = {o.op for o in result.outcomes if o.fates[0][1] == "format"}
    assert (result.halt, dropped) == (None, {"heartbeat", "transaction", "m"})


@pytest.mark.parametrize(
    ("skipped", "kept"), [("u", []), ("c", ["d", None]), ("d", ["c"]), ("r", ["d", None, "c"])]
)
def test_a_key_change_is_an_update_and_also_its_two_halves(skipped, kept):
    moved = {"__debezium.newkey": '{"id":2}'}
    records = [
        change("d", ROW, headers=moved),
        tombstone(1, moved),
        change("c", None, {"id": 2}, headers={"__debezium.oldkey": '{"id":1}'}),
    ]
    assert sift(orders({"skipped.operations": skipped}), records).ops == kept


def test_a_header_that_only_mentions_a_key_change_is_none():
    records = [change("c", None, ROW, headers={"note": "__debezium.oldkey"})]
    assert sift(orders({"skipped.operations": "u"}), records).ops == ["c"]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_tombstone_follows_its_delete_in_a_topic_of_many_tables(restarts):
    records = [change("d", ROW), tombstone(1), change("d", ROW, table="users"), tombstone(1)]
    rules = {"defaults": {"to": "out.{table}"}, "tables": {"orders": {"skipped.operations": "d"}}}
    result = sift(rules, records, "shop.everything", cuts=[1, 3], restarts=restarts)
    assert [(w.topic, w.value and w.value["op"]) for w in result.written] == [
        ("out.users", "d"),
        ("out.users", None),
    ]
    assert result.tables == {"shop.public.orders": 2, "shop.public.users": 2}


@pytest.mark.parametrize("field", ["__dbz__physicalTableIdentifier", "__dbz__sourceIdentifier"])
def test_a_lone_tombstone_takes_its_table_from_the_routers_key_field(field):
    records = [
        record(None, {"id": 1, field: f"shop.public.{name}"}) for name in ("orders", "users")
    ]
    result = sift(orders({"skipped.operations": "d"}), records, "shop.everything")
    assert result.fates == ["skipped", "forwarded"]


def test_a_tombstone_of_another_key_is_not_the_deletes():
    records = [change("d", ROW, connector="mysql"), tombstone(2)]
    assert sift(orders({"where": "qty > 5"}), records).fates == ["where", "forwarded"]


def test_a_compacted_topics_first_tombstones_go_where_its_events_go():
    records = [tombstone(7), change("c", None, ROW)]
    result = sift({"defaults": {"to": "out.{db}.{table}"}}, records, "prefix.public.orders")
    assert [written.topic for written in result.written] == ["out.shop.orders"] * 2


def test_a_schema_is_never_taken_for_the_database():
    records = [tombstone(7, {"__debezium.context.connectorName": "postgresql"})]
    result = sift({"defaults": {"to": "out.{db}.{table}"}}, records, "prefix.public.orders")
    assert "needs a part of the table's name" in result.halt.cause
