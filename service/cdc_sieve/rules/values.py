"""The kinds of value that options take: how each is read, and its JSON Schema.

A reader reports what is wrong and goes on, so that one run shows every error. It gives None
when nothing usable is left.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Final

from cdc_sieve.events.columns.unavailable import Placeholders, placeholders_with
from cdc_sieve.rules.diagnostics import Report, one_of, quoted, unknown
from cdc_sieve.rules.nodes import Items, Node, Pairs, Scalar, is_null

if TYPE_CHECKING:
    from cdc_sieve.sql.predicate import Predicate

Schema = dict[str, Any]


@dataclass(frozen=True)
class Reading:
    """What the readers of one file share."""

    report: Report
    functions: Mapping[str, Callable[..., object]]
    predicates: dict[str, Predicate] = field(default_factory=dict)


@dataclass(frozen=True)
class ValueKind[T]:
    """`takes` says in Markdown what may be written."""

    read: Callable[[Node, Reading], T | None]
    takes: str
    schema: Schema


def as_scalar(node: Node, report: Report, expected: str) -> Scalar | None:
    if isinstance(node, Scalar) and not node.is_null and node.text.strip():
        return node
    if isinstance(node, Scalar):
        report.error(node.span, f"a value is missing; expected {expected}")
    elif isinstance(node, Pairs) and node.in_braces:
        report.error(node.span, f"expected {expected}; put text that starts with {{ in quotes")
    else:
        found = "a list" if isinstance(node, Items) else "a mapping"
        report.error(node.span, f"expected {expected}, not {found}")
    return None


def as_pairs(node: Node, report: Report, expected: str) -> Sequence[tuple[Scalar, Node]]:
    """An empty entry is an empty mapping."""
    if isinstance(node, Pairs):
        return node.pairs
    if not is_null(node):
        found = quoted(node.text) if isinstance(node, Scalar) else "a list"
        is_glued = isinstance(node, Scalar) and re.match(r"[^\s:]+:\S", node.text)
        advice = "; put a space after the colon" if is_glued else ""
        report.error(node.span, f"expected {expected}, not {found}{advice}")
    return ()


_LIST_ITEM: Final = re.compile(
    r"/(?:\\.|[^/\\])*+/(?=\s*+(?:,|$))|`[^`]*+`(?=\s*+(?:,|$))|[^,\s][^,]*+"
)


def as_words(node: Node, report: Report, expected: str) -> Iterator[Scalar]:
    """The items of a YAML list or of comma-separated text, each with its own place."""
    for item in node.items if isinstance(node, Items) else (node,):
        if scalar := as_scalar(item, report, expected):
            found = list(_LIST_ITEM.finditer(scalar.text))
            if not found:
                report.error(scalar.span, f"a value is missing; expected {expected}")
            for word in found:
                text = word[0].rstrip()
                yield Scalar(scalar.span_of(word.start(), word.start() + len(text)), text, text)


def is_cut_at_comma(node: Node, value: Node) -> bool:
    """Whether YAML made a key of the text after a comma, as it does in `{a: x,y}`."""
    return (
        isinstance(node, Pairs)
        and node.in_braces
        and isinstance(value, Scalar)
        and not value.source
    )


CUT_AT_COMMA: Final = "inside braces a comma ends the value; put the whole value in quotes"


def list_schema(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def any_case(word: str) -> str:
    """A JSON Schema pattern for `word` in any letter case; that dialect has no flag for it."""
    return "".join(
        f"[{c.lower()}{c.upper()}]" if c.isalpha() else "\\." if c == "." else c for c in word
    )


def choice[T](what: str, meanings: Mapping[str, T]) -> ValueKind[T]:
    folded = {word.casefold(): meaning for word, meaning in meanings.items()}

    def read(node: Node, reading: Reading) -> T | None:
        if isinstance(node, Scalar) and node.text.strip().casefold() in folded:
            return folded[node.text.strip().casefold()]
        if scalar := as_scalar(node, reading.report, one_of(meanings)):
            reading.report.error(scalar.span, unknown(what, scalar.text, list(meanings)))
        return None

    pattern = rf"^\s*({'|'.join(map(any_case, meanings))})\s*$"
    # The enum is what editors offer; the pattern is what they accept.
    schema = {"anyOf": [{"enum": list(meanings)}, {"type": "string", "pattern": pattern}]}
    return ValueKind(read, one_of(f"`{word}`" for word in meanings), schema)


_BOOLEAN_WORDS: Final = choice("value", {"true": True, "false": False})
BOOLEAN: Final = ValueKind(
    _BOOLEAN_WORDS.read,
    _BOOLEAN_WORDS.takes,
    {"anyOf": [{"type": "boolean"}, _BOOLEAN_WORDS.schema["anyOf"][1]]},
)


def _read_text(node: Node, reading: Reading) -> str | None:
    if isinstance(node, Scalar):
        return node.text
    as_scalar(node, reading.report, "text")
    return None


TEXT: Final = ValueKind(_read_text, "text", {"type": ["string", "number", "boolean", "null"]})


def _read_placeholder(node: Node, reading: Reading) -> Placeholders | None:
    if not (scalar := as_scalar(node, reading.report, "the connector's placeholder")):
        return None
    digits = scalar.text.removeprefix("hex:")
    if digits == scalar.text:
        return placeholders_with(scalar.text.encode())
    if re.fullmatch("(?:[0-9A-Fa-f]{2})+", digits):
        return placeholders_with(bytes.fromhex(digits))
    reading.report.error(scalar.span, "expected two hex digits for each byte after 'hex:'")
    return None


PLACEHOLDER: Final = ValueKind(
    _read_placeholder, "text, or `hex:` and bytes", {"type": ["string", "number"], "minLength": 1}
)


def _read_predicate(node: Node, reading: Reading) -> Predicate | None:
    from cdc_sieve.rules.null_comparisons import null_comparisons
    from cdc_sieve.sql.errors import SqlError
    from cdc_sieve.sql.predicate import parse_predicate

    if not (scalar := as_scalar(node, reading.report, "a SQL predicate")):
        return None
    text = scalar.text.rstrip()
    try:
        if text not in reading.predicates:
            reading.predicates[text] = parse_predicate(text, reading.functions)
            for slip in null_comparisons(text):
                reading.report.warn(scalar.span_of(slip.start, slip.end), slip.message)
    except SqlError as error:
        reading.report.error(scalar.span_of(error.start, error.end), error.message)
        return None
    return reading.predicates[text]


PREDICATE: Final = ValueKind(
    _read_predicate, "SQL predicate", {"type": ["string", "boolean"], "minLength": 1}
)
