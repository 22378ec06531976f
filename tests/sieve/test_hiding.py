import hmac
import json
import random

import pytest

from tests.sieve.driving import (
    MASK_KEY,
    TOPIC,
    canal,
    change,
    orders,
    parsed,
    record,
    sift,
    sift_capture,
    tombstone,
)

ROW = {"id": 1, "Email": "ann@example.com", "qty": 3}
HASH = hmac.new(MASK_KEY, b"ann@example.com", "sha256").hexdigest()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"column.exclude.list": "email"}, {"id": 1, "qty": 3}),
        ({"column.include.list": "ID, qty"}, {"id": 1, "qty": 3}),
        ({"column.mask": {"email": None}}, ROW | {"Email": None}),
        ({"column.mask": {"email": "stars"}}, ROW | {"Email": "********"}),
        ({"column.mask": {"email": "hash"}}, ROW | {"Email": HASH}),
    ],
)
def test_both_images_are_covered_and_where_still_sees_the_value(options, expected):
    rules = orders(options | {"where": "Email LIKE 'ann%'"})
    (value,) = sift(rules, [change("u", ROW, ROW)]).values
    assert value["before"] == value["after"] == expected


@pytest.mark.parametrize("value", [None, "__debezium_unavailable_value"])
def test_a_hash_leaves_null_and_the_placeholder(value):
    result = sift(
        orders({"column.mask": {"email": "hash"}}), [change("c", None, ROW | {"Email": value})]
    )
    assert result.values[0]["after"]["Email"] == value


def test_the_schema_loses_removed_columns_and_masked_defaults():
    options = {"column.exclude.list": "email", "column.mask": {"tier": "hash", "active": None}}
    result = sift_capture({"tables": {"users": options}}, "postgres-schema")
    schema = parsed(result.on("filtered.shop.public.users")[0].record.value)["schema"]
    for image in schema["fields"][:2]:
        fields = {field.pop("field"): field for field in image["fields"]}
        assert "email" not in fields
        assert fields["tier"] == {"type": "string", "optional": True}
        assert fields["active"] == {"type": "boolean", "optional": True}


@pytest.mark.parametrize("name", ["postgres-heartbeat-transaction", "mysql-schema"])
def test_tables_without_the_column_pass_untouched(name):
    def values(rules):
        return [written.record.value for written in sift_capture(rules, name).written]

    assert values({"defaults": {"column.exclude.list": "ssn"}}) == values({"defaults": {}})


@pytest.mark.parametrize(
    ("options", "event", "cause"),
    [
        ({"column.exclude.list": "emial"}, change("c", None, ROW), "did you mean `Email`"),
        (
            {"column.mask": {"id": "hash"}},
            change("c", None, ROW),
            "key holds the hidden column `id`",
        ),
        (
            {"column.include.list": "qty"},
            change("c", None, ROW),
            "key holds the hidden column `id`",
        ),
        ({"column.exclude.list": "id"}, tombstone(1), "key holds the hidden column `id`"),
        *(
            (
                {"column.exclude.list": "email"},
                record(parsed(change("c", None, ROW).value), key),
                "key holds",
            )
            for key in (b"ann@example.com", b'"ann@example.com"', b"Struct{id=1,Email=ann}")
        ),
    ],
)
def test_what_cannot_be_hidden_halts(options, event, cause):
    rules = orders(options | {"dead-letter-topic": "dead", "ignore-parse-errors": True})
    assert cause in sift(rules, [event]).halt.cause


def test_a_misspelt_name_is_noticed_in_a_delete_unless_that_holds_only_its_key():
    rules = orders({"column.exclude.list": "emial"})
    assert "`emial`" in sift(rules, [change("d", ROW)]).halt.cause
    assert sift(rules, [change("d", {"id": 1})]).ops == ["d"]


def test_an_inherited_dead_letter_topic_gets_no_unmasked_record():
    rules = orders({"column.exclude.list": "email"}) | {"defaults": {"dead-letter-topic": "dead"}}
    result = sift(rules, [record(b'{"after":{"email":"ann@example.com"')])
    assert result.halt is not None and result.written == []


