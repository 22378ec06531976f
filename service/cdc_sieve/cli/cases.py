"""The file that `cdc-sieve test` runs: a list of cases, each records in and records expected."""

from pathlib import Path
from typing import Final, NamedTuple

from cdc_sieve.api import Message
from cdc_sieve.events.decoding import encode
from cdc_sieve.rules.diagnostics import Report, unknown
from cdc_sieve.rules.document import read_document, read_text
from cdc_sieve.rules.nodes import Items, Node, Scalar, as_json, is_null
from cdc_sieve.rules.values import as_pairs, as_scalar

Described = dict[str, object]

_CASE_KEYS: Final = ("name", "topic", "input", "expect", "halts")
_RECORD_KEYS: Final = ("topic", "key", "value", "headers")


class Case(NamedTuple):
    name: str
    line: int
    inputs: list[Message]
    expected: list[Described]
    halts: str | None


def read_cases(path: Path, topic: str) -> list[Case]:
    """Raises RulesError with all of the file's errors."""
    report = Report(read_text(path), str(path))
    document = read_document(report)
    if not isinstance(document, Items) or not document.items:
        raise report.fatal(None if document is None else document.span, "expected a list of cases")
    cases = [_case(node, topic, report) for node in document.items]
    report.raise_errors()
    return cases


def _case(node: Node, topic: str, report: Report) -> Case:
    parts = _parts(node, _CASE_KEYS, report)
    line = report.line_of(node.span)
    topic = _text(parts, "topic", report) or topic
    inputs = [
        _message(record, topic, offset, report)
        for offset, record in enumerate(_records(parts.get("input")))
    ]
    if not inputs:
        report.error(node.span, "the case needs `input`")
    if "expect" not in parts and "halts" not in parts:
        report.error(node.span, "the case needs `expect` (`[]` for nothing) or `halts`")
    expected = [_expected(record, report) for record in _records(parts.get("expect"))]
    name = _text(parts, "name", report) or f"the case on line {line}"
    return Case(name, line, inputs, expected, _text(parts, "halts", report))


def _message(node: Node, topic: str, offset: int, report: Report) -> Message:
    parts = _parts(node, _RECORD_KEYS, report)
    if "value" not in parts:
        report.error(node.span, "the record needs `value` (`null` for a tombstone)")
    headers = [(name, text.encode()) for name, text in _headers(parts, report).items()]
    topic = _text(parts, "topic", report) or topic
    key, value = _bytes(parts.get("key")), _bytes(parts.get("value"))
    return Message(topic, key, value, headers, offset=offset)


def _expected(node: Node, report: Report) -> Described:
    parts = _parts(node, _RECORD_KEYS, report)
    described = {name: as_json(part) for name, part in parts.items()}
    return described | ({"headers": _headers(parts, report)} if "headers" in parts else {})


def _parts(node: Node, keys: tuple[str, ...], report: Report) -> dict[str, Node]:
    parts = {}
    for key, value in as_pairs(node, report, f"a mapping of {', '.join(keys)}"):
        if key.text in keys:
            parts[key.text] = value
        else:
            report.error(key.span, unknown("key", key.text, keys))
    return parts


def _records(node: Node | None) -> tuple[Node, ...]:
    if node is None or is_null(node):
        return ()
    return node.items if isinstance(node, Items) else (node,)


def _text(parts: dict[str, Node], key: str, report: Report) -> str | None:
    scalar = as_scalar(parts[key], report, "text") if key in parts else None
    return scalar.text if scalar else None


def _headers(parts: dict[str, Node], report: Report) -> dict[str, str]:
    pairs = as_pairs(parts["headers"], report, "a mapping") if "headers" in parts else ()
    return {name.text: (_bytes(value) or b"").decode() for name, value in pairs}


def _bytes(node: Node | None) -> bytes | None:
    """Text stands for itself, so that a case can hold a broken record; the rest becomes JSON."""
    if node is None or is_null(node):
        return None
    return node.text.encode() if isinstance(node, Scalar) else encode(as_json(node))
