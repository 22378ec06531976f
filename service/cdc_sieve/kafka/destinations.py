"""Where this replica's rules send each input, and which topics its group has ever written to."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Final

from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.events.tables import table_in_topic
from cdc_sieve.kafka.notes import digest
from cdc_sieve.rules.patterns import Matcher, glob_matcher
from cdc_sieve.rules.ruleset import Rules
from cdc_sieve.rules.templates import as_glob, fill_known

_MOST_DIGESTS: Final = 32
"""As many as a note has room for when its other fields are at their largest."""


class Destinations:
    """Outlives reloads and rebalances. Topics are held as the digests that notes name them by."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self._outputs: dict[str, frozenset[str]] = {}
        self._ever_had: defaultdict[str, set[str]] = defaultdict(set)
        self._written: set[str] = set()
        self._written_globs: list[Matcher] = []

    def use(self, rules: Rules) -> None:
        self.rules, self._outputs = rules, {}

    def outputs_of(self, topic: str) -> frozenset[str]:
        """Each route's `to` for the table that the topic is named after. Empty if unknown.

        Dead letters and side outputs do not count: separate deployments may well share those.
        """
        if topic not in self._outputs:
            table = table_in_topic(topic)
            try:
                routes = self.rules.for_table(topic, table).routes
            except RulesMismatchError:
                routes = ()  # Its partitions halt on that.
            names = (fill_known(route.to, topic, table) for route in routes)
            self._outputs[topic] = frozenset(map(digest, names))
            self._ever_had[topic] |= self._outputs[topic]
        return self._outputs[topic]

    def are_foreign(self, topic: str, outputs: tuple[str, ...]) -> bool:
        """Whether this process has had none of these as an output of the topic, under any rules."""
        return bool(outputs and self.outputs_of(topic)) and self._ever_had[topic].isdisjoint(
            outputs
        )

    def learn(self, written: Iterable[str]) -> bool:
        """Takes a note's `written`, and returns whether any of it is news."""
        news = set(written) - self._written
        self._written |= news
        self._written_globs += [glob_matcher(entry) for entry in news if "*" in entry]
        return bool(news)

    def is_former_output(self, topic: str) -> bool:
        """Such a topic is read only if the rules give its exact name."""
        return (
            digest(topic) in self._written or any(fits(topic) for fits in self._written_globs)
        ) and topic not in self.rules.exact_topics

    def extended(self, written: tuple[str, ...], topics: Iterable[str]) -> tuple[str, ...]:
        """A note's `written` with these topics too. Past the first few, a template stands in."""
        for topic in topics:
            template = self.rules.output_matching(topic) or topic
            glob, entry = as_glob(template), digest(topic)
            if entry not in written and glob not in written:
                written = glob if len(written) >= _MOST_DIGESTS and "*" in glob else entry, *written
        return written
