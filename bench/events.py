"""Debezium's JSON through the standard library: slow, and sharing nothing with the product."""

import json
from base64 import b64decode
from decimal import Decimal
from typing import Any

Event = dict[str, Any]


def parse(value: bytes) -> Any:
    return json.loads(value, parse_float=Decimal)


def encode(root: Event) -> bytes:
    return json.dumps(root, separators=(",", ":"), ensure_ascii=False).encode()


def envelope(root: Event) -> Event:
    return root.get("payload", root)


def rows(root: Event) -> list[Event]:
    """The old row and the new, where there is one."""
    return [row for image in ("before", "after") if (row := envelope(root)[image])]


def total(encoded: str) -> Decimal:
    """A `DECIMAL(12, 2)` column."""
    return Decimal(int.from_bytes(b64decode(encoded), signed=True)).scaleb(-2)
