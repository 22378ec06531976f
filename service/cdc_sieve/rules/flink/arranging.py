"""Arranges sources as topic entries, table entries and routes."""

from collections import Counter
from typing import Any, Final

from cdc_sieve.events.formats import Format
from cdc_sieve.events.tables import TableName, as_spelt_in_topics, table_in_topic
from cdc_sieve.rules import options
from cdc_sieve.rules.flink.sources import Source
from cdc_sieve.rules.matching import TableIndex
from cdc_sieve.rules.patterns import read_pattern

Tree = dict[str, Any]

_EVERY_TABLE: Final = "*"
_MAX_ROUTE_NAME: Final = 60


def arrange(sources: list[Source]) -> tuple[Tree, list[Source]]:
    """The rules as nested mappings, and the sources for which they have no place."""
    crowded_out = _place_kafka_sources(sources)
    sources = [source for source in sources if source not in crowded_out]
    members = _members_of_entries(sources)
    prefix = _output_prefix(sources)
    routes = _route_names([s for group in members.values() if len(group) > 1 for s in group])
    tree: Tree = {"topics": _topic_entries(sources)}
    if prefix != "filtered":
        tree["defaults"] = {options.TO.name: f"{prefix}.{{topic}}"}
    tables = {name: _table_entry(group, routes, prefix) for name, group in members.items()}
    return (tree | {"tables": tables} if tables else tree), crowded_out


def _place_kafka_sources(sources: list[Source]) -> list[Source]:
    """Only a table has routes, so give one to each source that shares its records with another."""
    named = [source.table for source in sources if source.table]
    index = TableIndex([read_pattern(name) for name in named])
    readers = Counter(topic for source in sources for topic in source.topics)
    narrowed = {topic for source in sources if source.table for topic in source.topics}
    first: dict[str, Source] = {}
    crowded_out = []
    for source in sources:
        earlier = [first[topic] for topic in source.topics if topic in first]
        if any(other.format is not source.format for other in earlier):
            crowded_out.append(source)
            continue
        if source.table is None and (table := _table_of_topic(source)):
            position = index.find(source.topics[0], table)
            if position is not None or readers[source.topics[0]] > 1:
                is_exact = position is not None and not named[position].startswith("/")
                source.table = named[position or 0] if is_exact else str(table)
        elif source.table is None and any(readers[topic] > 1 for topic in source.topics):
            if all(readers[topic] == len(sources) for topic in readers):
                source.table = _EVERY_TABLE
            elif earlier or narrowed.intersection(source.topics):
                crowded_out.append(source)
                continue
        for topic in source.topics:
            first.setdefault(topic, source)
    return crowded_out


def _table_of_topic(source: Source) -> TableName | None:
    topic, *others = source.topics
    parts = topic.split(".")
    is_debeziums = len(parts) > 2 and all(parts) and read_pattern(topic).kind == "exact"
    is_one_table = is_debeziums and not others and source.format is not Format.CANAL
    return table_in_topic(topic) if is_one_table else None


def _members_of_entries(sources: list[Source]) -> dict[str, list[Source]]:
    """One entry applies to a table, so an entry also takes the patterns that it hides."""
    own: dict[str, list[Source]] = {}
    spellings: dict[str, str] = {}
    for source in sorted(sources, key=lambda source: source.table == _EVERY_TABLE):
        if name := source.table:
            key = name if name.startswith("/") else name.casefold()
            own.setdefault(spellings.setdefault(key, name), []).append(source)
    patterns = {name: read_pattern(name) for name in own}
    wider = {name: TableIndex([p]) for name, p in patterns.items() if p.kind != "exact"}

    def hides(name: str, other: str) -> bool:
        if patterns[name].kind != "exact":
            return other == _EVERY_TABLE != name
        *qualifiers, table = name.split(".")
        db, schema = (*qualifiers, None, None)[:2]
        return wider[other].find("", TableName(db, schema, table)) is not None

    return {
        name: [*group, *(source for other in wider if hides(name, other) for source in own[other])]
        for name, group in own.items()
    }


def _output_prefix(sources: list[Source]) -> str:
    """The service never reads a topic that looks like its output."""
    starts = {
        topic.lstrip("/^(").partition(".")[0].rstrip("\\[") for s in sources for topic in s.topics
    }
    prefix = "filtered"
    while prefix in starts:
        prefix = f"re{prefix}"
    return prefix


def _route_names(sources: list[Source]) -> dict[Source, str]:
    names: dict[Source, str] = {}
    taken: set[str] = set()
    for source in dict.fromkeys(sources):
        name = stem = as_spelt_in_topics(source.name).replace(".", "_")[:_MAX_ROUTE_NAME] or "route"
        number = 1
        while name in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(name)
        names[source] = name
    return names


def _topic_entries(sources: list[Source]) -> Tree:
    topics: Tree = {}
    for source in sources:
        for topic in source.topics:
            entry = topics.setdefault(topic, {})
            if source.format is not Format.DEBEZIUM:
                entry[options.FORMAT.name] = source.format.value
            if source.table is None:
                entry |= _with_columns(source.options, source.columns)
            elif source.format is Format.CANAL:
                # Flink reads only the included tables of such a topic.
                entry[options.SKIPPED.name] = "all"
                source.options.setdefault(options.SKIPPED.name, "none")
    return topics


def _with_columns(settings: dict[str, str], columns: dict[str, str]) -> Tree:
    return {**settings, options.COLUMNS.name: columns} if columns else dict(settings)


def _table_entry(group: list[Source], routes: dict[Source, str], prefix: str) -> Tree:
    def output(source: Source) -> dict[str, str]:
        return {options.TO.name: f"{prefix}.{routes[source]}.{{topic}}"} if source in routes else {}

    if len(group) == 1:
        return _with_columns(output(group[0]) | group[0].options, group[0].columns)
    columns: dict[str, str] = {}
    shared: dict[str, str] = {}
    entries: Tree = {}
    for source in group:
        for name, text in source.columns.items():
            if columns.setdefault(name, text).upper() != text.upper():
                source.left_out.append(f"the type of {name}, which an earlier route declares")
    for source in group:
        entry = entries[routes[source]] = output(source)
        for key, value in source.options.items():
            option = options.SPELLINGS[key][0]
            if option.deepest < options.Level.ROUTE:
                if all(other.options.get(key) == value for other in group):
                    shared[key] = value
                else:
                    source.left_out.append(f"{key}, on which the routes of a table must agree")
            elif (
                option is options.FAIL_ON_MISSING_FIELD and source.columns.keys() != columns.keys()
            ):
                source.left_out.append(f"{key}, because the routes of a table share its columns")
            else:
                entry[key] = value
    return _with_columns(shared, columns) | {options.ROUTES: entries}
