"""How old events were when their output was confirmed, counted in a histogram's buckets."""

from bisect import bisect_left
from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

AGE_BUCKETS_SECONDS: Final = (
    0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600, 3600, 86400,
)  # fmt: skip

_BOUNDS_MS: Final = [int(bound * 1000) for bound in AGE_BUCKETS_SECONDS]


class Ages:
    """`counts` has an entry for each bucket alone, and a last one for all that is older."""

    def __init__(self) -> None:
        self.counts = [0] * (len(_BOUNDS_MS) + 1)
        self.sum_ms = 0

    def observe(self, timestamps_ms: vec[i64], now_ms: i64) -> None:
        bucket = run = 0
        for timestamp_ms in timestamps_ms:
            if timestamp_ms < 0:
                continue  # The record has no timestamp.
            age_ms = max(now_ms - timestamp_ms, 0)  # Its clock may be ahead of ours.
            # Neighbours are nearly always in one bucket.
            if not _is_in(bucket, age_ms):
                self.counts[bucket] += run
                bucket, run = bisect_left(_BOUNDS_MS, age_ms), 0
            run += 1
            self.sum_ms += int(age_ms)
        self.counts[bucket] += run


def _is_in(bucket: int, age_ms: int) -> bool:
    is_above_last = bucket == 0 or age_ms > _BOUNDS_MS[bucket - 1]
    return is_above_last and (bucket == len(_BOUNDS_MS) or age_ms <= _BOUNDS_MS[bucket])
