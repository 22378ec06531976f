"""What passes on each route, in words, for `check` and the status page."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from cdc_sieve.events.formats import Format
from cdc_sieve.events.operations import Op
from cdc_sieve.rules import options
from cdc_sieve.rules.entries import Entry
from cdc_sieve.rules.layering import Stack, resolve
from cdc_sieve.rules.model import Route, TableRules
from cdc_sieve.rules.operation_lists import OPERATION_WORDS
from cdc_sieve.rules.pairings import pairings
from cdc_sieve.rules.templates import fill_known

if TYPE_CHECKING:
    from cdc_sieve.rules.ruleset import Rules

_TABLELESS = (Op.MESSAGE, Op.HEARTBEAT, Op.TRANSACTION)


class RouteDescription(NamedTuple):
    """`table` is None for tables that no entry matches and for records that have no table.

    `topics` names the topic entries on which this holds, and is empty if it holds on all.
    `passes` and `skips` are operations in words; `details` are (label, text).
    """

    table: str | None
    topics: tuple[str, ...]
    route: str
    to: str
    passes: tuple[str, ...]
    skips: tuple[str, ...]
    details: tuple[tuple[str, str], ...]


def describe(rules: Rules) -> list[RouteDescription]:
    topics_of: dict[Entry | None, dict[tuple[RouteDescription, ...], list[str]]] = {}
    for group in pairings(rules):
        for topics, table, stacks, _ in group:
            resolved = resolve(stacks, table)
            routes = zip(resolved.routes, stacks, strict=True)
            described = tuple(_describe_route(resolved, route, stack) for route, stack in routes)
            names = topics_of.setdefault(table, {}).setdefault(described, [])
            names += (topic.pattern.text for topic in topics)
    return [
        route._replace(topics=tuple(topics) if len(variants) > 1 else ())
        for variants in topics_of.values()
        for routes, topics in variants.items()
        for route in routes
    ]


def _describe_route(table: TableRules, route: Route, stack: Stack) -> RouteDescription:
    skipped = route.skipped | {Op.TRUNCATE} if Op.DELETE in route.skipped else route.skipped
    possible = [op for op in OPERATION_WORDS if table.entry is None or op not in _TABLELESS]
    if route.output_format is not stack.input_format:
        skipped |= {Op.TRUNCATE, Op.DDL, *_TABLELESS}
    if "{" in fill_known(route.to, "topic", None):
        skipped |= set(_TABLELESS)
    return RouteDescription(
        table=table.entry,
        topics=(),
        route=route.name,
        to=route.to,
        passes=tuple(OPERATION_WORDS[op][0] for op in possible if op not in skipped),
        skips=tuple(OPERATION_WORDS[op][0] for op in possible if op in skipped),
        details=(*_row_details(route), *_format_details(table, route, stack)),
    )


def _row_details(route: Route) -> Iterator[tuple[str, str]]:
    if route.where:
        yield "where", route.where.text
    if route.before_image:
        yield "old rows", route.before_image
    if route.ignore_changes is not None:
        yield "ignores", f"updates that change {_only(route.ignore_changes)}"
    if hidden := route.hidden:
        if hidden.included is not None:
            yield "keeps", _only(hidden.included - hidden.excluded)
        elif hidden.excluded:
            yield "removes", ", ".join(sorted(hidden.excluded))
        if hidden.masks:
            yield "masks", ", ".join(f"{name} ({mask})" for name, mask in hidden.masks.items())
    if route.optional:
        yield "may lack", ", ".join(sorted(route.optional))
    if route.reviewed:
        yield "reviewed", ", ".join(sorted(route.reviewed))
    if route.side_output:
        yield "side output", route.side_output


def _only(columns: frozenset[str]) -> str:
    return f"only {', '.join(sorted(columns))}" if columns else "no column"


def _format_details(table: TableRules, route: Route, stack: Stack) -> Iterator[tuple[str, str]]:
    formats = " to ".join(dict.fromkeys((stack.input_format, route.output_format)))
    settings = [
        f"{option.name}: {str(value).lower() if isinstance(value, bool) else value}"
        for option in options.OPTIONS
        if option.side and stack.written(option)
        for value in (stack.get(option),)
    ]
    if settings or formats != Format.DEBEZIUM:
        yield "format", ", ".join((formats, *settings))
    if route.dead_letter_topic:
        yield "bad records", f"go to {route.dead_letter_topic}"
    elif table.ignore_parse_errors:
        yield "bad records", "are skipped if unreadable, and otherwise halt the partition"
