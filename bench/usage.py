"""What a running process has used so far, from Linux's /proc."""

import os
import resource
from contextlib import suppress
from pathlib import Path

_TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")


def _cpu_seconds(stat: str) -> float:
    user, system = stat.rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / _TICKS_A_SECOND


def cpu_seconds(pid: int) -> float:
    """User and system time of all its threads."""
    return _cpu_seconds(Path(f"/proc/{pid}/stat").read_text())


def ended_children_cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def compiler_seconds(pid: int) -> float:
    """The part of that which a JVM's just-in-time compilers took."""
    seconds = 0.0
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            if " CompilerThre" in (stat := (task / "stat").read_text()):
                seconds += _cpu_seconds(stat)
    return seconds


def resident_mb(pid: int, peak: bool = False) -> float:
    """0 once the process has ended."""
    label = "VmHWM:" if peak else "VmRSS:"
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(label)) * 1024 / 1e6
