"""Tells a failure that lasts from one that the next try will mend."""

import math
import time
from collections.abc import Hashable
from typing import Final

_LASTING_SECONDS: Final = 10
"""Longer than a leader election, so a rolling restart raises no alarm."""
_UNRELATED_SECONDS: Final = 120
"""What has not been tried again for so long was given up, and its next failure is a new one."""


class Streaks:
    """Since when each thing has failed, with no success between."""

    def __init__(self) -> None:
        self._spans: dict[Hashable, tuple[float, float]] = {}

    def keeps_failing(
        self, key: Hashable, tried_at: float | None = None, seconds: float = _LASTING_SECONDS
    ) -> bool:
        """Notes a failure, and returns whether there have been only failures for `seconds`."""
        now = time.monotonic()
        tried_at = now if tried_at is None else tried_at
        since, last = self._spans.get(key, (tried_at, -math.inf))
        if tried_at - last > _UNRELATED_SECONDS:
            since = tried_at
        self._spans[key] = since, now
        return now - since >= seconds

    def succeeded(self, key: Hashable) -> None:
        self._spans.pop(key, None)
