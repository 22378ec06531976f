"""A decision in words."""

from collections.abc import Iterator
from typing import Final

from cdc_sieve.sieve.decisions import Decision, Fate

_FATES: Final = {
    Fate.FORWARDED: "forwarded",
    Fate.SKIPPED: "dropped (skipped)",
    Fate.WHERE: "dropped (where)",
    Fate.UNCHANGED: "dropped (unchanged)",
    Fate.FORMAT: "dropped (format)",
    Fate.DEAD_LETTER: "failed (dead-letter)",
    Fate.IGNORED: "failed (skip)",
}


def explain(decision: Decision) -> Iterator[str]:
    """A line per event. The last one also says what the record leads to being written."""
    *others, last = (
        f"{outcome.table or '(no table)'} {outcome.op}: "
        + ", ".join(
            _FATES[fate] if route == "default" else f"{route} {_FATES[fate]}"
            for route, fate in outcome.fates
        )
        for outcome in decision.outcomes
    )
    yield from others
    if any(outcome.key_only_deletes for outcome in decision.outcomes):
        last += " with a key-only delete"
    writes = [
        write.topic
        if write.record is None or write.is_log
        else f"{write.topic} ({'rewritten' if write.record.has_value else 'tombstone'})"
        for write in decision.writes
    ]
    yield f"{last} -> {', '.join(writes)}" if writes else last
