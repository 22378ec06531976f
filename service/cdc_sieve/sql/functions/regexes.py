"""Functions that take a regular expression in Java's syntax."""

from typing import Any, Final

from cdc_sieve.events.columns.types import ColumnType, Kind
from cdc_sieve.sql.functions.signatures import plain
from cdc_sieve.sql.functions.text import joined
from cdc_sieve.sql.patterns import regex, searcher
from cdc_sieve.sql.types import BOOLEAN, INT, STRING, array_of


def _extract(text: str, pattern: Any, group: int = 0) -> str | None:
    found = pattern.search(text) if 0 <= group <= pattern.groups else None
    return None if found is None else found.group(group)


def _extract_all(text: str, pattern: Any, group: int = 1) -> list[str | None] | None:
    if not 0 <= group <= pattern.groups:
        return None
    return [text[start:end] if start >= 0 else None for start, end in _spans(text, pattern, group)]


def _spans(text: str, pattern: Any, group: int = 0) -> list[tuple[int, int]]:
    # RE2's wrapper can report one empty match twice.
    return list({found.span(): found.span(group) for found in pattern.finditer(text)}.values())


def _between_matches(text: str, pattern: Any) -> list[str]:
    edges = [0, *(edge for span in _spans(text, pattern) for edge in span), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _position(text: str, pattern: Any) -> int:
    found = pattern.search(text)
    return 0 if found is None else found.start() + 1


def _text_to_map(text: str, pairs: Any = None, key_end: Any = None) -> dict[str, str | None]:
    entries: dict[str, str | None] = {}
    pieces = _between_matches(text, pairs or regex(","))
    while len(pieces) > 1 and not pieces[-1]:
        pieces.pop()
    for piece in pieces:
        found = (key_end or regex("=")).search(piece)
        entries[piece[: found.start()] if found else piece] = found and piece[found.end() :]
    return entries


FUNCTIONS: Final = (
    plain(
        "REGEXP(text, pattern)",
        BOOLEAN,
        lambda text, occurs_in: occurs_in(text),
        "Whether the pattern occurs anywhere",
        pattern=searcher,
    ),
    plain(
        "REGEXP_EXTRACT(text, pattern[, group])",
        STRING,
        _extract,
        "The first match, or a group of it",
        pattern=regex,
    ),
    plain("REGEXP_SUBSTR(text, pattern)", STRING, _extract, "The first match", pattern=regex),
    plain(
        "REGEXP_EXTRACT_ALL(text, pattern[, group])",
        array_of(STRING),
        _extract_all,
        "That group, or else the first, of every match",
        pattern=regex,
    ),
    plain(
        "REGEXP_REPLACE(text, pattern, replacement)",
        STRING,
        lambda text, pattern, replacement: joined(replacement, _between_matches(text, pattern)),
        "With every match replaced",
        pattern=regex,
    ),
    plain(
        "REGEXP_COUNT(text, pattern)",
        INT,
        lambda text, pattern: len(_spans(text, pattern)),
        "The number of matches",
        pattern=regex,
    ),
    plain(
        "REGEXP_INSTR(text, pattern)",
        INT,
        _position,
        "Where the first match is, or 0",
        pattern=regex,
    ),
    plain(
        "STR_TO_MAP(text[, pattern, pattern])",
        ColumnType(Kind.MAP, key=STRING, element=STRING),
        _text_to_map,
        "A map from text such as `a=1,b=2`; the patterns stand for `,` and `=`",
        pattern=regex,
    ),
)
