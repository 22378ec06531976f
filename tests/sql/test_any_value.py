"""Whatever a row holds, a predicate gives an answer or a RecordError, and never crashes."""

import random
from contextlib import suppress
from decimal import Decimal

import pytest

from cdc_sieve.events.columns.declared import parse_type
from cdc_sieve.events.columns.types import EXTENDED_JSON
from cdc_sieve.events.errors import RecordError, RulesMismatchError
from cdc_sieve.sql.calendar import UNITS
from cdc_sieve.sql.errors import SqlError
from cdc_sieve.sql.functions.catalog import BY_NAME
from cdc_sieve.sql.predicate import parse_predicate

TEXTS = ["", "a,b", "é🙂", "7", "(", "%_", "$.a[0]", "UTF-8", "UTC", "yyyy", '{"a":[1]}', "NaN"]
MOMENTS = ["2024-01-31 10:15:30", "0001-01-01 00:00:00", "infinity", "0000-00-00 00:00:00"]
VALUES = {
    "BOOLEAN": [True, False],
    "SMALLINT": [0, 1],
    "BIGINT": [0, 1, -1, 3, 2**63 - 1, -(2**63)],
    "DECIMAL(38, 10)": ["0", "-2.5", "NaN", "Infinity", "9" * 28],
    "FLOAT": ["0.1", "3e38", "NaN"],
    "DOUBLE": ["0", "-0.5", "1e308", "NaN", "-Infinity"],
    "STRING": TEXTS + MOMENTS,
    "BYTES": ["", "/w=="],
    "DATE": ["2024-01-31", "-infinity"],
    "TIME(3)": ["10:15:30", "24:00:00", "-01:00:00"],
    "TIMESTAMP(3)": MOMENTS,
    "ARRAY<INT>": [[], [2, None, 1]],
    "ARRAY<ARRAY<STRING>>": [[["a"], None]],
    "MAP<STRING, INT>": [{}, {"a": 1, "b": None}],
    "MAP<INT, DATE>": [{"1": "2024-01-31"}],
    "ROW<a INT>": [{"a": None}, {"a": 1}],
}
UNTYPED_VALUES = [
    *TEXTS,
    *(True, 0, 2, -1, 10**30, Decimal("2.5"), Decimal("1e999999999"), {"$numberDouble": "NaN"}),
    *([], [1, "a", None, [1], {"a": 1}], {"a": {"$date": 0}}, {"$date": 0}, {"$binary": "AA=="}),
]
COLUMNS = [(parse_type(name), values) for name, values in VALUES.items()]
OPERATORS = [
    *(f"a {symbol} b" for symbol in ["=", "<", "+", "*", "/", "%", "||", "LIKE", "SIMILAR TO"]),
    *(f"{cast}(a AS {name})" for name in VALUES for cast in ["CAST", "TRY_CAST"]),
    *("-a", "NOT a", "a[b]", "a.a", "ARRAY[a, b]", "MAP[a, b]", "a IN (b, 1, '1')", "a IS JSON"),
    *("a IS DISTINCT FROM b", "a + b * INTERVAL '1' HOUR", "TRIM(a FROM b)"),
    "JSON_VALUE(a, b RETURNING INT DEFAULT c ON ERROR)",
]


def calls(chance):
    for name, forms in BY_NAME.items():
        for signature in (function.signature for function in forms):
            for count in range(1, 5):
                separators = signature.separators(count)
                if name != "TRIM" and signature.accepts(count, separators):
                    words = [
                        chance.choice(UNITS) if parameter == "unit" else column
                        for parameter, column in zip(
                            signature.parameters(count), "abcd", strict=False
                        )
                    ]
                    rest = zip(separators, words[1:], strict=True)
                    yield f"{name}({words[0]} {' '.join(map(' '.join, rest))})"


def column(chance):
    return (EXTENDED_JSON, UNTYPED_VALUES) if chance.random() < 0.4 else chance.choice(COLUMNS)


@pytest.mark.parametrize(
    "seed", [1, *(pytest.param(n, marks=pytest.mark.soak) for n in range(2, 30))]
)
def test_no_mix_of_types_and_values_crashes(seed):
    chance = random.Random(seed)
    answered = 0
    for expression in [*OPERATORS, *calls(chance)]:
        try:
            predicate = parse_predicate(f"CAST(({expression}) AS STRING) <> ''", {})
        except SqlError as error:
            assert "is not a length of time" in error.message
            continue
        for _ in range(25):
            columns = {name: column(chance) for name in predicate.columns}
            with suppress(RulesMismatchError):
                test = predicate.bind({name: type_ for name, (type_, _) in columns.items()})
                for _ in range(8):
                    with suppress(RecordError):
                        row = [chance.choice([*values, None]) for _, values in columns.values()]
                        answered += test(row) is True
    assert answered > 5000
