"""Made-up changes to three tables, in the shape that Debezium's PostgreSQL connector writes."""

import json
import random
import time
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

Row = dict[str, object]

# Per table: its share of the traffic, the weights of insert, update and delete, and one column
# with the values that it takes.
_TABLES = {
    "users": (3, (3, 6, 1), "tier", ("basic", "silver", "gold")),
    "products": (2, (2, 7, 1), "price", ("9.90", "39.90", "120.00")),
    "orders": (5, (5, 4, 1), "status", ("NEW", "PAID", "SHIPPED")),
}
_MAX_ROWS = 1000

TOPICS = {table: f"shop.public.{table}" for table in _TABLES}


class Change(NamedTuple):
    topic: str
    key: bytes
    value: bytes | None


def changes() -> Iterator[Change]:
    """Never ends. A tombstone follows each delete."""
    generator = random.Random(0)
    rows: dict[str, list[Row]] = {table: [] for table in _TABLES}
    shares = [share for share, *_ in _TABLES.values()]
    for number in count(1):
        (table,) = generator.choices(list(_TABLES), shares)
        _, weights, column, values = _TABLES[table]
        live = rows[table]
        (op,) = generator.choices("cud", weights) if live else "c"
        before = None if op == "c" else live.pop(generator.randrange(len(live)))
        key = {"id": number if before is None else before["id"]}
        after = None if op == "d" else {**key, column: generator.choice(values)}
        change = Change(TOPICS[table], _encode(key), _event(table, op, before, after))
        yield change
        if after is None:
            yield change._replace(value=None)
        elif len(live) < _MAX_ROWS:
            live.append(after)


def _event(table: str, op: str, before: Row | None, after: Row | None) -> bytes:
    now_ms = time.time_ns() // 1_000_000
    source = {
        "connector": "postgresql",
        "name": "shop",
        "ts_ms": now_ms,
        "db": "shop",
        "schema": "public",
        "table": table,
    }
    return _encode({"before": before, "after": after, "source": source, "op": op, "ts_ms": now_ms})


def _encode(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()
