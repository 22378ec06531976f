"""A loaded rules file: which topics it reads, and what holds for each table."""

from typing import TYPE_CHECKING

from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.events.formats import Format
from cdc_sieve.events.tables import TableName
from cdc_sieve.rules import options
from cdc_sieve.rules.conflicts import conflicts
from cdc_sieve.rules.diagnostics import Problem, file_error
from cdc_sieve.rules.entries import BUILT_IN, Entry, RulesFile
from cdc_sieve.rules.layering import Stack, resolve, stacks
from cdc_sieve.rules.matching import TableIndex, TopicIndex
from cdc_sieve.rules.model import TableRules
from cdc_sieve.rules.patterns import glob_matcher
from cdc_sieve.rules.templates import INTERNAL_TOPICS, as_glob

if TYPE_CHECKING:
    from cdc_sieve.rules.description import RouteDescription

_Entries = tuple[Entry | None, Entry | None]


class Rules:
    """Made by `loading`. Tables with the same entries share their `TableRules`."""

    def __init__(self, written: RulesFile, text: str, origin: str) -> None:
        self.written = written
        self.text = text
        self.origin = origin
        self.warnings: tuple[Problem, ...] = ()
        self.topic_entries = tuple(entry.pattern.text for entry in written.topics)
        self.exact_topics = _exact_names(written.topics)
        self.exact_entries = _exact_names(written.tables)
        self.needs_mask_key = any(
            "hash" in setting.value.values() for setting in written.settings(options.MASKED)
        )
        self.hides_columns = any(
            setting.value for option in options.HIDING for setting in written.settings(option)
        )
        self.hides_or_filters = self.hides_columns or any(written.settings(options.WHERE))
        self.may_be_slow = any(where.value.may_be_slow for where in written.settings(options.WHERE))
        self._stacks: dict[_Entries, list[Stack]] = {}
        self._resolved: dict[_Entries, TableRules] = {}
        self._topics = TopicIndex([entry.pattern for entry in written.topics])
        self._tables = TableIndex([entry.pattern for entry in written.tables])
        templates = _output_templates(written)
        self._fixed_outputs = {template for template in templates if "{" not in template}
        self._output_globs = [(t, glob_matcher(as_glob(t))) for t in templates if "{" in t]

    def require_topics(self) -> None:
        """Raise RulesError if there is nothing to subscribe to. `apply` and `test` need none."""
        if not self.topic_entries:
            raise file_error(self.origin, "no topic to read; name at least one under 'topics'")

    def reads(self, topic: str) -> bool:
        if topic in INTERNAL_TOPICS or self.topic_entry(topic) is None:
            return False
        return self.output_matching(topic) is None

    def output_matching(self, topic: str) -> str | None:
        """The template that could have given this topic, if any could."""
        if topic in self._fixed_outputs:
            return topic
        return next((template for template, matches in self._output_globs if matches(topic)), None)

    def topic_entry(self, topic: str) -> Entry | None:
        position = self._topics.find(topic)
        return None if position is None else self.written.topics[position]

    def table_entry(self, topic: str, table: TableName | None) -> Entry | None:
        position = None if table is None else self._tables.find(topic, table)
        return None if position is None else self.written.tables[position]

    def format_of(self, topic: str) -> Format:
        return stacks(self.written.defaults, self.topic_entry(topic), None)[0].input_format

    def for_table(self, topic: str, table: TableName | None) -> TableRules:
        """`table` is None for heartbeats and the like, to which no `tables` entry applies.

        Raises RulesMismatchError for a conflict that only this topic and table bring about,
        such as two templates that give one topic.
        """
        entries = self.topic_entry(topic), self.table_entry(topic, table)
        if entries not in self._stacks:
            self._stacks[entries] = stacks(self.written.defaults, *entries)
        for conflict in conflicts(self._stacks[entries], topic, table):
            raise RulesMismatchError(conflict.message)
        if entries not in self._resolved:
            self._resolved[entries] = resolve(self._stacks[entries], entries[1])
        return self._resolved[entries]

    def describe(self) -> list[RouteDescription]:
        """What passes on each route."""
        from cdc_sieve.rules.description import describe

        return describe(self)


def _exact_names(entries: tuple[Entry, ...]) -> tuple[str, ...]:
    return tuple(entry.pattern.text for entry in entries if entry.pattern.kind == "exact")


def _output_templates(written: RulesFile) -> list[str]:
    settings = [setting for option in options.OUTPUTS for setting in written.settings(option)]
    to = options.TO, None
    if to not in written.defaults and any(to not in topic.layer for topic in written.topics):
        settings.append(BUILT_IN[to])
    return list(dict.fromkeys(setting.value for setting in settings))
