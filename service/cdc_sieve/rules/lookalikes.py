"""Tables that no entry matches, but whose names say that an entry was meant for their rows."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from functools import cached_property
from typing import Final, NamedTuple

from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.events.producers import Producer
from cdc_sieve.events.tables import TableName, as_spelt_in_topics, is_topic_of, table_in_topic
from cdc_sieve.rules import options
from cdc_sieve.rules.advice import entry_line
from cdc_sieve.rules.entries import Entry
from cdc_sieve.rules.ruleset import Rules

# Both are offered to users, so they must be RE2 as well.
_PARTITION_SUFFIX: Final = "([_-]?|_p_?|_part_?|_y)[0-9][0-9_mqwdp-]*|_(p_?)?default"
_MIGRATION_COPY: Final = "_+{}_(gho|new|old|([0-9]+_)?del)"
_LONGEST_NAME: Final = 256
_HOW_TO_NAME: Final = "; flat rows name their table with `add.fields=db,schema,table`"


class Likeness(Enum):
    """The values complete "the table ..." in a halt."""

    TOPIC = "comes on the topic of"
    PARTITION = "is named like a partition of"
    MIGRATION = "is named like a schema migration's copy of"
    UNQUALIFIED = "lacks the database or schema that would tell it from"
    SUFFIX = "has the columns, and but for a suffix the name, of"
    UNNAMED = "is only a guess from the topic, and its row has a column that is hidden in"


class Suspect(NamedTuple):
    """It counts for rows with all of `columns`; if `if_unused`, only while no input fits."""

    entry: Entry
    likeness: Likeness
    columns: frozenset[str] = frozenset()
    if_unused: bool = False


class Lookalikes:
    def __init__(self, rules: Rules, input_topics: Callable[[], Iterable[str]]) -> None:
        self._rules = rules
        self._input_topics = input_topics
        self._topics_met: set[str] = set()
        self._entries_used: set[Entry | None] = set()
        self._by_table: dict[str, list[Entry]] = defaultdict(list)
        self._guarded = {
            entry: None
            for entry in rules.written.tables
            if entry.pattern.kind == "exact" and _skips_filters_or_hides(entry)
        }
        for entry in self._guarded:
            table = _parts(entry)[-1]
            for spelling in {table, as_spelt_in_topics(table)}:
                self._by_table[spelling].append(entry)

    def suspects(self, topic: str, table: TableName, producer: Producer) -> list[Suspect]:
        """For a table that no entry matches."""
        return list(self._suspects(topic, table, producer)) if self._guarded else []

    def _suspects(self, topic: str, table: TableName, producer: Producer) -> Iterator[Suspect]:
        name = table.table.casefold()
        is_own_topic = is_topic_of(topic, table)
        of_topic = self._rules.table_entry(topic, table_in_topic(topic))
        if of_topic is not None and of_topic in self._guarded and not is_own_topic:
            yield Suspect(of_topic, Likeness.TOPIC)
        for entry in self._by_table.get(name, ()):
            yield from _unqualified(entry, table, producer, is_own_topic)
        copy = re.fullmatch(_MIGRATION_COPY.format("(.+?)"), name)
        if copy and (original := self._entry_if_named(topic, table, copy[1])):
            yield Suspect(original, Likeness.MIGRATION)
        for end in range(min(len(name), _LONGEST_NAME) - 1, 0, -1):
            if name[:end] not in self._by_table:
                continue
            parent = self._entry_if_named(topic, table, name[:end])
            if re.fullmatch(_PARTITION_SUFFIX, name[end:]):
                # Partitions are often kept in a schema of their own.
                namesakes = self._by_table[name[:end]] if table.schema else []
                parents = [parent] if parent else namesakes
                yield from (Suspect(entry, Likeness.PARTITION) for entry in parents)
            elif parent and (columns := _columns_named(parent)):
                yield Suspect(parent, Likeness.SUFFIX, columns, if_unused=True)

    def _entry_if_named(self, topic: str, table: TableName, name: str) -> Entry | None:
        if name not in self._by_table:
            return None
        if topic.endswith(ending := as_spelt_in_topics(table.table)):
            topic = topic.removesuffix(ending) + as_spelt_in_topics(name)
        entry = self._rules.table_entry(topic, table._replace(table=name))
        return entry if entry in self._guarded else None

    @cached_property
    def of_unnamed_rows(self) -> list[Suspect]:
        """For records that name no table. Shared, as there may be thousands of both."""
        found = []
        for entry in self._guarded:
            hidden = [*entry.values(options.EXCLUDED), *entry.values(options.MASKED)]
            signs = [[name] for names in hidden for name in names] + [
                list(names) for names in entry.values(options.INCLUDED)
            ]
            found += [Suspect(entry, Likeness.UNNAMED, _columns(sign), True) for sign in signs]
        return [suspect for suspect in found if not self.is_used(suspect.entry)]

    def note_match(self, entry: Entry | None) -> None:
        self._entries_used.add(entry)

    def is_used(self, entry: Entry, beside: TableName | None = None) -> bool:
        """`beside` is a table that may lend the database that a topic's name lacks."""
        if entry not in self._entries_used:
            topics = {*self._rules.exact_topics, *self._input_topics()}
            for topic in topics - self._topics_met:
                self.note_match(self._rules.table_entry(topic, table_in_topic(topic)))
            self._topics_met |= topics
            if beside is not None:
                own = beside._replace(table=_parts(entry)[-1])
                if any(is_topic_of(topic, own) for topic in topics):
                    self.note_match(entry)
        return entry in self._entries_used


