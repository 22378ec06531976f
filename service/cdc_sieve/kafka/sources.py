"""Which broker's view of the cluster to believe."""

import random
from collections.abc import Awaitable, Callable, Iterable

from cdc_sieve.kafka.metadata import Address, View

_STALE = "serves an old view of the cluster"


class Sources:
    """Stays with one broker while it answers and is current: two may disagree for a moment.

    `ask(address, link's name)` gives None if that broker has no view to give.
    """

    def __init__(
        self,
        ask: Callable[[Address, str], Awaitable[View | None]],
        on_stale: Callable[[Address, str], object],
    ) -> None:
        self._ask = ask
        self._on_stale = on_stale
        self._source: Address | None = None

    async def newest(self, held: View | None, bootstrap: Iterable[Address]) -> View | None:
        """A view that is not behind the one that we hold, if any broker has one."""
        preferred, behind = self._source, set()
        candidates = dict.fromkeys([*(held.addresses if held else ()), *bootstrap])
        for source in sorted(candidates, key=lambda address: address != preferred):
            if (view := await self._ask(source, "metadata")) is None:
                continue
            if held is not None and view.is_behind(held):
                behind.add(source)
                # If all its brokers agree, the cluster itself went back, as to a backup.
                if not behind.issuperset(view.addresses):
                    continue
            if source != preferred:
                self._source = source
            return view
        for source in sorted(behind):
            self._on_stale(source, f"{_STALE}, and no other broker has a current one")
        return None

    async def compare(self, held: View | None) -> bool:
        """Asks another broker, and returns whether that one knows better and is now our source.

        A broker that is cut off from the controller goes on answering, with no error.
        """
        source = self._source
        if source is None or held is None or not (others := {*held.addresses} - {source}):
            return False
        other = random.choice(sorted(others))
        view = await self._ask(other, "comparison")
        if view is None or view.is_behind(held):
            return False
        if source in held.addresses and source not in view.addresses:
            self._on_stale(source, f"{_STALE}, and the other brokers no longer list it")
        elif not held.is_behind(view):
            return False
        self._source = other
        return True
