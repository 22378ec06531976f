"""The time and memory that a predicate's functions may take for one row.

Memory is counted, not measured, so a row meets that limit on every machine or on none. Time has
to be measured: RE2 does not tell how far past a match it has looked.
"""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from time import monotonic, thread_time
from typing import Any, Final

from mypy_extensions import mypyc_attr

from cdc_sieve.sql.errors import LimitError

MAX_BYTES: Final = 32 << 20
ELEMENT_BYTES: Final = 64
MAX_CPU_SECONDS: Final = 2
# For one search, which nothing can interrupt.
MAX_STEPS: Final = 1 << 28

# Reading the CPU clock is a system call, which an ordinary row is spared.
_CHECK_EVERY_SECONDS: Final = 0.01


@mypyc_attr(acyclic=True)
class Budget:
    """`held` counts the values that are in use: a function's operands go once it has a result."""

    __slots__ = ("_check_at", "_cpu_deadline", "held")

    def __init__(self) -> None:
        self.held = 0
        self._check_at = monotonic() + _CHECK_EVERY_SECONDS
        self._cpu_deadline = 0.0

    def hold(self, size: int) -> None:
        self.held += size
        if self.held > MAX_BYTES:
            raise LimitError(f"its values would take over {MAX_BYTES >> 20} MiB at once")

    def check_time(self) -> None:
        now = monotonic()
        if now > self._check_at:
            self._check_at = now + _CHECK_EVERY_SECONDS
            if not self._cpu_deadline:
                self._cpu_deadline = thread_time() + MAX_CPU_SECONDS
            elif thread_time() > self._cpu_deadline:
                raise LimitError(f"it takes over {MAX_CPU_SECONDS} s of CPU time")

    def hold_value(self, value: object) -> None:
        if isinstance(value, str):
            self.hold(len(value) * character_bytes(value))
        elif isinstance(value, bytes):
            self.hold(len(value))
        elif isinstance(value, list):
            self.hold(len(value) * ELEMENT_BYTES)
            for element in value:
                self.hold_value(element)
        elif isinstance(value, dict):
            self.hold(len(value) * ELEMENT_BYTES)
            for key, member in value.items():
                self.hold_value(key)
                self.hold_value(member)


# Not a global, as new rules are compiled in a thread while the old ones judge rows.
_BUDGET: Final = ContextVar[Budget]("budget")
current_budget: Final = _BUDGET.get


def new_budget() -> Budget:
    budget = Budget()
    _BUDGET.set(budget)
    return budget


def character_bytes(text: str) -> int:
    return 1 if text.isascii() else 4


def hold(size: int) -> None:
    """Call before making anything that may be much larger than the operands."""
    current_budget().hold(size)


def hold_text(length: int, *sources: str) -> None:
    """For so many characters, taken from those texts."""
    hold(max(length, 0) * max(map(character_bytes, sources), default=1))


def growing(factor: int, compute: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that needs up to so many bytes for each character of its first operand."""

    def run(text: Any, *rest: object) -> Any:
        hold(factor * len(text))
        return compute(text, *rest)

    return run


def paced[T](items: Iterable[T]) -> Iterator[T]:
    """For a loop whose steps may each be slow."""
    budget = current_budget()
    for item in items:
        budget.check_time()
        yield item


def check_steps(steps: int) -> None:
    if steps > MAX_STEPS:
        raise LimitError(f"the text is too long: a search of it could take {MAX_STEPS:,} steps")


def check_length(text: str, noun: str, limit: int) -> None:
    if len(text) > limit:
        raise LimitError(f"the {noun} is longer than {limit:,} characters")
