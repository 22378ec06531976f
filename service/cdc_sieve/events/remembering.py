"""Bounded memory for what can be worked out again."""


def remember[K, V](known: dict[K, V], key: K, value: V, limit: int) -> V:
    """Store and return `value`. A full dict starts afresh, so that reading stays a plain `get`."""
    if len(known) >= limit:
        known.clear()
    known[key] = value
    return value
