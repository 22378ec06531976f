"""A YAML document as a tree that remembers where each character was written."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Final

from cdc_sieve.rules.diagnostics import Span

_NULLS: Final = frozenset({"", "~", "null", "Null", "NULL"})
_BOOLEANS: Final = {"true": True, "false": False}
_JSON_NUMBER: Final = re.compile(r"-?(0|[1-9][0-9]{0,999})(\.[0-9]+)?([eE][-+]?[0-9]{1,9})?")
_ESCAPE_LENGTHS: Final = {"x": 4, "u": 6, "U": 10}


@dataclass(frozen=True, eq=False)
class Scalar:
    """`source` is the text under `span`; `style` is its quote or block sign, "" if it has none."""

    span: Span
    text: str
    source: str
    style: str = ""

    @property
    def is_null(self) -> bool:
        return not self.style and self.text in _NULLS

    def span_of(self, start: int, end: int) -> Span:
        """Where `text[start:end]` stands in the file, past quotes, escapes and line folding."""
        base = self.span.start
        if self.source == self.text:
            return Span(base + start, base + end)
        places = self.places
        if start >= len(places):
            after = base + places[-1] + 1 if places else base
            return Span(after, after)
        last = max(start, min(end, len(places)) - 1)
        return Span(base + places[start], base + places[last] + 1)

    @cached_property
    def places(self) -> list[int]:
        """For each character of `text`, its offset in `source`."""
        places = []
        source, style = self.source, self.style
        at = source.find("\n") + 1 if style in ("|", ">") else int(style in ("'", '"'))
        for character in self.text:
            while (source[at : at + 1].isspace() and not character.isspace()) or (
                style == '"' and source.startswith("\\\n", at)
            ):
                at += 1
            places.append(min(at, len(source) - 1))
            if style == '"' and source.startswith("\\", at):
                at += _ESCAPE_LENGTHS.get(source[at + 1 : at + 2], 2)
            else:
                at += 2 if style == character == "'" else 1
        return places


@dataclass(frozen=True, eq=False)
class Items:
    span: Span
    items: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Pairs:
    """A mapping, with `<<` merged in. `in_braces` if it was written as `{key: value}`."""

    span: Span
    pairs: tuple[tuple[Scalar, Node], ...]
    in_braces: bool = False


Node = Scalar | Items | Pairs


def is_null(node: Node) -> bool:
    return isinstance(node, Scalar) and node.is_null


def as_json(node: Node) -> object:
    """Plain data. Only what JSON would call a number is one, and a fraction is a Decimal."""
    if isinstance(node, Items):
        return [as_json(item) for item in node.items]
    if isinstance(node, Pairs):
        return {key.text: as_json(value) for key, value in node.pairs}
    if node.style:
        return node.text
    if number := _JSON_NUMBER.fullmatch(node.text):
        return Decimal(node.text) if number[2] or number[3] else int(node.text)
    return None if node.is_null else _BOOLEANS.get(node.text.lower(), node.text)