def _skips_filters_or_hides(entry: Entry) -> bool:
    guards = (options.SKIPPED, options.WHERE, *options.HIDING)
    return any(value for option in guards for value in entry.values(option))


def _parts(entry: Entry) -> list[str]:
    return entry.pattern.body.casefold().split(".")


def _columns(names: Iterable[str]) -> frozenset[str]:
    return frozenset(name.casefold().partition(".")[0] for name in names)


def _columns_named(entry: Entry) -> frozenset[str]:
    lists = [
        *(predicate.columns for predicate in entry.values(options.WHERE)),
        *entry.values(options.IGNORE_CHANGES),
        *(names for option in options.HIDING for names in entry.values(option)),
    ]
    optional = [name for names in entry.values(options.OPTIONAL_COLUMNS) for name in names]
    named = _columns(name for names in lists for name in names)
    return named - _columns(optional) or named


def _unqualified(
    entry: Entry, table: TableName, producer: Producer, is_own_topic: bool
) -> Iterator[Suspect]:
    *qualifiers, _ = _parts(entry)
    db, schema = (part.casefold() if part else None for part in (table.db, table.schema))
    if not producer.has_schemas and (db or schema):
        return
    if len(qualifiers) == 2 and db in (None, qualifiers[0]) and schema in (None, qualifiers[1]):
        yield Suspect(entry, Likeness.UNQUALIFIED)
    elif len(qualifiers) == 1 and (not db or not (schema or is_own_topic)):
        # `a.orders` beside an entry for `b.orders` is commonly just another table.
        is_likely_another = bool(schema) or (bool(db) and not table.partial)
        yield Suspect(entry, Likeness.UNQUALIFIED, if_unused=is_likely_another)


def lookalike_error(table: TableName, producer: Producer, suspect: Suspect) -> RulesMismatchError:
    entry, likeness = suspect.entry, suspect.likeness
    remarks = {
        Likeness.PARTITION: f"; {producer.on_partitions}" if producer.on_partitions else "",
        Likeness.UNQUALIFIED: _HOW_TO_NAME,
        Likeness.UNNAMED: _HOW_TO_NAME,
    }
    return RulesMismatchError(
        f"no entry matches the table `{table}`, which {likeness.value} `{entry.pattern.text}`, "
        "so its rows would pass without that entry's rules",
        f"add under `tables` {entry_line(f'/{_pattern(table, suspect)}/', entry.body)}, or, if "
        "it is another table, an entry of its own with the rules that it needs "
        f"({entry_line(str(table), None)} forwards it whole){remarks.get(likeness, '')}",
    )


def _pattern(table: TableName, suspect: Suspect) -> str:
    """It fits the entry's own table too, so that it may stand in for the entry."""
    *qualifiers, name = suspect.entry.pattern.body.split(".")
    if suspect.likeness is Likeness.PARTITION:
        last = f"{_escaped(name)}({_PARTITION_SUFFIX})?"
    elif suspect.likeness is Likeness.MIGRATION:
        last = f"({_escaped(name)}|{_MIGRATION_COPY.format(_escaped(name))})"
    else:
        last = _either(name, table.table)
    own = [table.db, table.schema]
    if len(qualifiers) == 1:
        is_db = qualifiers[0].casefold() == (table.db or "").casefold()
        own = [table.db if is_db else table.schema or table.db]
    return r"\.".join([*map(_either, qualifiers, own, strict=False), last])


def _either(written: str, found: str | None) -> str:
    if not found or found.casefold() == written.casefold():
        return _escaped(written)
    return f"({_escaped(written)}|{re.sub('[0-9]+', '[0-9]+', _escaped(found))})"


def _escaped(name: str) -> str:
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", name)
