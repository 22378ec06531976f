"""Which topic entries a table entry may be layered on, as far as the file alone can tell."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Final, NamedTuple

from cdc_sieve.events.tables import TableName, table_in_topic
from cdc_sieve.rules.entries import Entry
from cdc_sieve.rules.layering import Stack, stacks

if TYPE_CHECKING:
    from cdc_sieve.rules.ruleset import Rules

# Keeps loading linear. A conflict on a further kind of topic is found when its table arrives.
_MAX_KINDS_OF_TOPIC: Final = 10


class Pairing(NamedTuple):
    """`topics` have the same options. `is_certain` unless the table may never appear on them."""

    topics: list[Entry]
    table: Entry | None
    routes: list[Stack]
    is_certain: bool

    @property
    def topic_name(self) -> str | None:
        exact = (topic.pattern.text for topic in self.topics if topic.pattern.kind == "exact")
        return next(exact, None) if self.is_certain else None

    @property
    def table_name(self) -> TableName | None:
        if self.table is None or self.table.pattern.kind != "exact":
            return None
        *qualifiers, name = self.table.pattern.text.split(".")
        db, schema = qualifiers if len(qualifiers) == 2 else (None, None)
        return TableName(db, schema, name)


def pairings(rules: Rules) -> Iterator[list[Pairing]]:
    """The pairings of each table entry, then those of each topic entry with no table entry.

    A table entry goes with the topics that are named for it, or else with those that are named
    for no entry.
    """
    written = rules.written

    def pair(topics: list[Entry], table: Entry | None, is_certain: bool) -> Pairing:
        routes = stacks(written.defaults, topics[0] if topics else None, table)
        return Pairing(topics, table, routes, is_certain)

    named: dict[Entry | None, list[Entry]] = defaultdict(list)
    for topic in written.topics:
        named[_entry_named_by(topic, rules)].append(topic)
    kinds = _alike(named[None] or list(written.topics))[:_MAX_KINDS_OF_TOPIC] or [[]]
    for table in written.tables:
        certain = [pair([topic], table, True) for topic in named[table]]
        yield certain or [pair(topics, table, False) for topics in kinds]
    for topics in [[topic] for topic in written.topics] or [[]]:
        yield [pair(topics, None, True)]


def _entry_named_by(topic: Entry, rules: Rules) -> Entry | None:
    text, kind, _ = topic.pattern
    ending = "".join(text.split(".")[-2:])
    if kind == "regex" or "*" in ending or "?" in ending:
        return None
    return rules.table_entry(text, table_in_topic(text))


def _alike(topics: list[Entry]) -> list[list[Entry]]:
    kinds: dict[Hashable, list[Entry]] = defaultdict(list)
    for topic in topics:
        kind = frozenset((slot, repr(setting.value)) for slot, setting in topic.layer.items())
        kinds[kind].append(topic)
    return list(kinds.values())
