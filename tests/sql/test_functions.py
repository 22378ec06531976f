"""Model-written expressions, against the text that Flink 2.2.0 gave for each.

The first line of the cases is the table. Flink ran `SELECT CAST((expression) AS STRING)` on it in
UTC, reading the row from a JSON file so that nothing was folded into a constant.
"""

import json
import re
from decimal import Decimal

import pytest

from cdc_sieve.sql.functions.catalog import BY_NAME
from tests.recorded import flink_cases
from tests.sql.evaluating import declared, evaluate

TABLE, *CASES = flink_cases("flink-expressions")
TYPES = declared(TABLE["columns"])
ROW = json.loads(json.dumps(TABLE["row"]), parse_float=Decimal)

# Our answers, where docs/sql.md says that they differ from Flink's.
DIFFERENCES = {
    "name LIKE ''": "FALSE",
    "REGEXP_REPLACE(line,'d$','x')": "end\n",
    "flt + dbl": "0.20000000149011612",
    "flt = 0.1E0": "FALSE",
    "NOT (nan > 1)": "TRUE",
    "CAST(big AS FLOAT)": "9.007199E15",
    "CAST(ts AS TIME(3))": "10:15:30.250",
    "frac > 4": "TRUE",
    "qty >= '7.5'": "FALSE",
    "ts = '2024-01-31 10:15:30.2509'": "FALSE",
    "ts + INTERVAL '1' WEEK": "2024-02-07 10:15:30.250",
    "ts + INTERVAL '1' QUARTER": "2024-04-30 10:15:30.250",
    "CEIL(TIMESTAMPADD(DAY,1,ts) TO MONTH)": "2024-03-01 00:00:00.000",
    "holes = ARRAY[1,n]": "TRUE",
}
# Worked out from each function's definition; Flink was not asked, or gave no value.
WITHOUT_FLINK = {
    "LAST_DAY(d + INTERVAL '1' DAY)": "2024-02-29",
    "MAP_UNION(attrs, MAP['tier', 'x'])['tier']": "x",
    "MAP_FROM_ARRAYS(tags, holes)['red']": "1",
    "MAP_ENTRIES(attrs)[1].value": "gold",
    "ROW(qty, name) = (7, 'Mira Holt')": "TRUE",
    "name || qty || ok": "Mira Holt7TRUE",
    r"REGEXP_REPLACE(name, '(M)(x)?', '\$1$2$1$3')": "$1M$3ira Holt",
    "SUBSTRING(SHA224(blank), 1, 8) || SUBSTRING(SHA384(blank), 1, 8)": "d14a028c38b060a7",
    "SUBSTRING(SHA512(blank), 1, 8)": "cf83e135",
    "COS(z) + TAN(z) + ASIN(z) + ATAN(z) + SINH(z) + COSH(z) + TANH(z)": "2.0",
    "ARRAY[COT(z), SINH(-imax), COSH(-imax)]": "[Infinity, -Infinity, Infinity]",
    "ARRAY[QUARTER(ts), DAYOFMONTH(ts), MINUTE(ts), SECOND(ts)]": "[1, 31, 15, 30]",
}
EXPECTED = {case["expression"]: case["flink"] for case in CASES} | DIFFERENCES | WITHOUT_FLINK


@pytest.mark.parametrize("expression", EXPECTED)
def test_an_expression_gives_the_expected_text(expression):
    seen = []
    evaluate(f"see(CAST(({expression}) AS STRING))", ROW, TYPES, {"see": seen.append})
    assert seen == [EXPECTED[expression]]


def test_every_listed_difference_is_a_case_in_which_flink_differs():
    flink = {case["expression"]: case["flink"] for case in CASES}
    assert [text for text, ours in DIFFERENCES.items() if flink[text] == ours] == []


def test_every_function_is_in_some_case():
    texts = [*EXPECTED, *(case["where"] for case in flink_cases("flink-where"))]
    called = set(re.findall(r"(\w+)\(", " ".join(texts)))
    untried = [
        function.signature.text
        for forms in BY_NAME.values()
        for function in forms
        if called.isdisjoint(function.signature.names)
    ]
    assert untried == []
