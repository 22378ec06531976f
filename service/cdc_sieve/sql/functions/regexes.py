"""Functions that take a regular expression in Java's syntax."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, Final

from cdc_sieve.events.columns.types import ColumnType, Kind
from cdc_sieve.sql.functions.signatures import plain
from cdc_sieve.sql.limits import ELEMENT_BYTES, hold, paced
from cdc_sieve.sql.patterns import Regex, regex, searcher
from cdc_sieve.sql.rendering import joined
from cdc_sieve.sql.types import BOOLEAN, INT, STRING, array_of


def _extract(text: str, pattern: Regex, group: int = 0) -> str | None:
    found = pattern.search(text) if 0 <= group <= pattern.groups else None
    return None if found is None else found.group(group)


def _extract_all(text: str, pattern: Regex, group: int = 1) -> list[str | None] | None:
    if not 0 <= group <= pattern.groups:
        return None
    return [found.group(group) for found in _kept_matches(text, pattern)]


def _kept_matches(text: str, pattern: Regex) -> Iterator[Any]:
    for found in pattern.matches(text):
        hold(ELEMENT_BYTES)
        yield found


def _replace(text: str, pattern: Regex, replacement: str) -> str:
    """`$1` stands for a group if the pattern has it, and `\\$` for a dollar sign."""
    hold(replacement.count("$") * ELEMENT_BYTES)
    # Fixed text and group numbers alternate.
    template = re.split(rf"(?<!\\)\$([0-{min(pattern.groups, 9)}])", replacement)
    template[::2] = [fixed.replace(r"\$", "$") for fixed in template[::2]]
    pieces = []
    position = 0
    for found in _kept_matches(text, pattern):
        new = (found.group(int(one)) or "" if at % 2 else one for at, one in enumerate(template))
        pieces += [text[position : found.start()], joined("", new)]
        position = found.end()
    return "".join(pieces) + text[position:]


def _between_matches(text: str, pattern: Regex) -> list[str]:
    spans = (found.span() for found in _kept_matches(text, pattern))
    edges = [0, *chain.from_iterable(spans), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _position(text: str, pattern: Regex) -> int:
    found = pattern.search(text)
    return 0 if found is None else found.start() + 1


def _text_to_map(
    text: str, pairs: Regex | None = None, key_end: Regex | None = None
) -> dict[str, str | None]:
    entries: dict[str, str | None] = {}
    pieces = _between_matches(text, pairs or regex(","))
    while len(pieces) > 1 and not pieces[-1]:
        pieces.pop()
    for piece in paced(pieces):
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
        lambda text, pattern: sum(1 for _ in pattern.matches(text)),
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
