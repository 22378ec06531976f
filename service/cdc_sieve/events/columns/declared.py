"""Types as users declare them in `columns` and CAST, in Flink SQL's words."""

import re
from difflib import get_close_matches
from typing import Final

from cdc_sieve.events.columns.decimals import MAX_DIGITS
from cdc_sieve.events.columns.types import MAX_TYPE_DEPTH, ColumnType, Kind

_TOKEN: Final = re.compile(r"`(?:[^`]|``)+`|'(?:[^']|'')*'|[\w$]+|\S")

_KINDS: Final = {kind.value: kind for kind in Kind if kind is not Kind.ANY} | {
    "INTEGER": Kind.INT,
    "REAL": Kind.FLOAT,
    "DEC": Kind.DECIMAL,
    "NUMERIC": Kind.DECIMAL,
    "CHAR": Kind.STRING,
    "CHARACTER": Kind.STRING,
    "VARCHAR": Kind.STRING,
    "BINARY": Kind.BYTES,
    "VARBINARY": Kind.BYTES,
    "MULTISET": Kind.MAP,
}
# Flink refuses these databases' names too, but users will try them.
_FLINK_NAME_FOR: Final = {
    "TEXT": "STRING",
    "JSON": "STRING",
    "JSONB": "STRING",
    "UUID": "STRING",
    "BYTEA": "BYTES",
    "BLOB": "BYTES",
    "LONG": "BIGINT",
    "DATETIME": "TIMESTAMP",
    "TIMESTAMPTZ": "TIMESTAMP_LTZ",
}
_TIME_KINDS: Final = (Kind.TIME, Kind.TIMESTAMP, Kind.TIMESTAMP_LTZ)
_MAX_LENGTH: Final = 2**31 - 1


def parse_type(text: str) -> ColumnType:
    """Raise ValueError, saying what is wrong, for text that is not one type."""
    parser = _Parser(text)
    column = parser.type(0)
    if parser.peek():
        raise ValueError(f"unexpected {parser.peek()!r} after the type {column}")
    return column


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens: list[str] = _TOKEN.findall(text)[::-1]

    def type(self, depth: int) -> ColumnType:
        column = self._named_type(depth)
        while True:
            # As in Flink's formats, NOT NULL is not checked.
            if not self._take("NOT", "NULL"):
                self._take("NULL")
            if self._take("ARRAY"):
                column = ColumnType(Kind.ARRAY, element=column)
            elif self._take("MULTISET"):
                column = _multiset(column)
            else:
                return column
            depth = _deeper(depth)

    def _named_type(self, depth: int) -> ColumnType:
        name = self._next("a type").upper()
        kind = _KINDS.get(name)
        if kind is None:
            raise ValueError(_unknown_type(name))
        if kind is Kind.ROW:
            return self._row(_deeper(depth))
        if kind in (Kind.ARRAY, Kind.MAP):
            return self._collection(name, _deeper(depth))
        if kind is Kind.DECIMAL:
            return self._decimal()
        if kind in _TIME_KINDS:
            return self._time(kind)
        if kind in (Kind.STRING, Kind.BYTES) and name != kind.value:
            self._take("VARYING")
            return ColumnType(kind, self._parameter("length", 1, _MAX_LENGTH))
        if kind is Kind.DOUBLE:
            self._take("PRECISION")
        return ColumnType(kind)

    def _collection(self, name: str, depth: int) -> ColumnType:
        self._expect("<", f"after {name}")
        first = self.type(depth)
        if name == "MAP":
            self._expect(",", "between a map's key and value types")
            column = ColumnType(Kind.MAP, key=first, element=self.type(depth))
        else:
            column = ColumnType(Kind.ARRAY, element=first) if name == "ARRAY" else _multiset(first)
        self._expect(">", f"to close {name}")
        return column

    def _row(self, depth: int) -> ColumnType:
        closing = ")" if self._take("(") else ">"
        if closing == ">":
            self._expect("<", "after ROW")
        fields: dict[str, ColumnType] = {}
        while not self._take(closing):
            if fields:
                self._expect(",", f"or {closing!r} after a field")
            name = self._field_name()
            if name in fields:
                raise ValueError(f"ROW has two fields named {name!r}")
            fields[name] = self.type(depth)
            if self.peek().startswith("'"):
                self._next("a comment")
        return ColumnType(Kind.ROW, fields=tuple(fields.items()))

    def _field_name(self) -> str:
        token = self._next("a field name")
        if len(token) > 1 and token[0] == "`":
            return token[1:-1].replace("``", "`")
        if not token.replace("$", "_").isidentifier():
            raise ValueError(f"expected a field name, found {token!r}")
        return token

    def _decimal(self) -> ColumnType:
        precision, scale = 10, 0
        if self._take("("):
            precision = self._number("precision", 1, MAX_DIGITS)
            scale = self._number("scale", 0, precision) if self._take(",") else 0
            self._expect(")", "to close DECIMAL")
        return ColumnType(Kind.DECIMAL, precision, scale)

    def _time(self, kind: Kind) -> ColumnType:
        precision = self._parameter("precision", 0, 9)
        if self._take("WITH", "LOCAL", "TIME", "ZONE") or self._take("WITH", "TIME", "ZONE"):
            if kind is Kind.TIME:
                return ColumnType(kind, precision, zoned=True)
            return ColumnType(Kind.TIMESTAMP_LTZ, precision)
        if kind is not Kind.TIMESTAMP_LTZ:
            self._take("WITHOUT", "TIME", "ZONE")
        return ColumnType(kind, precision)

    def _parameter(self, what: str, low: int, high: int) -> int | None:
        if not self._take("("):
            return None
        number = self._number(what, low, high)
        self._expect(")", f"after the {what}")
        return number

    def _number(self, what: str, low: int, high: int) -> int:
        token = self._next(f"a {what}")
        if not (token.isdecimal() and len(token) <= 10 and low <= int(token) <= high):
            raise ValueError(f"the {what} must be from {low} to {high}, not {token!r}")
        return int(token)

    def peek(self) -> str:
        return self._tokens[-1].upper() if self._tokens else ""

    def _next(self, what: str) -> str:
        if not self._tokens:
            raise ValueError(f"expected {what}, but the text ends")
        return self._tokens.pop()

    def _take(self, *words: str) -> bool:
        if [token.upper() for token in self._tokens[: -len(words) - 1 : -1]] != list(words):
            return False
        del self._tokens[-len(words) :]
        return True

    def _expect(self, mark: str, where: str) -> None:
        if not self._take(mark):
            found = repr(self._tokens[-1]) if self._tokens else "the end"
            raise ValueError(f"expected {mark!r} {where}, found {found}")


def _deeper(depth: int) -> int:
    if depth >= MAX_TYPE_DEPTH:
        raise ValueError(f"types nest more than {MAX_TYPE_DEPTH} deep")
    return depth + 1


def _multiset(element: ColumnType) -> ColumnType:
    """In JSON it is a map from each element to its count."""
    return ColumnType(Kind.MAP, key=element, element=ColumnType(Kind.INT))


def _unknown_type(name: str) -> str:
    nearest = _FLINK_NAME_FOR.get(name) or next(iter(get_close_matches(name, _KINDS, 1)), None)
    if nearest is not None:
        return f"unknown type {name!r}; did you mean {nearest}?"
    known = ", ".join(kind.value for kind in Kind if kind is not Kind.ANY)
    return f"unknown type {name!r}; the types are {known}"
