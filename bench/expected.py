"""What each job must write for an input value, worked out without the product.

A function returns the values to write: bytes for an untouched record, which must come out byte for
byte; parsed JSON for a rewritten one; None for a tombstone.
"""

import hmac
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from bench.events import Event, envelope, parse, rows, total

Value = bytes | Event | None
Expectation = Callable[[bytes | None], list[Value]]

MASK_KEY = "a key for the benchmark and nothing else"
_CANAL_OPERATIONS = {"INSERT": "c", "UPDATE": "u", "DELETE": "d"}


def _operation(value: bytes | None) -> str:
    """Tombstones count as deletes, and so do truncates: skipping deletes skips them too."""
    event = None if value is None else envelope(parse(value))
    if event is None:
        return "d"
    op = event.get("__op") or event.get("op") or _CANAL_OPERATIONS.get(event.get("type", ""), "ddl")
    return "d" if op == "t" else op


def skipping(*operations: str) -> Expectation:
    return lambda value: [] if _operation(value) in operations else [value]


def is_large_and_paid(row: Event) -> bool:
    return row["status"] == "PAID" and total(row["total"]) >= 1000


def where(predicate: Callable[[Event], bool]) -> Expectation:
    """With whole old rows. Each delete is given its tombstone, so the input's are left out."""

    def expect(value: bytes | None) -> list[Value]:
        if value is None:
            return []
        root = parse(value)
        event = envelope(root)
        before, after = (bool(row) and predicate(row) for row in (event["before"], event["after"]))
        if event["op"] == "u" and before != after:
            event |= {"op": "c", "before": None} if after else {"op": "d", "after": None}
            return [root] if after else [root, None]
        return [value] if after else [value, None] if before else []

    return expect


def canal_early_in_dollars(value: bytes | None) -> list[Value]:
    """For `currency = 'USD' AND customer_id < 10000`; no update changes either."""
    message = parse(value or b"")
    (row,) = message["data"]
    assert not any({"currency", "customer_id"} & old.keys() for old in message["old"] or ())
    return [value] if row["currency"] == "USD" and int(row["customer_id"]) < 10000 else []


def _sql_text(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S.%f}".rstrip("0").rstrip(".")


def _readable_event(value: bytes) -> Event:
    event = envelope(parse(value))
    for row in rows(event):
        for name, column in row.items():
            if name.startswith("total"):
                row[name] = total(column)
            elif name.startswith("created_at"):
                epoch = datetime.fromtimestamp(0, UTC)
                row[name] = _sql_text(epoch + timedelta(microseconds=column))
            elif name.startswith("updated_at"):
                row[name] = _sql_text(datetime.fromisoformat(column)) + "Z"
    return event


def readable(value: bytes | None) -> list[Value]:
    return [None if value is None else _readable_event(value)]


def new_row_alone(value: bytes | None) -> list[Value]:
    """A delete and its tombstone become one tombstone."""
    return [] if value is None else [_readable_event(value)["after"]]


def masked(value: bytes | None) -> list[Value]:
    """For a hashed `email`, a nulled `note` and no `customer_id`."""
    if value is None:
        return [None]
    root = parse(value)
    for row in rows(root):
        digest = hmac.digest(MASK_KEY.encode(), row["email"].encode(), "sha256")
        row |= {"email": digest.hex(), "note": None}
        del row["customer_id"]
    return [root]


def changed_beyond_updated_at(value: bytes | None) -> list[Value]:
    if value is None or _operation(value) != "u":
        return [value]
    before, after = (row | {"updated_at": None} for row in rows(parse(value)))
    return [] if before == after else [value]


def damaged(value: bytes | None) -> list[Value]:
    try:
        _operation(value)
    except ValueError:
        return [value]
    return []


def rest(*others: Expectation) -> Expectation:
    """The records for which none of the others writes anything."""
    return lambda value: [] if any(expect(value) for expect in others) else [value]
