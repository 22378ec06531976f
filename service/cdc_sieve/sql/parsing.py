"""Text to tree, with an error that points at the characters at fault."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Final

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from cdc_sieve.sql.errors import SqlError, suggestion
from cdc_sieve.sql.syntax import Node, excerpt

MAX_LENGTH: Final = 1_000_000
MAX_DEPTH: Final = 100

_TOO_DEEP: Final = f"the predicate is nested more than {MAX_DEPTH} levels deep"
# No level of nesting holds more than this many symbols on the parser's stack.
_SYMBOLS_PER_LEVEL: Final = 10

_OPERATORS: Final = ("AND", "OR", "NOT", "IS", "IN", "BETWEEN", "LIKE", "SIMILAR", "ESCAPE")
_CASE_WORDS: Final = ("CASE", "WHEN", "THEN", "ELSE", "END")
_LINKS: Final = (
    "AS",
    "DEFAULT",
    "DISTINCT",
    "FOR",
    "FROM",
    "OVERLAPS",
    "PLACING",
    "RETURNING",
    "TO",
)
_RESERVED: Final = {
    **{word: word for word in _OPERATORS + _CASE_WORDS + _LINKS},
    **dict.fromkeys(("TRUE", "FALSE", "NULL"), "TRUTH"),
    **dict.fromkeys(("BOTH", "LEADING", "TRAILING"), "SIDE"),
    **dict.fromkeys(("SYMMETRIC", "ASYMMETRIC"), "SYMMETRY"),
}

# What users of other databases write, by how the text at fault begins.
_HINTS: Final = {
    "==": "write = to compare",
    "<=>": "write IS NOT DISTINCT FROM",
    "::": "write CAST(value AS type)",
    "&&": "write AND",
    "->": "read JSON text with JSON_VALUE(column, '$.path')",
    "!": "write NOT",
    '"': "text goes in 'single quotes' and a name in `backticks`",
    "'": "the quote is never closed",
    "`": "the backtick is never closed",
    "~": "write REGEXP(text, pattern)",
    "ILIKE": "write LOWER(text) LIKE pattern",
    "RLIKE": "write REGEXP(text, pattern)",
    "REGEXP ": "write REGEXP(text, pattern)",
    "SELECT ": "a predicate sees one row, so it has no subqueries",
    "WHERE ": "leave out the word WHERE",
}


class _ReservedWords:
    always_accept = ()

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        after_dot = False
        for token in stream:
            if token.type == "NAME" and not after_dot:
                token.type = _RESERVED.get(token.upper(), "NAME")
            after_dot = token == "."
            yield token


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(
        grammar,
        start="any_of",
        parser="lalr",
        lexer="basic",
        postlex=_ReservedWords(),
        keep_all_tokens=True,
        maybe_placeholders=False,
    )


def parse(text: str) -> Node:
    if len(text) > MAX_LENGTH:
        message = f"the predicate is longer than {MAX_LENGTH:,} characters"
        raise SqlError(message, MAX_LENGTH, len(text))
    parser = _parser().parse_interactive(text)
    previous = Token("START", "", 0, end_pos=0)
    try:
        for token in _parser().lex(text):
            parser.feed_token(token)
            if len(parser.parser_state.state_stack) > MAX_DEPTH * _SYMBOLS_PER_LEVEL:
                raise SqlError(_TOO_DEEP, *_span(token))
            previous = token
        tree = parser.feed_eof(previous)  # type: ignore[no-untyped-call]  # lark leaves it untyped
    except UnexpectedCharacters as error:
        start = error.pos_in_stream or 0
        raise _unexpected(text, (start, start + 1), previous, "") from None
    except UnexpectedToken as error:
        acceptable = parser.accepts()  # type: ignore[no-untyped-call]  # lark leaves it untyped
        raise _misplaced(text, error.token, previous, acceptable) from None
    return _node(tree, text, 0)


def _span(item: Token | Node) -> tuple[int, int]:
    if isinstance(item, Node):
        return item.start, item.end
    return item.start_pos or 0, item.end_pos or 0


def _node(tree: Tree[Token], text: str, depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise SqlError(_TOO_DEEP, 0, len(text))
    items = [
        child if isinstance(child, Token) else _node(child, text, depth + 1)
        for child in tree.children
    ]
    parts = tuple(item for item in items if isinstance(item, Node))
    words = tuple(str(item) for item in items if isinstance(item, Token))
    return Node(str(tree.data), words, parts, text, _span(items[0])[0], _span(items[-1])[1])


def _misplaced(text: str, token: Token, previous: Token, acceptable: set[str]) -> SqlError:
    if token.type == "$END":
        if not previous:
            return SqlError("the predicate is empty", 0, len(text))
        closers = {"END": "END", "RPAR": ")", "RSQB": "]"}
        missing = [word for name, word in closers.items() if name in acceptable]
        lack = f"a closing {missing[0]}" if len(missing) == 1 else "more"
        message = f"the predicate ends after {excerpt(previous)}, where it needs {lack}"
        return SqlError(message, *_span(previous))
    hint = ""
    if token.type == "NAME":
        hint = suggestion(token, _OPERATORS + _CASE_WORDS)
    elif token.upper() in _RESERVED and "QUOTED_NAME" in acceptable:
        hint = f"; a value belongs here, and a column of that name is written `{token}`"
    return _unexpected(text, _span(token), previous, hint)


def _unexpected(text: str, span: tuple[int, int], previous: Token, hint: str) -> SqlError:
    start, end = span
    for begin in (start, _span(previous)[0]):
        for spelling, advice in _HINTS.items():
            is_whole_token = begin < start and spelling in "'`"
            if text[begin : begin + len(spelling)].upper() == spelling and not is_whole_token:
                found = spelling.strip()
                return SqlError(f"unexpected {found}; {advice}", begin, begin + len(found))
    return SqlError(f"unexpected {excerpt(text[start:end])}{hint}", start, end)
