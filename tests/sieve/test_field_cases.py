"""Inputs modelled on bug reports and connectors' source. The answers are model-labelled."""

import hmac
import json
from itertools import groupby

import pytest
from ruamel.yaml import YAML

from cdc_sieve.rules.diagnostics import RulesError
from tests.recorded import as_record, field_cases
from tests.sieve.driving import MASK_KEY, Result, sieve_for
from tests.sieve.following import everything_in, offered, option_lines

CASES = field_cases()
STARS = "********"


def hashed(text):
    return hmac.new(MASK_KEY, text.encode(), "sha256").hexdigest()


def rules_of(name):
    return YAML(typ="safe").load(CASES[name]["rules"])


def run(name, on_entry=None, rules=None):
    """`on_entry` adds options to the first table entry."""
    rules = rules or rules_of(name)
    if on_entry:
        next(iter(rules["tables"].values())).update(on_entry)
    sieve, result = sieve_for(rules), Result()
    for topic, lines in groupby(CASES[name]["records"], lambda line: line["topic"]):
        records = [as_record(line) for line in lines]
        result.add(records, sieve.sift(topic, 0, records))
    return result


def changes(result):
    assert result.halt is None
    return [value and (value["op"], value["after"] or value["before"]) for value in result.values]


UNTOUCHED = [
    "canal-absent-column-as-null",
    "canal-empty-old",
    "cell-is-null",
    "flat-mongo-missing-field",
    "mask-overwrites-toast-collection",
    "non-utf8-stdout",
    "null-text-tombstone",
    "oracle-number-declared-int",
    "outbox-string-payload",
    "time-unit-by-connector",
]
# What the halt says, and how many records are written before it.
HALTS = {
    "array-key-leak": ("key holds the hidden column `msisdn`", 0),
    "declared-name-case": ("spelt `LEDGER_CODE`", 0),
    "flat-db-without-schema": ("add.fields=db,schema,table", 0),
    "flat-table-unknown": ("add.fields=db,schema,table", 0),
    "foreign-envelope-as-flat": ("a GoldenGate envelope", 0),
    "hex-bytes-read-as-base64": ("binary.handling.mode", 0),
    "mongo-update-lookup-missed": ("deleted before it could", 1),
    "partial-update-deletes-row": ("value_capture_type", 1),
    "partition-misses-entry": ("comes on the topic of `pay.Payslips`", 0),
    "partitioned-table": ("publish.via.partition.root", 0),
    "renamed-column-declared": ("looks like a rename", 2),
    "ticdc-payload-key": ("key holds the hidden column `address`", 0),
}
FINAL_DELETES = {
    "lob-placeholder-in-before-halts": {"REPORT_NO": 14, "NARRATIVE": None},
    "opaque-key-delete-loses-id": {"plate": "VAN-031", "in_service": None},
    "sqlserver-lob-null-in-before": {"No": 45, "Stage": None, "SignedPdf": None},
    "full-identity-on-parent-only": {
        "id": 7,
        "user_id": 0,
        "status": "NEW",
        "total": "AA==",
        "note": None,
        "created_at": 1772445600000000,
        "updated_at": "1970-01-01T00:00:00Z",
    },
}


@pytest.mark.parametrize("name", UNTOUCHED)
def test_ordinary_records_pass_with_their_values(name):
    result = run(name)
    assert result.halt is None
    assert [json.loads(w.record.value) for w in result.written] == [
        json.loads(line["payload"]) for line in CASES[name]["records"]
    ]


@pytest.mark.parametrize("name", HALTS)
def test_what_cannot_be_done_right_halts(name):
    words, written = HALTS[name]
    result = run(name)
    assert words in result.said
    assert len(result.written) == written


@pytest.mark.parametrize("name", FINAL_DELETES)
def test_a_row_that_may_have_left_is_deleted_by_its_key(name):
    assert changes(run(name))[1:] == [("d", FINAL_DELETES[name]), None]


@pytest.mark.parametrize(
    ("name", "fates"),
    [
        ("canal-dml-statement", ["skipped"]),
        ("cassandra-range-delete-as-snapshot", ["skipped"]),
        ("json-encoded-op-header", ["skipped", "forwarded"]),
    ],
)
def test_the_operation_is_the_one_that_the_producer_means(name, fates):
    assert run(name).fates == fates


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("canal-dml-statement", {"skipped.operations": "c"}, "binlog_format=ROW"),
        (
            "cassandra-range-delete-as-snapshot",
            {"skipped.operations": "r", "output.format": "json"},
            "cannot express a range delete",
        ),
    ],
)
def test_a_change_that_names_no_rows_halts_where_rows_are_needed(name, options, words):
    assert words in run(name, options).said


