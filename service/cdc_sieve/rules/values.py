"""The kinds of value that options take: how each is read, and its JSON Schema.

A reader reports what is wrong and goes on, so that one run shows every error. It gives None
when nothing usable is left.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Final, Generic, TypeVar

from cdc_sieve.events.columns.types import ColumnType
from cdc_sieve.events.operations import Op
from cdc_sieve.events.tables import as_spelt_in_topics
from cdc_sieve.rules import templates
from cdc_sieve.rules.diagnostics import Report, Span, one_of, quoted, unknown
from cdc_sieve.rules.document import report_duplicate
from cdc_sieve.rules.model import Mask
from cdc_sieve.rules.nodes import Items, Node, Pairs, Scalar, is_null

if TYPE_CHECKING:
    from cdc_sieve.sql.predicate import Predicate

T = TypeVar("T")
Schema = dict[str, Any]


@dataclass(frozen=True)
class Reading:
    """What the readers of one file share."""

    report: Report
    functions: Mapping[str, Callable[..., object]]
    predicates: dict[str, "Predicate"] = field(default_factory=dict)


@dataclass(frozen=True)
class ValueKind(Generic[T]):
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
        report.error(node.span, f"expected {expected}, not {found}")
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


def any_case(word: str) -> str:
    """A JSON Schema pattern for `word` in any letter case; that dialect has no flag for it."""
    return "".join(
        f"[{c.lower()}{c.upper()}]" if c.isalpha() else "\\." if c == "." else c for c in word
    )


def choice(what: str, meanings: Mapping[str, T]) -> ValueKind[T]:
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

OPERATION_WORDS: Final = {
    Op.CREATE: ("insert", "create"),
    Op.UPDATE: ("update",),
    Op.DELETE: ("delete",),
    Op.READ: ("snapshot", "read"),
    Op.TRUNCATE: ("truncate",),
    Op.MESSAGE: ("message",),
    Op.DDL: ("ddl",),
    Op.HEARTBEAT: ("heartbeat",),
    Op.TRANSACTION: ("transaction",),
}
_OPERATIONS: Final[dict[str, frozenset[Op]]] = {
    **{
        word: frozenset({op})
        for op, words in OPERATION_WORDS.items()
        for word in (op.value, *words)
    },
    "none": frozenset(),
    "all": frozenset(Op),
}


def _read_operations(node: Node, reading: Reading) -> frozenset[Op]:
    words = list(as_words(node, reading.report, "operations such as u,d, or none"))
    distinct = {word.text.casefold() for word in words}
    for word in words:
        folded = word.text.casefold()
        if folded in ("none", "all") and len(distinct) > 1:
            reading.report.error(word.span, f"'{folded}' cannot stand beside other operations")
        elif folded not in _OPERATIONS:
            reading.report.error(word.span, _unknown_operation(word.text))
    return frozenset(op for word in distinct for op in _OPERATIONS.get(word, ()))


def _unknown_operation(text: str) -> str:
    for pieces in (re.split(r"[\s;|/]+", text.casefold()), list(text.casefold())):
        if len(set(pieces)) == len(pieces) and all(piece in _OPERATIONS for piece in pieces):
            return f"unknown operation {quoted(text)}; did you mean '{','.join(pieces)}'?"
    return unknown("operation", text, list(_OPERATIONS))


def _list_schema(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


_ANY_OPERATION: Final = "|".join(map(any_case, _OPERATIONS))
OPERATIONS: Final = ValueKind(
    _read_operations,
    "list of operations",
    _list_schema(
        {
            "type": "string",
            "pattern": rf"^[\s,]*({_ANY_OPERATION})(\s*,[\s,]*({_ANY_OPERATION}))*[\s,]*$",
            "examples": ["u,d", *_OPERATIONS],
        }
    ),
)


def report_illegal_in_topic(report: Report, name: Scalar, masked: str, advice: str = "") -> bool:
    """`masked` is `name.text` with its placeholders or wildcards overwritten by letters."""
    spelt = as_spelt_in_topics(masked)
    if spelt == masked:
        return False
    at = next(at for at, character in enumerate(masked) if character != spelt[at])
    message = f"a topic name cannot hold {masked[at]!r}, only letters, digits, '.', '_' and '-'"
    report.error(name.span_of(at, at + 1), message + advice)
    return True


def _read_template(node: Node, reading: Reading) -> str | None:
    report = reading.report
    if not (scalar := as_scalar(node, report, "a topic name")):
        return None
    template = templates.PLACEHOLDER.sub(lambda at: _tidy(at[0]), scalar.text.strip())
    for found in templates.PLACEHOLDER.finditer(scalar.text):
        if _tidy(found[0]) not in templates.PLACEHOLDERS:
            message = unknown("placeholder", found[0], templates.PLACEHOLDERS)
            report.error(scalar.span_of(*found.span()), message)
    masked = templates.PLACEHOLDER.sub(lambda at: "x" * len(at[0]), scalar.text)
    masked = masked.lstrip().rjust(len(masked), "x").rstrip()
    if report_illegal_in_topic(report, scalar, masked):
        return None
    if not templates.PLACEHOLDER.sub("", template):
        message = "has no fixed text, so its topics could not be told from the input"
        report.error(
            scalar.span, f"{quoted(template)} {message}; add some, as in filtered.{{topic}}"
        )
        return None
    if fault := templates.topic_fault(templates.as_glob(template)):
        report.error(scalar.span, f"this topic name {fault}")
    return template


def _tidy(placeholder: str) -> str:
    return placeholder.lower().replace(" ", "")


_ANY_PLACEHOLDER: Final = (
    rf"\{{ *({'|'.join(any_case(p[1:-1]) for p in templates.PLACEHOLDERS)}) *\}}"
)
TEMPLATE: Final = ValueKind(
    _read_template,
    "topic template",
    {
        "type": "string",
        "pattern": rf"^\s*({_ANY_PLACEHOLDER})*([A-Za-z0-9._-]({_ANY_PLACEHOLDER})*)+\s*$",
    },
)


def _read_predicate(node: Node, reading: Reading) -> "Predicate | None":
    from cdc_sieve.sql.errors import SqlError
    from cdc_sieve.sql.predicate import parse_predicate

    if not (scalar := as_scalar(node, reading.report, "a SQL predicate")):
        return None
    text = scalar.text.rstrip()
    try:
        if text not in reading.predicates:
            reading.predicates[text] = parse_predicate(text, reading.functions)
    except SqlError as error:
        reading.report.error(scalar.span_of(error.start, error.end), error.message)
        return None
    return reading.predicates[text]


PREDICATE: Final = ValueKind(
    _read_predicate, "SQL predicate", {"type": ["string", "boolean"], "minLength": 1}
)


def _unquoted(name: str) -> str | None:
    return name[1:-1] if len(name) > 2 and name[0] == name[-1] == "`" else None


def _bare_column(name: Scalar, report: Report) -> str:
    """Debezium's qualified names and regexes would match nothing here, and so hide nothing."""
    text = name.text.strip()
    if re.search(r"""[.*?|\\\[(`'";\n]""", text) and not _unquoted(text):
        advice = "write it with no table, pattern or quotes, or in backticks if that is its name"
        report.error(name.span, f"{quoted(text)} is not a bare column name; {advice}")
    return (_unquoted(text) or text).casefold()


