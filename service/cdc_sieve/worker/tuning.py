"""Process-wide settings that keep the allocator and the collector out of the profile."""

import asyncio
import ctypes
import gc
import platform
from typing import Final

_M_TRIM_THRESHOLD: Final = -1
_M_MMAP_THRESHOLD: Final = -3
_COLLECT_SECONDS: Final = 60
_GLIBC: Final = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def tune_process() -> None:
    """Call after the imports, but before a sieve is made, as cycles that exist now stay."""
    if _GLIBC is not None:
        # Else every fetch is mapped afresh, and the kernel zeroes it a page fault at a time.
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 8 << 20)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 48 << 20)
    gc.collect()
    gc.freeze()
    # More than the records that are ever alive at once, which reference counts free.
    gc.set_threshold(100_000)


def free_old_rules() -> None:
    """Rules and their plans hold reference cycles."""
    gc.collect()
    if _GLIBC is not None:
        _GLIBC.malloc_trim(0)


async def collect_cycles() -> None:
    """At our threshold the collector all but never reaches what a rebalance has left behind."""
    while True:
        await asyncio.sleep(_COLLECT_SECONDS)
        gc.collect()