def every_format(secret, rng):
    """Records of each format that hold `secret` wherever a value can be copied."""
    row, other = ({"id": 1, "Email": secret, "qty": rng.randrange(9)} for _ in range(2))
    headers = {rng.choice(["Email", "email", "__email"]): secret, "trace": "1"}
    statement = f"UPDATE orders SET email = '{secret}'"
    fields = [
        {"field": "id", "type": "int32", "optional": False},
        {"field": "Email", "type": "string", "optional": False, "default": secret},
        {"field": "qty", "type": "int32", "optional": True},
    ]
    images = [{"field": name, "type": "struct", "fields": fields} for name in ("before", "after")]

    def wrapped(payload, fields):
        value = {"schema": {"type": "struct", "fields": fields}, "payload": payload}
        return record(value, {"id": 1}, headers)

    envelopes = [
        change(
            op, before, after, rng.choice(["mysql", "postgresql"]), headers=headers, query=statement
        )
        for op, before, after in [
            ("c", None, row),
            ("u", row, other),
            ("u", None, row),
            ("d", row, None),
        ]
    ]
    document = {"_id": 1, "Email": {"work": secret}, "qty": row["qty"]}
    mongodb = {
        "before": json.dumps(document),
        "after": json.dumps(document),
        "updateDescription": {"updatedFields": json.dumps({"Email.work": secret, "qty": 1})},
        "source": {"connector": "mongodb", "db": "shop", "collection": "orders"},
        "op": "u",
    }
    flat = row | {"__op": "u", "__deleted": "false", "__source_query": statement}
    yield "debezium-json", [*envelopes, tombstone(1, headers), tombstone(2, headers)]
    yield "debezium-json", [wrapped(parsed(one.value), images) for one in envelopes]
    yield "debezium-json", [wrapped(parsed(change("t").value), images)]
    yield "debezium-json", [record(mongodb, {"id": "1"})]
    yield "json", [record(flat, {"id": 1}, headers), wrapped(row, fields), wrapped(None, fields)]
    yield (
        "canal-json",
        [
            canal("INSERT", [row, other], sql=statement),
            canal("UPDATE", [row, other], [{"Email": secret}, {"qty": 5}], sql=statement),
            canal("QUERY", None, isDdl=False, sql=statement),
        ],
    )


def test_no_hidden_value_appears_anywhere():
    for seed in range(120):
        rng = random.Random(seed)
        secret = f"s{rng.getrandbits(64):x}"
        options = rng.choice(
            [{"column.exclude.list": "email"}, {"column.include.list": "id,_id,qty"}]
            + [{"column.mask": {"EMAIL": mask}} for mask in (None, "stars", "hash")]
        )
        for name, values in {
            "where": ["qty > 4", "CAST(Email AS INT) > 0"],
            "side-output": ["side"],
            "skipped.operations": ["d", "t"],
            "ignore-changes": ["qty"],
            "output.format": ["json"],
            "schema-include": [False],
            "encode.ignore-null-fields": [True],
        }.items():
            options |= {name: rng.choice(values)} if rng.random() < 0.4 else {}
        written = 0
        for format, records in every_format(secret, rng):
            result = sift({"defaults": options | {"format": format}}, records, TOPIC)
            seen = [(w.record.key, w.record.value, w.record.headers) for w in result.written]
            assert secret not in repr((seen, result.notices, result.halt)), (seed, options)
            written += len(seen)
        assert written or "where" in options, (seed, options)


def test_a_key_is_checked_again_when_its_columns_change():
    row = {"id": 1, "email": "a@example.com"}
    rekeyed = record(change("c", None, row).value, {"email": "a@example.com"})
    events = [change("c", None, row), change("c", None, row), rekeyed]
    halt = sift(orders({"column.exclude.list": "email"}), events).halt
    assert halt.offset == 2 and "hidden column `email`" in halt.cause


def test_a_statement_is_removed_even_if_its_name_is_escaped():
    event = change("c", None, {"id": 1, "email": "secret"}, query="INSERT 'secret'")
    event = event.with_value(event.value.replace(b'"query"', b'"\\u0071uery"'))
    (written,) = sift(orders({"column.exclude.list": "email"}), [event]).written
    assert b"secret" not in written.record.value


def test_each_image_of_an_update_gets_its_own_hash():
    old, new = ({"id": 1, "email": email} for email in ("a", "b"))
    events = [change("u", old, new), change("u", new, new)]
    first, second = sift(orders({"column.mask": {"email": "hash"}}), events).values
    assert first["before"] != first["after"] == second["before"] == second["after"]
