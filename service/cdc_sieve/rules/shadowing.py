"""Finds entries that can never apply, because an earlier one takes all that they match."""

from collections.abc import Iterator, Sequence
from typing import Final

from cdc_sieve.rules.entries import Entry, RulesFile
from cdc_sieve.rules.patterns import Matcher, glob_matcher

_EVERYTHING: Final = ("*", "/.*/", "/.+/")


def shadowed(written: RulesFile) -> Iterator[tuple[Entry, Entry]]:
    """Each such entry, with the one that takes its place. Regexes are not compared."""
    yield from _shadowed_patterns(written.topics, are_tables=False)
    yield from _shadowed_patterns(written.tables, are_tables=True)
    earlier: dict[str, Entry] = {}
    for entry in written.tables:
        if entry.pattern.kind == "exact":
            names = _from_the_right(entry.pattern.text.casefold())
            if first := next((earlier[name] for name in names if name in earlier), None):
                yield entry, first
            earlier[names[0]] = entry


def _shadowed_patterns(entries: Sequence[Entry], are_tables: bool) -> Iterator[tuple[Entry, Entry]]:
    earlier: list[tuple[Entry, Matcher]] = []
    for entry in entries:
        text, kind, _ = entry.pattern
        if kind == "exact":
            continue
        glob = "*" if text in _EVERYTHING or kind == "regex" else text
        glob = glob.casefold() if are_tables else glob
        names = _from_the_right(glob) if are_tables else [glob]
        if first := next((e for name in names for e, covers in earlier if covers(name)), None):
            yield entry, first
        # Read as text, a later glob's * would pass for the one character of an earlier ?.
        elif text in _EVERYTHING or (kind == "glob" and "?" not in glob):
            earlier.append((entry, glob_matcher(glob)))


def _from_the_right(name: str) -> list[str]:
    parts = name.split(".")
    names = [".".join(parts[start:]) for start in range(len(parts))]
    return [*names, f"{parts[0]}.{parts[2]}"] if len(parts) == 3 else names
