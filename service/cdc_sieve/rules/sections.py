"""Reads the sections of a rules document into entries, reporting whatever does not belong."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Final

from cdc_sieve.events.formats import Format
from cdc_sieve.rules import templates
from cdc_sieve.rules.diagnostics import Report, Span, nearest, one_of, quoted, unknown
from cdc_sieve.rules.document import report_duplicate
from cdc_sieve.rules.entries import Entry, IncompleteLayer, Layer, RouteEntry, RulesFile, Setting
from cdc_sieve.rules.functions import read_functions
from cdc_sieve.rules.nodes import Items, Node, Pairs, Scalar, is_null
from cdc_sieve.rules.options import OPTIONS, PLACES, ROUTES, SECTIONS, SPELLINGS, Level, Option
from cdc_sieve.rules.patterns import Pattern, read_pattern
from cdc_sieve.rules.topic_names import report_illegal_in_topic
from cdc_sieve.rules.values import (
    CUT_AT_COMMA,
    Reading,
    as_pairs,
    as_words,
    is_cut_at_comma,
)

_NOTHING: Final = Scalar(Span(0, 0), "", "")
_REGEX_ADVICE: Final = "a regex stands between slashes, as in /orders_[0-9]+/"


def read_sections(document: Node, report: Report, base_dir: Path | None) -> RulesFile:
    sections = dict.fromkeys(SECTIONS, (_NOTHING, _NOTHING)) | _known_sections(document, report)
    reading = Reading(report, read_functions(sections["functions"][1], report, base_dir))
    topics = _topic_pairs(sections["topics"][1], report)
    tables = as_pairs(sections["tables"][1], report, "table names, each with its options below it")
    return RulesFile(
        defaults=_read_layer(sections["defaults"][1], Level.DEFAULTS, reading),
        topics=tuple(_read_entries(topics, Level.TOPIC, _topic_pattern, reading)),
        tables=tuple(_read_entries(tables, Level.TABLE, _table_pattern, reading)),
    )


def _keyword(key: Scalar) -> str:
    return key.text.strip().lower()


def _known_sections(document: Node, report: Report) -> dict[str, tuple[Scalar, Node]]:
    sections: dict[str, tuple[Scalar, Node]] = {}
    for key, value in as_pairs(document, report, f"the sections {one_of(SECTIONS)}"):
        name = _keyword(key)
        if name in sections:
            report_duplicate(report, key, sections[name][0])
        elif name in SECTIONS:
            sections[name] = key, value
        elif name in SPELLINGS:
            report.error(key.span, f"'{name}' is an option; indent it under 'defaults' or an entry")
        else:
            report.error(key.span, unknown("section", key.text, list(SECTIONS)))
    return sections


def _topic_pairs(node: Node, report: Report) -> Sequence[tuple[Scalar, Node]]:
    """Topics that need no options may be given as a list."""
    if isinstance(node, Pairs) or is_null(node):
        return as_pairs(node, report, "topics")
    pairs: list[tuple[Scalar, Node]] = []
    for item in node.items if isinstance(node, Items) else (node,):
        if isinstance(item, Pairs):
            pairs += item.pairs
        else:
            pairs += ((name, _NOTHING) for name in as_words(item, report, "a topic name"))
    return pairs


def _read_entries(
    pairs: Sequence[tuple[Scalar, Node]],
    level: Level,
    read_name: Callable[[Scalar, Report], Pattern | None],
    reading: Reading,
) -> Iterator[Entry]:
    report = reading.report
    keys: dict[str, Scalar] = {}
    for key, value in pairs:
        if _is_stray_option(key, value):
            advice = f"indent it under {PLACES[level]}, or move it to 'defaults'"
            report.error(key.span, f"{quoted(key.text)} is an option, not a name; {advice}")
            continue
        pattern = read_name(key, report)
        layer = _read_layer(value, level, reading)
        routes = _read_routes(value, reading) if level is Level.TABLE else ()
        if pattern is None:
            continue
        caseless = level is Level.TABLE and pattern.kind != "regex"
        first = keys.setdefault(pattern.text.casefold() if caseless else pattern.text, key)
        if first is key:
            yield Entry(pattern, key.span, layer, routes, value)
        else:
            report_duplicate(report, key, first)


def _is_stray_option(key: Scalar, value: Node) -> bool:
    """A table may be called `format` or `columns`, but none is called `column.mask`."""
    if _keyword(key) not in SPELLINGS:
        return False
    return "." in key.text or not (isinstance(value, Pairs) or is_null(value))


def _pattern(key: Scalar, report: Report) -> Pattern | None:
    if not key.text.strip():
        report.error(key.span, "the name is empty")
        return None
    try:
        return read_pattern(key.text.strip())
    except ValueError as error:
        report.error(key.span, str(error))
        return None


def _topic_pattern(key: Scalar, report: Report) -> Pattern | None:
    pattern = _pattern(key, report)
    if pattern is None or pattern.kind == "regex":
        return pattern
    masked = re.sub(r"[*?]", "x", key.text.lstrip().rjust(len(key.text), "x").rstrip())
    advice = f"; {_REGEX_ADVICE}" if re.search(r"[\\^$|(\[+]", masked) else ""
    if report_illegal_in_topic(report, key, masked, advice):
        return None
    if fault := templates.topic_fault(pattern.text):
        report.error(key.span, f"this topic name {fault}")
    return pattern


def _table_pattern(key: Scalar, report: Report) -> Pattern | None:
    """A name that can match nothing is an error: its table would pass unfiltered."""
    pattern = _pattern(key, report)
    if pattern is None or pattern.kind == "regex":
        return pattern
    if re.search(r"[\\^|\[]", pattern.text):
        report.error(key.span, f"{quoted(pattern.text)} is no name or glob; {_REGEX_ADVICE}")
    elif "," in pattern.text:
        report.error(key.span, "an entry takes one name; share options with a glob or an anchor")
    elif re.search(r'["`]', pattern.text):
        report.error(key.span, "write the table's name without SQL quotes; case does not matter")
    elif not all(part and part == part.strip() for part in pattern.text.split(".")):
        report.error(key.span, "expected table, schema.table, db.table or db.schema.table")
    return pattern


def _read_routes(table: Node, reading: Reading) -> tuple[RouteEntry, ...]:
    report = reading.report
    pairs = table.pairs if isinstance(table, Pairs) else ()
    written = [(key, value) for key, value in pairs if _keyword(key) == ROUTES]
    if not written:
        return ()
    (key, node), *repeats = written
    for repeat, _ in repeats:
        report_duplicate(report, repeat, key)
    if is_null(node) or (isinstance(node, Pairs) and not node.pairs):
        advice = "indent its routes below it, or drop the table with 'skipped.operations: all'"
        report.error(key.span, f"'routes' is empty; {advice}")
    routes = []
    for name, value in as_pairs(node, report, "route names, each with its options below it"):
        if _is_stray_option(name, value):
            report.error(name.span, f"{quoted(name.text)} is an option; indent it under a route")
        elif not name.text.strip() or not name.text.isprintable():
            report.error(name.span, "a route's name must be printable text")
        else:
            routes.append(
                RouteEntry(name.text, name.span, _read_layer(value, Level.ROUTE, reading))
            )
    return tuple(routes)


def _read_layer(node: Node, level: Level, reading: Reading) -> Layer:
    report = reading.report
    errors_before = report.error_count
    layer: dict[tuple[Option[Any], Format | None], Setting[Any]] = {}
    keys: dict[tuple[Option[Any], Format | None], Scalar] = {}
    for key, value in as_pairs(node, report, "options such as 'skipped.operations: d'"):
        name = _keyword(key)
        if name not in SPELLINGS:
            if name != ROUTES or level is not Level.TABLE:
                cut = is_cut_at_comma(node, value)
                report.error(key.span, _unknown_option(key.text, level, cut))
            continue
        slot = option, _ = SPELLINGS[name]
        if level > option.deepest:
            places = one_of(PLACES[allowed] for allowed in Level if allowed <= option.deepest)
            report.error(
                key.span, f"'{name}' cannot be set on {PLACES[level]}; move it to {places}"
            )
        elif keys.setdefault(slot, key) is not key:
            report_duplicate(report, key, keys[slot])
        elif (parsed := option.kind.read(value, reading)) is not None:
            layer[slot] = Setting(parsed, Span(key.span.start, max(key.span.end, value.span.end)))
    return layer if report.error_count == errors_before else IncompleteLayer(layer)


def _unknown_option(text: str, level: Level, cut_at_comma: bool) -> str:
    name = text.strip().lower()
    if cut_at_comma:
        return f"unknown option {quoted(text)}; {CUT_AT_COMMA}"
    if name == ROUTES:
        return f"'routes' cannot be set on {PLACES[level]}; move it to a table, such as \"*\""
    if name in SECTIONS:
        return f"'{name}' is a section; start it at the beginning of the line"
    extra = [ROUTES] if level is Level.TABLE else []
    if guess := nearest(name, [*SPELLINGS, *extra]):
        return f"unknown option {quoted(text)}; did you mean '{guess}'?"
    allowed = [option.name for option in OPTIONS if level <= option.deepest]
    return f"unknown option {quoted(text)}; use {one_of([*allowed, *extra])}"