def _read_columns(node: Node, reading: Reading) -> frozenset[str]:
    names = as_words(node, reading.report, "column names")
    return frozenset(_bare_column(name, reading.report) for name in names)


def _read_kept_columns(node: Node, reading: Reading) -> frozenset[str]:
    if isinstance(node, Items) and not node.items:
        reading.report.error(node.span, "an empty include list would leave no column")
    return _read_columns(node, reading)


_COLUMNS_SCHEMA: Final = _list_schema({"type": ["string", "number", "boolean"], "minLength": 1})
COLUMN_NAMES: Final = ValueKind(_read_columns, "list of columns", _COLUMNS_SCHEMA)
KEPT_COLUMN_NAMES: Final = ValueKind(
    _read_kept_columns, "list of columns", {**_COLUMNS_SCHEMA, "minItems": 1}
)

_MASK: Final[ValueKind[Mask]] = choice("mask", {"null": "null", "stars": "stars", "hash": "hash"})


def _read_masks(node: Node, reading: Reading) -> dict[str, Mask]:
    masks: dict[str, Mask] = {}
    keys: dict[str, Scalar] = {}
    if is_null(node):
        reading.report.error(node.span, "a value is missing; indent 'column: mask' lines below it")
    for key, value in as_pairs(node, reading.report, "a mapping such as 'email: hash'"):
        column = _bare_column(key, reading.report)
        if keys.setdefault(column, key) is not key:
            report_duplicate(reading.report, key, keys[column])
        if isinstance(value, Scalar) and value.source == "~":
            masks[column] = "null"
        elif mask := _MASK.read(value, reading):
            masks[column] = mask
    return masks


MASKS: Final = ValueKind(
    _read_masks,
    f"map of column to {_MASK.takes}",
    {
        "type": "object",
        "additionalProperties": {"anyOf": [{"type": "null"}, *_MASK.schema["anyOf"]]},
    },
)


def is_cut_at_comma(node: Node, value: Node) -> bool:
    """Whether YAML made a key of the text after a comma, as it does in `{a: x,y}`."""
    return (
        isinstance(node, Pairs)
        and node.in_braces
        and isinstance(value, Scalar)
        and not value.source
    )


CUT_AT_COMMA: Final = "inside braces a comma ends the value; put the whole value in quotes"


def _read_types(node: Node, reading: Reading) -> dict[str, ColumnType]:
    from cdc_sieve.events.columns.declared import parse_type

    types = {}
    pairs = as_pairs(node, reading.report, "a mapping such as 'total: DECIMAL(10,2)'")
    if cut := [key for key, value in pairs if is_cut_at_comma(node, value)]:
        reading.report.error(Span(cut[0].span.start, cut[0].span.end), CUT_AT_COMMA)
        return {}
    for key, value in pairs:
        if scalar := as_scalar(value, reading.report, "a Flink SQL type"):
            try:
                types[_unquoted(key.text) or key.text] = parse_type(scalar.text)
            except ValueError as error:
                reading.report.error(scalar.span, str(error))
    return types


COLUMN_TYPES: Final = ValueKind(
    _read_types,
    "map of column to type",
    {"type": ["object", "null"], "additionalProperties": {"type": "string", "minLength": 1}},
)
