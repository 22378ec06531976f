"""Whatever a column holds, reading or rewriting it gives a value or a FieldError."""

import json
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from cdc_sieve.events.columns.types import EXTENDED_JSON
from cdc_sieve.events.columns.writing import Style
from cdc_sieve.events.errors import FieldError
from cdc_sieve.events.formats import Format
from tests.events.columns.spelling import declared, decode, read, rewrite

REWRITTEN = [
    "BOOLEAN",
    "INT",
    "FLOAT",
    "DECIMAL(9,2)",
    "DATE",
    "TIME(3)",
    "TIMESTAMP(3)",
    "TIMESTAMP_LTZ(9)",
]
REWRITTEN += ["ARRAY<DATE>", "MAP<DOUBLE,TIME(6)>", "ROW<value STRING, scale BYTES>"]
STREAMS = [{}, {"format": Format.CANAL}, {"connector": "mongodb"}]
COLUMNS = [EXTENDED_JSON, *(declared(text, **stream) for text in REWRITTEN for stream in STREAMS)]

KEYS = "scale value year month day hour minute second nanos offsetSeconds specialValue base64"
KEYS += " $date $oid $numberLong $numberDecimal $numberDouble $binary $type $undefined"
TEXTS = ["", "AA==", "-0", "1e999999999", "NaN", "infinity", "0000-00-00", "999:59:59-18", "é"]
TEXTS += ["-999999999-01-01", "+999999999-12-31T24:00-18:00", "__debezium_unavailable_value"]
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.sampled_from(TEXTS)
    | st.text("0123456789+-.:eETZ ", max_size=12),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, min_size=1, max_size=2)
    ),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(JSON.map(json.dumps))
def test_no_value_escapes_as_another_error_or_as_broken_json(text):
    for column in COLUMNS:
        with suppress(FieldError):
            read(column, text)
        errors = []
        written = decode(rewrite(column, text, Style("SQL", True, True, True), errors.append))
        assert written is not None or errors or text == "null" or "$" in text
