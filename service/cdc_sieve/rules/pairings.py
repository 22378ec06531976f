"""Which topic entries a table entry may be layered on, as far as the file alone can tell."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Final, NamedTuple

from cdc_sieve.events.tables import TableName, table_in_topic
from cdc_sieve.rules import options
from cdc_sieve.rules.entries import Entry
from cdc_sieve.rules.layering import Stack, stacks

if TYPE_CHECKING:
    from cdc_sieve.rules.ruleset import Rules

# The options whose values, and not only their presence, decide whether layers conflict.
_DECISIVE: Final = (
    options.FORMAT,
    options.OUTPUT_FORMAT,
    options.IGNORE_PARSE_ERRORS,
    options.FAIL_ON_MISSING_FIELD,
    options.BEFORE_IMAGE,
)


class Pairing(NamedTuple):
    """`is_certain` unless the table may well never appear on that topic."""

    topic: Entry | None
    table: Entry | None
    routes: list[Stack]
    is_certain: bool

    @property
    def topic_name(self) -> str | None:
        is_known = self.is_certain and self.topic and self.topic.pattern.kind == "exact"
        return self.topic.pattern.text if self.topic and is_known else None

    @property
    def table_name(self) -> TableName | None:
        if self.table is None or self.table.pattern.kind != "exact":
            return None
        *qualifiers, name = self.table.pattern.text.split(".")
        db, schema = qualifiers if len(qualifiers) == 2 else (None, None)
        return TableName(db, schema, name)


def pairings(rules: "Rules") -> Iterator[list[Pairing]]:
    """The pairings of each table entry, then each topic entry with no table entry.

    A topic entry that is named for the table is certain. Failing that, any topic may carry it,
    and one topic entry stands for all that are alike, which keeps the work linear.
    """
    written = rules.written
    named: dict[Entry | None, list[Entry]] = defaultdict(list)
    for topic in written.topics:
        name = topic.pattern.text
        if topic.pattern.kind == "exact":
            named[rules.table_entry(name, table_in_topic(name))].append(topic)
    unlike = _unlike_topics(rules)
    for table in written.tables:
        topics = named[table] or unlike
        yield [
            Pairing(topic, table, stacks(written.defaults, topic, table), bool(named[table]))
            for topic in topics
        ]
    for alone in written.topics or (None,):
        yield [Pairing(alone, None, stacks(written.defaults, alone, None), is_certain=True)]


def _unlike_topics(rules: "Rules") -> list[Entry | None]:
    written = rules.written
    uses = Counter(s.value for option in options.OUTPUTS for s in written.settings(option))
    kinds: dict[Hashable, Entry | None] = {}
    for topic in written.topics:
        kind = frozenset(
            (option, prefix, setting.value)
            if option in _DECISIVE or (option in options.OUTPUTS and uses[setting.value] > 1)
            else (option, prefix)
            for (option, prefix), setting in topic.layer.items()
        )
        kinds.setdefault(kind, topic)
    return list(kinds.values()) or [None]
