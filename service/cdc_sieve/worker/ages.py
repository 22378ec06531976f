"""Counts how old the delivered events are, a delivery at a time."""

from bisect import bisect_left
from typing import Final

from mypy_extensions import i64

from cdc_sieve.kafka.longs import Longs

BUCKETS_SECONDS: Final = (
    0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600, 3600, 86400,
)  # fmt: skip

# Bucket n holds the ages above edge n, up to the next.
_EDGES_MS: Final = [-1, *[int(bound * 1000) for bound in BUCKETS_SECONDS], 2**63 - 1]


class Ages:
    """`counts` has an entry for each bucket, and a last one for what is older."""

    def __init__(self) -> None:
        self.counts = [0] * (len(BUCKETS_SECONDS) + 1)
        self.sum_ms = 0

    def observe(self, timestamps_ms: Longs, now_ms: i64) -> None:
        """Neighbours mostly share a bucket, so they are counted in runs."""
        bucket = run = 0
        above: i64 = 0
        up_to: i64 = 0
        for index in range(timestamps_ms.count):
            timestamp_ms = timestamps_ms.at(index)
            if timestamp_ms < 0:
                continue  # The record has none.
            age_ms = max(now_ms - timestamp_ms, 0)  # Its writer's clock may be ahead.
            if not above < age_ms <= up_to:
                self.counts[bucket] += run
                bucket, run = bisect_left(_EDGES_MS, age_ms) - 1, 0
                above, up_to = _EDGES_MS[bucket], _EDGES_MS[bucket + 1]
            run += 1
            self.sum_ms += int(age_ms)
        self.counts[bucket] += run
