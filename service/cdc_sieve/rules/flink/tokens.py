"""Cuts a Flink SQL script into statements of tokens, whatever else the statements say."""

import re
from collections.abc import Iterator
from typing import Final, NamedTuple

_TOKEN: Final = re.compile(
    r"""
      (?P<blank> \s+ | (?:--|//|(?<![^\n])\#)[^\n]* | /\*.*?\*/ )
    | (?P<string> '(?:[^']|'')*+' )
    | (?P<quoted> `(?:[^`]|``)*+` | "(?:[^"\n]|"")*+" )
    | (?P<word> (?:\$\{[^{}\s']*+\}|[\w$])++ )
    | (?P<unclosed> ['`] | /\* )
    | (?P<sign> . )
    """,
    re.VERBOSE | re.DOTALL,
)
_UNCLOSED: Final = {"'": "string", "`": "quoted name", "/*": "comment"}


class ScriptError(Exception):
    """The message quotes nothing from the script, where any line may hold a password."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class Token(NamedTuple):
    """`kind` is string, quoted, word or sign; `text` is as written."""

    kind: str
    text: str
    line: int

    @property
    def keyword(self) -> str:
        return self.text.upper() if self.kind in ("word", "sign") else ""

    @property
    def value(self) -> str:
        if self.kind in ("word", "sign"):
            return self.text
        quote = self.text[0]
        return self.text[1:-1].replace(quote * 2, quote)


def statements(script: str) -> Iterator[list[Token]]:
    """A CREATE starts a statement even where the semicolon before it was left out."""
    statement: list[Token] = []
    for token in _tokens(script):
        starts = token.keyword == "CREATE" and bool(statement) and statement[-1].keyword != "SHOW"
        if (token.keyword == ";" or starts) and statement:
            yield statement
            statement = []
        if token.keyword != ";":
            statement.append(token)
    if statement:
        yield statement


def _tokens(script: str) -> Iterator[Token]:
    line = 1
    for found in _TOKEN.finditer(script):
        kind, text = found.lastgroup or "", found[0]
        if kind == "unclosed":
            raise ScriptError(line, f"a {_UNCLOSED[text]} is never closed, here or further up")
        if kind != "blank":
            yield Token(kind, text, line)
        line += text.count("\n")


def keywords(tokens: list[Token], start: int = 0, count: int = 1) -> str:
    return " ".join(token.keyword for token in tokens[start : start + count])


def bracketed(tokens: list[Token], start: int) -> tuple[list[list[Token]], int]:
    """The comma-separated items in the brackets that open at `start`, and the place after them."""
    items: list[list[Token]] = [[]]
    depth = angles = 0
    for at in range(start, len(tokens)):
        word = tokens[at].keyword
        depth += (word in ("(", "[")) - (word in (")", "]"))
        if word == "<" and tokens[at - 1].keyword in ("ROW", "MAP", "ARRAY", "MULTISET"):
            angles += 1
        elif word == ">" and angles:
            angles -= 1
        if depth == 0:
            return [item for item in items if item], at + 1
        if word == "," and depth == 1 and not angles:
            items.append([])
        elif at > start:
            items[-1].append(tokens[at])
    raise ScriptError(tokens[start].line, "a bracket is never closed")


def dotted_name(tokens: list[Token], start: int) -> tuple[str, int]:
    """The last part of `catalog.database.name`, and the place after it."""
    while keywords(tokens, start + 1) == ".":
        start += 2
    if start >= len(tokens) or tokens[start].kind not in ("word", "quoted"):
        raise ScriptError(tokens[min(start, len(tokens) - 1)].line, "expected a table's name")
    return tokens[start].value, start + 1
