"""Process-wide settings that keep the allocator and the collector out of the profile."""

import ctypes
import gc
import platform
from typing import Final

_M_TRIM_THRESHOLD: Final = -1
_M_MMAP_THRESHOLD: Final = -3


def tune_process() -> None:
    """Call once everything is imported."""
    if platform.libc_ver()[0] == "glibc":
        # Else every fetch is mapped afresh, and the kernel zeroes it a page fault at a time.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 8 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 48 << 20)
    gc.collect()
    gc.freeze()
    # More than the records that are ever alive at once, which reference counts free.
    gc.set_threshold(100_000)
