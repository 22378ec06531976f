"""Random workloads on SQLite: a sink that applies our output holds what SQLite selects."""

import random
import sqlite3

import pytest

from tests.sieve.driving import TOPIC, canal, change, orders, record, sift, tombstone, unwrapped

COLUMNS = ("id", "qty", "tag")
FILLER = {"qty": 0, "tag": ""}


def predicate(rng, depth=2):
    if depth and rng.random() < 0.6:
        left, right = predicate(rng, depth - 1), predicate(rng, depth - 1)
        return rng.choice([f"({left} AND {right})", f"({left} OR {right})", f"NOT ({left})"])
    number, tag = rng.randrange(6), rng.choice(["a", "ab", "b", ""])
    return rng.choice(
        [
            f"qty {rng.choice(['<', '<=', '=', '<>', '>', '>='])} {number}",
            f"qty + id BETWEEN {number} AND {number + 4}",
            f"qty NOT IN ({number}, 2)",
            f"id < {number}",
            f"tag = '{tag}'",
            f"tag LIKE '{tag}%'",
            f"{rng.choice(COLUMNS)} IS NULL",
            f"COALESCE(qty, 3) > {number}",
        ]
    )


def workload(rng):
    """The (old, new) rows of each statement, and the table that they leave."""
    table, statements = {}, []
    for _ in range(40):
        id = rng.randrange(8)
        old = table.pop(id, None)
        if old is not None and rng.random() < 0.3:
            statements.append((old, None))
            continue
        if old is not None and rng.random() < 0.2:
            id = rng.choice([free for free in range(8) if free not in table])
        qty, tag = rng.choice([None, *range(6)]), rng.choice([None, "a", "ab", "b", ""])
        table[id] = {"id": id, "qty": qty, "tag": tag}
        statements.append((old, table[id]))
    return statements, list(table.values())


def split_at_key_changes(statements):
    for old, new in statements:
        if old and new and old["id"] != new["id"]:
            yield from [(old, None), (None, new)]
        else:
            yield old, new


def envelopes(statements, connector, full):
    for old, new in split_at_key_changes(statements):
        if new is None:
            yield change("d", old if full else old | FILLER, connector=connector)
            yield tombstone(old["id"])
        else:
            yield change("u" if old else "c", old if full else None, new, connector=connector)


def flat_rows(statements, rewrite):
    for old, new in split_at_key_changes(statements):
        key = {"id": (new or old)["id"]}
        if not rewrite:
            yield record(new or b"null", key)
        elif new is None:
            yield record(old | FILLER | {"__op": "d", "__deleted": "true"}, key)
        else:
            yield record(new | {"__op": "u" if old else "c", "__deleted": "false"}, key)


def canal_messages(statements):
    for old, new in statements:
        if old and new:
            yield canal("UPDATE", [new], [{c: old[c] for c in COLUMNS if old[c] != new[c]}])
        else:
            yield canal("INSERT" if new else "DELETE", [new or old])


STREAMS = {
    "default identity": ("debezium-json", {}, lambda s: envelopes(s, "postgresql", False)),
    "full identity, unsaid": ("debezium-json", {}, lambda s: envelopes(s, "postgresql", True)),
    "full identity": (
        "debezium-json",
        {"before-image": "full"},
        lambda s: envelopes(s, "postgresql", True),
    ),
    "mysql": ("debezium-json", {}, lambda s: envelopes(s, "mysql", True)),
    "rows alone": (
        "debezium-json",
        {"output.format": "json"},
        lambda s: envelopes(s, "postgresql", False),
    ),
    "flat": ("json", {}, lambda s: flat_rows(s, False)),
    "flat, rewrite": ("json", {}, lambda s: flat_rows(s, True)),
    "canal": ("canal-json", {}, canal_messages),
}


def sink(written):
    rows = {}
    for one in written:
        value = one.value
        if value is not None and "data" in value:
            for row, old in zip(value["data"], value["old"] or [{}], strict=True):
                rows.pop((row | old)["id"], None)
                rows |= {} if value["type"] == "DELETE" else {row["id"]: row}
        elif value is None or value.get("op", value.get("__op")) == "d":
            rows.pop(unwrapped(one.record.key)["id"], None)
        else:
            row = value.get("after", value)
            rows[row["id"]] = row
    return sorted(tuple(row[column] for column in COLUMNS) for row in rows.values())


@pytest.mark.parametrize("stream", STREAMS)
def test_a_sink_holds_what_sqlite_selects_wherever_fetches_are_cut(stream):
    format, options, as_records = STREAMS[stream]
    for seed in range(60):
        rng = random.Random(seed)
        statements, table = workload(rng)
        where = predicate(rng)
        database = sqlite3.connect(":memory:")
        database.execute("CREATE TABLE t (id, qty, tag)")
        database.executemany("INSERT INTO t VALUES (:id, :qty, :tag)", table)
        selected = database.execute(f"SELECT * FROM t WHERE {where} ORDER BY id").fetchall()
        database.close()

        rules, records = orders(options | {"where": where}, format), list(as_records(statements))
        cuts = rng.sample(range(1, len(records)), 12)
        result = sift(rules, records, TOPIC, cuts, restarts=seed % 2)
        assert (result.halt, sink(result.written)) == (None, selected), (seed, where)
        assert result.values == sift(rules, records).values, (seed, where)
