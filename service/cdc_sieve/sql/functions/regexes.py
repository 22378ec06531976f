"""Functions that take a regular expression in Java's syntax."""

import re
from collections.abc import Iterator
from typing import Any, Final

from cdc_sieve.events.columns.types import ColumnType, Kind
from cdc_sieve.sql.functions.signatures import plain
from cdc_sieve.sql.patterns import regex, searcher
from cdc_sieve.sql.rendering import check_length
from cdc_sieve.sql.types import BOOLEAN, INT, STRING, array_of


def _extract(text: str, pattern: Any, group: int = 0) -> str | None:
    found = pattern.search(text) if 0 <= group <= pattern.groups else None
    return None if found is None else found.group(group)


def _matches(text: str, pattern: Any) -> Iterator[Any]:
    previous = None
    for found in pattern.finditer(text):
        # RE2's wrapper can report one empty match twice.
        if found.span() != previous:
            yield found
        previous = found.span()


def _extract_all(text: str, pattern: Any, group: int = 1) -> list[str | None] | None:
    if not 0 <= group <= pattern.groups:
        return None
    return [found.group(group) for found in _matches(text, pattern)]


def _replace(text: str, pattern: Any, replacement: str) -> str:
    """`$1` stands for a group if the pattern has it, and `\\$` for a dollar sign."""
    # Fixed text and group numbers alternate.
    template = re.split(rf"(?<!\\)\$([0-{min(pattern.groups, 9)}])", replacement)
    template[::2] = [fixed.replace(r"\$", "$") for fixed in template[::2]]
    pieces = []
    position = length = 0
    for found in _matches(text, pattern):
        new = [found.group(int(one)) or "" if at % 2 else one for at, one in enumerate(template)]
        length += sum(map(len, new))
        check_length(length)
        pieces += [text[position : found.start()], *new]
        position = found.end()
    return "".join(pieces) + text[position:]


def _between_matches(text: str, pattern: Any) -> list[str]:
    edges = [0, *(edge for found in _matches(text, pattern) for edge in found.span()), len(text)]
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
        _replace,
        "With every match replaced; `$1` to `$9` stand for groups",
        pattern=regex,
    ),
    plain(
        "REGEXP_COUNT(text, pattern)",
        INT,
        lambda text, pattern: sum(1 for _ in _matches(text, pattern)),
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