@pytest.mark.parametrize(
    ("name", "secret", "written"),
    [
        ("canal-query-leak", "SAMPLE-J45", 1),
        ("flat-added-copy-leak", "TEST-LIC-0040", 1),
        ("mongo-nested-mask-leak", "555-0168", 1),
        ("statement-on-other-table", "1 Sample Road", 2),
    ],
)
def test_every_copy_of_a_hidden_value_goes(name, secret, written):
    result = run(name)
    assert (result.halt, len(result.written)) == (None, written)
    assert secret in str(CASES[name]["records"])
    assert secret not in everything_in(result)


def test_a_copy_of_the_row_keeps_what_is_not_hidden():
    (row,) = run("flat-added-copy-leak").values
    licence = hashed("TEST-LIC-0040")
    assert json.loads(row["__previous"]) == {"_id": "drv-40", "licence": licence, "points": 0}


def test_a_nested_field_is_masked_in_the_document_and_in_its_update():
    (event,) = run("mongo-nested-mask-leak").values
    mobile = hashed("+1-555-0168")
    assert json.loads(event["after"])["guardians"] == [{"role": "parent", "mobile": mobile}]
    assert json.loads(event["updateDescription"]["updatedFields"]) == {"guardians.0.mobile": mobile}


def test_canals_enum_is_its_label():
    assert [value["type"] for value in run("canal-enum-index").values] == ["INSERT", "DELETE"]
    rows = run("canal-enum-index", {"output.format": "json", "skipped.operations": "d"}).values
    assert rows == [{"ticket_no": 900, "severity": "urgent"}]


def test_the_connectors_own_placeholder_can_be_named():
    placeholder = "__toast_unavailable_value"
    named = {"unavailable.value.placeholder": placeholder}
    assert changes(run("custom-placeholder"))[0][1]["full_text"] == STARS
    assert changes(run("custom-placeholder", named))[0][1]["full_text"] == placeholder
    assert "did not send" in run("custom-placeholder", named | {"where": "full_text = ''"}).said


def test_a_key_only_delete_keeps_what_a_transform_added():
    _, delete, tombstone = run("flat-renamed-metadata-nulled").values
    assert tombstone is None
    assert delete == {
        "room_no": 214,
        "vacant": None,
        "__op": "d",
        "__file": "mysql-bin.000212",
        "__pos": 988,
        "__changed_at": 1780300800988,
        "__deleted": "true",
    }


def test_a_date_with_a_zero_day_keeps_its_digits():
    assert run("mysql-zero-in-date").values[0]["data"][0]["emigrated"] == "1904-06-00T00:00:00"


def test_text_under_a_string_schema_is_digits():
    assert changes(run("string-decimal-read-as-base64"))[0][1]["points"] == 4800


def test_hex_is_read_once_the_rules_say_so():
    name = "hex-bytes-read-as-base64"
    assert run(name, option_lines(run(name).halt)).fates == ["forwarded"]


def test_a_name_works_in_the_spelling_that_its_halt_gives():
    respelt = CASES["declared-name-case"]["rules"].replace("ledger_code", "LEDGER_CODE")
    assert run("declared-name-case", rules=respelt).fates == ["forwarded"]
    half = respelt.replace("LEDGER_CODE: ", "ledger_code: ")
    assert "`columns` names the column `ledger_code`" in run("declared-name-case", rules=half).said


def test_a_missed_lookup_can_be_set_aside_and_its_delete_follows():
    name = "mongo-update-lookup-missed"
    result = run(name, option_lines(run(name).halt))
    assert result.fates == ["forwarded", "dead-letter", "forwarded"]
    assert [w.value and w.value["op"] for w in result.written[2:]] == ["d", None]


@pytest.mark.parametrize(
    ("name", "secret", "fates"),
    [
        ("flat-db-without-schema", "12000", ["forwarded"]),
        ("flat-table-unknown", "TEST-PAN", ["forwarded"]),
        ("partition-misses-entry", "TEST-ACC", ["where"]),
        ("partitioned-table", "call first", ["where"]),
    ],
)
def test_the_offered_pattern_gives_a_lookalike_its_entrys_rules(name, secret, fates):
    rules = rules_of(name)
    rules["tables"] |= offered(run(name).halt)[0]
    result = run(name, rules=rules)
    assert (result.halt, result.fates) == (None, fates)
    assert secret not in everything_in(result)


def test_a_route_cannot_undo_a_filter_unawares():
    name = "route-where-replaces-default"
    with pytest.raises(RulesError, match=r"where\.inherited: and"):
        run(name)
    rules = rules_of(name)
    route = rules["tables"]["public.orders"]["routes"]["paid"]
    route["where.inherited"] = "and"
    assert run(name, rules=rules).fates == ["forwarded", "where"]
    route["where.inherited"] = "replace"
    assert run(name, rules=rules).fates == ["forwarded", "forwarded"]
