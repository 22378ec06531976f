"""The third step: `ignore-changes`."""

from cdc_sieve.events.event import Change, Conceal
from cdc_sieve.events.operations import UPDATE


def changes_nothing(change: Change, ignored: frozenset[str], conceal: Conceal | None) -> bool:
    """Compares text, so two spellings of one value count as a change and the update is kept."""
    if change.op is not UPDATE or change.old is None or change.new is None:
        return False
    old, new = change.old.fields(), change.new.fields()
    return all(
        name.casefold() in ignored or (conceal is not None and conceal(name) == "remove")
        for name in old.keys() | new.keys()
        if old.get(name) != new.get(name)
    )
