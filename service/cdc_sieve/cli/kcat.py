"""A record as `kcat -J` prints it."""

import msgspec


class KcatLine(msgspec.Struct, omit_defaults=True, kw_only=True, gc=False):
    topic: str | None = None
    partition: int = -1
    offset: int = -1
    tstype: str | None = None
    ts: int | None = None
    broker: int | None = None
    headers: tuple[str | None, ...] | None = None
    key: str | msgspec.UnsetType | None = msgspec.UNSET
    payload: str | None
