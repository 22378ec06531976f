"""Model-written predicates, against the answers that real Flink gave."""

import json
from decimal import Decimal

import pytest

from cdc_sieve.events.errors import RecordError, RulesMismatchError
from cdc_sieve.sql.errors import SqlError
from tests.recorded import flink_cases
from tests.sql.evaluating import evaluate

CASES = flink_cases("flink-where")

# Where Flink's answer is wrong, and what is right.
CORRECTED = {
    "ok = 'true'": True,
    "imax + 1 < 0": False,
    "tiny + tiny = -2": False,
    "CAST(big AS INT) = 1": RecordError,
    "REGEXP(name, '(')": SqlError,
    "flt = dbl": False,
    "nan = nan2": True,
    "multi LIKE 'one_two'": True,
    "emoji > 'a\uff5e'": True,
    r"REGEXP_REPLACE(name, '(\w+) (\w+)', '$2 $1') = 'Holt Mira'": True,
    r"REGEXP_REPLACE(name, '(\w+) (\w+)', '$2 $1') = '$2 $1'": False,
}
READS_THE_CLOCK = {"ltz < CURRENT_TIMESTAMP - INTERVAL '1' DAY": SqlError, "ts < NOW()": SqlError}
# Flink refuses or fails these, though they have one plain meaning.
BEYOND_FLINK = {
    "qty != 8": True,
    "ok = 1": True,
    "qty = '7'": True,
    "qty = digits": True,
    "ts > '2024-01-31T10:00:00'": True,
    "ts > TIMESTAMP '2024-01-31T10:00:00'": True,
    "ts > DATE '2024-01-31'": True,
    "ts = d": False,
    "ts + INTERVAL '100' DAY > later": True,
    "CAST(iso_text AS TIMESTAMP(3)) < ts": True,
    "attrs.tier = 'gold'": True,
    "value = 1": True,
}
DIFFERENCES = CORRECTED | READS_THE_CLOCK | BEYOND_FLINK


def outcome(where, case):
    row = json.loads(json.dumps(case["row"]), parse_float=Decimal)
    try:
        return evaluate(where, row, case["columns"])
    except (SqlError, RulesMismatchError, RecordError) as error:
        return type(error)


# An unknown column is the sieve's to report: a predicate is only told of those that exist.
@pytest.mark.parametrize(
    "case", [case for case in CASES if case["where"] != "userid = 9"], ids=lambda case: case["id"]
)
def test_a_predicate_gives_flinks_answer(case):
    ours = outcome(case["where"], case)
    if case["where"] in DIFFERENCES:
        assert ours is DIFFERENCES[case["where"]]
    elif isinstance(case["flink"], dict):
        assert ours in (SqlError, RulesMismatchError, RecordError)
    else:
        assert ours is case["flink"]


def test_every_listed_difference_is_a_case_in_which_flink_differs():
    flink = {case["where"]: case["flink"] for case in CASES}
    assert [where for where, ours in DIFFERENCES.items() if flink[where] is ours] == []
