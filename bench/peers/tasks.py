"""The three tasks for the Python peers: a value in, the values to write out.

They use msgspec, which decodes only the declared fields and so beats a whole parse with orjson.
"""

from base64 import b64decode
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

import msgspec

Task = Callable[[bytes | None], Sequence[bytes | None]]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
encode = msgspec.json.Encoder(decimal_format="number").encode


class Wrapped[Payload](msgspec.Struct, gc=False):
    payload: Payload


class Operation(msgspec.Struct, gc=False):
    op: str


class Order(msgspec.Struct, gc=False):
    status: str
    total: bytes


class Change(Operation, gc=False):
    before: Order | None
    after: Order | None


def _decoder(envelope: Any, wrapped: bool) -> Callable[[bytes], Any]:
    if not wrapped:
        return msgspec.json.Decoder(envelope).decode
    decode = msgspec.json.Decoder(Wrapped[envelope]).decode
    return lambda value: decode(value).payload


def skip(wrapped: bool) -> Task:
    decode = _decoder(Operation, wrapped)
    return lambda value: () if value is None or decode(value).op == "d" else (value,)


def where(wrapped: bool) -> Task:
    decode = _decoder(Change, wrapped)

    def matches(row: Order | None) -> bool:
        if row is None or row.status != "PAID":
            return False
        return int.from_bytes(row.total, signed=True) >= 1000_00

    def recast(value: bytes, op: str, dropped_image: str) -> bytes:
        root = msgspec.json.decode(value)
        (root["payload"] if wrapped else root).update({"op": op, dropped_image: None})
        return encode(root)

    def task(value: bytes | None) -> Sequence[bytes | None]:
        if value is None:
            return ()
        change = decode(value)
        before = matches(change.before)
        if matches(change.after):
            return (value if before or change.op != "u" else recast(value, "c", "before"),)
        if before:
            return (value if change.op == "d" else recast(value, "d", "after"), None)
        return ()

    return task


def readable(wrapped: bool) -> Task:
    decode = _decoder(dict[str, msgspec.Raw], wrapped)
    decode_row = msgspec.json.Decoder(dict[str, Any] | None).decode

    def sql_text(iso: str) -> str:
        return f"{iso[:10]} {iso[11:19]}{iso[19:].rstrip('0').rstrip('.')}"

    def task(value: bytes | None) -> Sequence[bytes | None]:
        if value is None:
            return (None,)
        event = decode(value)
        for image in ("before", "after"):
            if row := decode_row(event[image]):
                cents = int.from_bytes(b64decode(row["total"]), signed=True)
                created_at = EPOCH + timedelta(0, 0, row["created_at"])
                row["total"] = Decimal(cents).scaleb(-2)
                row["created_at"] = sql_text(created_at.isoformat()[:-6])
                row["updated_at"] = sql_text(row["updated_at"][:-1]) + "Z"
                event[image] = row
        return (encode(event),)

    return task


TASKS = {"skip": skip, "where": where, "readable": readable}
