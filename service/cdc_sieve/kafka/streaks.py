"""Tells a failure that lasts from one that the next try will mend."""

import time
from collections.abc import Hashable
from typing import Final

LASTING_SECONDS: Final = 10
"""Longer than a leader election, so a rolling restart raises no alarm."""


class Streaks:
    """Since when each thing has failed, with no success between."""

    def __init__(self) -> None:
        self._since: dict[Hashable, float] = {}

    def failed(self, key: Hashable, tried_at: float | None = None) -> float:
        """Returns for how many seconds it has now been failing."""
        now = time.monotonic()
        return now - self._since.setdefault(key, now if tried_at is None else tried_at)

    def succeeded(self, key: Hashable) -> None:
        self._since.pop(key, None)
