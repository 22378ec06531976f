"""Bounded memory for what can be worked out again."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


def remember(known: dict[K, V], key: K, value: V, limit: int) -> V:
    """Store and return `value`. A full dict starts afresh, so that reading stays a plain `get`."""
    if len(known) >= limit:
        known.clear()
    known[key] = value
    return value
