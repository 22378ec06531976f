"""Finds the one entry that applies to a topic or table: the first exact, else the first pattern."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from cdc_sieve.events.tables import TableName, as_spelt_in_topics
from cdc_sieve.rules.patterns import Matcher, Pattern, glob_matcher, regex_matcher, regex_parts


class TopicIndex:
    """Topic names are compared whole and with their case, as Kafka compares them."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self._exact: dict[str, int] = {}
        self._patterns: list[tuple[int, Matcher]] = []
        for position, (_, kind, body) in enumerate(patterns):
            if kind == "exact":
                self._exact.setdefault(body, position)
            elif kind == "glob":
                self._patterns.append((position, glob_matcher(body)))
            else:
                self._patterns.append((position, regex_matcher(body, ignore_case=False)))

    def find(self, topic: str) -> int | None:
        if topic in self._exact:
            return self._exact[topic]
        return next((position for position, matches in self._patterns if matches(topic)), None)


class TableIndex:
    """Table names are compared from the right and without their case.

    An entry is also kept under its shortened forms, for names that lack the parts left out.
    """

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self._exact: dict[str, int] = {}
        self._spelt: dict[str, int] = {}
        self._shortened: dict[str, int] = {}
        self._patterns: list[tuple[int, _TablePattern]] = []
        for position, pattern in enumerate(patterns):
            if pattern.kind != "exact":
                self._patterns.append((position, _TablePattern(pattern)))
                continue
            self._exact.setdefault(pattern.body.casefold(), position)
            self._spelt.setdefault(_spelt(pattern.body), position)
            for form in _shortened(_spelt(pattern.body).split("."), ".").values():
                self._shortened.setdefault(form, position)

    def find(self, topic: str, table: TableName) -> int | None:
        written = _names_of(table)
        spelt = [_spelt(name) for name in written]
        names = [name.casefold() for name in written]
        guesses = _names_in_topic(topic, table) if table.partial else []
        if table.partial:
            found = self._exact_for_partial(table, spelt, guesses)
        else:
            # Two tables can share a spelling in topics, so an entry for the real name goes first.
            found = _first(self._exact, names)
            found = _first(self._exact, spelt) if found is None else found
        if found is not None:
            return found
        candidates = {*names, *spelt, *guesses}
        known, form = _known_parts(table)
        for position, pattern in self._patterns:
            if any(map(pattern.matches, candidates)) or (
                table.partial and pattern.may_be(spelt, known, form)
            ):
                return position
        return None

    def _exact_for_partial(
        self, table: TableName, spelt: list[str], guesses: list[str]
    ) -> int | None:
        certain = _first(self._spelt, spelt)
        possible = self._shortened.get(_known_parts(table)[1])
        if certain is not None and (possible is None or certain < possible):
            return certain
        guessed = next((self._spelt[name] for name in guesses if name in self._spelt), None)
        return possible if guessed is None else guessed


class _TablePattern:
    def __init__(self, pattern: Pattern) -> None:
        self._shortened: dict[str, Matcher] = {}
        if pattern.kind == "glob":
            self.matches = glob_matcher(pattern.body.casefold())
            spelt = "".join(c if c in "*?" else _spelt(c) for c in pattern.body)
            self._spelt: Matcher = glob_matcher(spelt)
            for known, form in _shortened(spelt.split("."), ".").items():
                self._shortened[known] = glob_matcher(form)
        else:
            self.matches = self._spelt = regex_matcher(pattern.body, ignore_case=True)
            for known, form in _shortened(regex_parts(pattern.body), r"\.").items():
                # A dot with a repeat after it divides no parts, and leaves no regex behind.
                with suppress(ValueError):
                    self._shortened[known] = regex_matcher(form, ignore_case=True)

    def may_be(self, spelt: list[str], known: str, form: str) -> bool:
        """Whether it fits a partial name, given as its spellings and as `_known_parts`."""
        if known in self._shortened and self._shortened[known](form):
            return True
        return any(map(self._spelt, spelt))


def _names_of(table: TableName) -> list[str]:
    """Every way to name the table from the right."""
    qualified = [f"{part}.{table.table}" for part in (table.schema, table.db) if part]
    return [table.table, *qualified, *([str(table)] if len(qualified) == 2 else [])]


def _spelt(name: str) -> str:
    return as_spelt_in_topics(name).lower()


def _first(positions: dict[str, int], names: Iterable[str]) -> int | None:
    return min((positions[name] for name in names if name in positions), default=None)


def _shortened(parts: list[str], dot: str) -> dict[str, str]:
    """What is left of an entry for each set of parts that a name may be limited to."""
    forms = {"table": parts[-1]} if len(parts) > 1 else {}
    if len(parts) == 3:
        forms["schema"] = dot.join(parts[1:])
        forms["db"] = dot.join((parts[0], "", parts[2]))
    return forms


def _known_parts(table: TableName) -> tuple[str, str]:
    """Which of `_shortened`'s forms fits a partial name, and the name in that form."""
    if table.db:
        known = "all" if table.schema else "db"
        return known, _spelt(f"{table.db}.{table.schema or ''}.{table.table}")
    return "schema" if table.schema else "table", _spelt(str(table))


def _names_in_topic(topic: str, table: TableName) -> list[str]:
    """Names that read the topic's prefix as a part that the table lacks, as it so often is."""
    if table.db or not f".{topic.lower()}".endswith(f".{_spelt(str(table))}"):
        return []
    parts = topic.lower().split(".")[-3:]
    names = [".".join(parts), f"{parts[0]}.{parts[2]}"] if len(parts) == 3 else []
    return names if table.schema else [*names, ".".join(parts[-2:])]
