"""Random predicates in the SQL that SQLite shares with Flink give SQLite's answers."""

import random
import sqlite3
from contextlib import closing

import pytest

from cdc_sieve.events.columns.types import UNTYPED
from cdc_sieve.sql.predicate import parse_predicate
from tests.sql.evaluating import declared

COLUMNS = "a INT, b INT, s STRING, t STRING"
INTEGERS = [None, -7, -1, 0, 1, 2, 3, 10]
TEXTS = [None, "", "a", "A", "ab", "a b ", "ba%", "a_b", "é", "a\nb", "it's"]
PATTERNS = ["%", "a%", "%b", "%a%", "_", "a_b", "a!_b", "%!%", "_%_", "a%b%", "", "a", "A%"]
COMPARISONS = ["=", "<>", "!=", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"]

# In a form, {i} is an integer, {t} is text, {c} a condition, and {x} one of the first two.
CHOICES = [
    "COALESCE({x}, {x})",
    "NULLIF({x}, {x})",
    "CASE WHEN {c} THEN {x} WHEN {c} THEN {x} END",
    "CASE {i} WHEN {i} THEN {x} ELSE {x} END",
]
FORMS = {
    "i": [
        *CHOICES,
        "({i} + {i} * {i})",
        "({i} - {i} - {i})",
        "({i} / NULLIF({i}, 0))",
        "({i} % NULLIF({i}, 0))",
        "(- {i})",
        "ABS({i})",
    ],
    "t": [*CHOICES, "({t} || {t})", "TRIM({t})", "REPLACE({t}, 'a', 'bb')", "SUBSTR({t}, 2, 2)"],
    "c": [
        *(f"({{x}} {symbol} {{x}})" for symbol in COMPARISONS),
        "({c} AND {c} OR NOT {c})",
        "({c} OR {c} AND {c})",
        "(NOT {c} AND {c})",
        "({c} IS {not}TRUE)",
        "({c} IS {not}FALSE)",
        "({x} IS {not}NULL)",
        "({x} {not}BETWEEN {x} AND {x})",
        "({x} {not}IN ({x}, {x}, {x}))",
        "({t} {not}LIKE {pattern} ESCAPE '!')",
        "(a = {integer} OR a = {integer} OR b = {integer})",
        "(a <> {integer} AND a <> {integer})",
    ],
}


def literal(value):
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else str(value)


class Filling:
    """Gives each mention of a placeholder an expression of its own."""

    def __init__(self, chance, sort, depth):
        self.chance, self.sort, self.depth = chance, sort, depth

    def __getitem__(self, name):
        if name == "not":
            return self.chance.choice(["", "NOT "])
        if name in ("pattern", "integer"):
            return literal(self.chance.choice(PATTERNS if name == "pattern" else INTEGERS))
        return expression(self.chance, self.sort if name == "x" else name, self.depth - 1)


def expression(chance, sort, depth):
    if sort != "c" and (depth <= 0 or chance.random() < 0.5):
        names, values = ("ab", INTEGERS) if sort == "i" else ("st", TEXTS)
        return chance.choice([*names, literal(chance.choice(values))])
    form = chance.choice(FORMS[sort] if depth > 0 else FORMS["c"][: len(COMPARISONS)])
    return form.format_map(Filling(chance, chance.choice("it") if sort == "c" else sort, depth))


@pytest.mark.skipif(sqlite3.sqlite_version_info < (3, 39), reason="needs IS DISTINCT FROM")
@pytest.mark.parametrize("seed", range(4))
def test_typed_and_untyped_columns_give_sqlites_answer(seed):
    chance = random.Random(seed)
    rows = [[*chance.choices(INTEGERS, k=2), *chance.choices(TEXTS, k=2)] for _ in range(25)]
    answers = set()
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("PRAGMA case_sensitive_like = ON")
        database.execute("CREATE TABLE sample (a INTEGER, b INTEGER, s TEXT, t TEXT)")
        database.executemany("INSERT INTO sample VALUES (?, ?, ?, ?)", rows)
        for _ in range(150):
            where = expression(chance, "c", 3)
            found = database.execute(f"SELECT {where} FROM sample ORDER BY rowid")
            expected = [None if value is None else bool(value) for (value,) in found]
            answers.update(expected)
            predicate = parse_predicate(where, {})
            read = [[row["abst".index(name)] for name in predicate.columns] for row in rows]
            for types in (declared(COLUMNS), dict.fromkeys("abst", UNTYPED)):
                assert list(map(predicate.bind(types), read)) == expected, where
    assert answers == {True, False, None}
