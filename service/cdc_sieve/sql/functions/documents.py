"""Functions on JSON text. An untyped object or array counts as the JSON that it came as."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, Final

from cdc_sieve.events.columns.declared import parse_type
from cdc_sieve.events.columns.types import UNTYPED, ColumnType, Kind
from cdc_sieve.events.columns.values import Json
from cdc_sieve.events.decoding import encode, value_of
from cdc_sieve.events.errors import UnreadableRecordError
from cdc_sieve.sql.casts import member_converter
from cdc_sieve.sql.errors import BadValueError, WrongTypeError
from cdc_sieve.sql.expressions import VALUE_FAILURES, Expression, Operation, apply
from cdc_sieve.sql.functions.json_paths import JsonPath, json_path
from cdc_sieve.sql.functions.signatures import plain, special
from cdc_sieve.sql.limits import ELEMENT_BYTES, growing, hold
from cdc_sieve.sql.syntax import Node
from cdc_sieve.sql.types import BOOLEAN, STRING, require

_ON_EITHER: Final = ("ON EMPTY", "ON ERROR")
# The clauses that each function takes, and the answers that an ON clause may give.
CLAUSES: Final[dict[str, tuple[tuple[str, ...], dict[str, object]]]] = {
    "JSON_EXISTS": (("ON ERROR",), {"FALSE": False, "TRUE": True, "UNKNOWN": None}),
    "JSON_VALUE": (("RETURNING", *_ON_EITHER), {"NULL": None, "DEFAULT": None}),
    "JSON_QUERY": (
        ("WRAPPER", *_ON_EITHER),
        {"NULL": None, "EMPTY ARRAY": "[]", "EMPTY OBJECT": "{}"},
    ),
}
_SHAPES: Final[dict[str, tuple[type, ...]]] = {
    "ARRAY": (list,),
    "OBJECT": (dict,),
    "SCALAR": (str, int, Decimal, type(None)),
}
_NOT_JSON: Final = object()


def _document(value: Json) -> Json:
    if not isinstance(value, str):
        return value
    hold(sum(map(value.count, ",[{")) * ELEMENT_BYTES)
    try:
        return value_of(value.encode())
    except UnreadableRecordError:
        return _NOT_JSON


def is_json(node: Node, operand: Expression, phrase: str) -> Expression:
    shape = _SHAPES.get(phrase.split()[-1], (object,))

    def test(value: Json) -> bool:
        document = _NOT_JSON if value is None else _document(value)
        return document is not _NOT_JSON and isinstance(document, shape)

    def resolve(type_: ColumnType) -> Operation:
        require(type_, (Kind.STRING, Kind.MAP, Kind.ARRAY), "JSON text")
        return Operation(BOOLEAN, test)

    return apply(node, resolve, [operand], takes_null=True)


def _clauses(call: Node) -> dict[str, Node]:
    allowed, answers = CLAUSES[call.keywords[0]]
    clauses: dict[str, Node] = {}
    for clause in call.parts[2:]:
        *words, last = clause.keywords
        name = "RETURNING" if words == ["RETURNING"] else last if words else "WRAPPER"
        if name not in allowed or name in clauses:
            raise clause.error(f"{call.words[0]} takes {', '.join(allowed)}, each at most once")
        if name in _ON_EITHER and " ".join(words) not in (*answers, "ERROR"):
            raise clause.error(f"expected {', '.join(answers)} or ERROR before {name}")
        clauses[name] = clause
    return clauses


def _query(
    node: Node,
    operands: Sequence[Expression],
    result: ColumnType,
    answer: Callable[[Json], Any],
    when_empty: bool | None = None,
) -> Expression:
    """`answer` gives None for JSON of the wrong shape.

    Finding nothing that fits is "empty" under a lax path and an "error" under a strict one.
    """
    answers = CLAUSES[node.keywords[0]][1]
    clauses = _clauses(node)
    choices = {name: " ".join(clause.keywords[:-1]) for name, clause in clauses.items()}
    with_default = [name for name, choice in choices.items() if choice == "DEFAULT"]

    def query(value: Json, path: JsonPath | None, *defaults: object) -> Any:
        if value is None or path is None:
            return None
        document = _document(value)
        found = None if document is _NOT_JSON else path.find(document)
        try:
            fitting = None if found is None else answer(found)
        except (WrongTypeError, *VALUE_FAILURES):
            fitting, case = None, "ON ERROR"
        else:
            case = "ON EMPTY" if path.is_lax else "ON ERROR"
        if fitting is not None:
            return fitting
        if case in with_default:
            return defaults[with_default.index(case)]
        if choices.get(case) == "ERROR":
            raise BadValueError("the path finds no fitting value")
        return answers[choices[case]] if case in choices else when_empty

    def resolve(json: ColumnType, path: ColumnType, *defaults: ColumnType) -> Operation:
        require(json, (Kind.STRING, Kind.MAP, Kind.ARRAY), "JSON text")
        require(path, [Kind.STRING], "text as the path")
        to_result = [member_converter(default, result) for default in defaults]
        return Operation(result, query, [None, json_path, *to_result])

    return apply(node, resolve, operands, takes_null=True)


def _exists(node: Node, operands: Sequence[Expression]) -> Expression:
    return _query(node, operands, BOOLEAN, lambda _: True, when_empty=False)


def _value(node: Node, operands: Sequence[Expression]) -> Expression:
    returning = _clauses(node).get("RETURNING")
    try:
        result = parse_type(returning.words[1]) if returning else STRING
    except ValueError as error:
        raise (returning or node).error(str(error)) from None
    convert = member_converter(UNTYPED, result)

    def scalar(found: Json) -> Any:
        if isinstance(found, list | dict):
            return None
        if result.kind is Kind.STRING and isinstance(found, bool | Decimal):
            return encode(found).decode()
        return convert(found)

    return _query(node, operands, result, scalar)


def _fragment(node: Node, operands: Sequence[Expression]) -> Expression:
    clause = _clauses(node).get("WRAPPER")
    wrapper = clause.keywords[0].split() if clause else ["WITHOUT"]

    def fragment(found: Json) -> str | None:
        if "WITH" in wrapper and not ("CONDITIONAL" in wrapper and isinstance(found, list)):
            found = [found]
        return encode(found).decode() if isinstance(found, list | dict) else None

    return _query(node, operands, STRING, fragment)


def _unquote(text: str) -> str:
    document = _document(text) if text.startswith('"') else None
    return document if isinstance(document, str) else text


FUNCTIONS: Final = (
    special("JSON_EXISTS(json, path)", _exists, "Whether the path finds a value"),
    special("JSON_VALUE(json, path)", _value, "The scalar at the path, as text"),
    special("JSON_QUERY(json, path)", _fragment, "The object or array at the path, as JSON text"),
    plain(
        "JSON_QUOTE(text)",
        STRING,
        growing(6, lambda text: encode(text).decode()),
        "As a JSON string",
    ),
    plain("JSON_UNQUOTE(text)", STRING, _unquote, "What a JSON string spells; other text as it is"),
)
