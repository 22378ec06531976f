"""The requests that aiokafka lacks, or that we encode ourselves, and what a broker must offer."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import Any

from aiokafka.protocol.admin import CreateTopicsRequest_v2
from aiokafka.protocol.api import RequestStruct, Response
from aiokafka.protocol.types import Array, Int16, Int32, Int64, Schema, String

from cdc_sieve.kafka.wire import FetchAnswer, ProduceAnswer, Wanted, fetch_body

Offered = Mapping[int, tuple[int, int]]
"""By API key, the lowest and the highest version that a broker takes."""


class OwnRequest(RequestStruct):
    """A link sets `API_VERSION` to the best of `VERSIONS`, and sends the pieces of `body`."""

    API_KEY = API_VERSION = -1
    VERSIONS: Sequence[int] = ()
    RESPONSE_TYPE: Any = None
    SCHEMA = Schema()

    def __init__(self, *fields: object) -> None:
        self._fields = fields

    def body(self) -> list[bytes]:
        return [self.SCHEMA.encode(self._fields)]

    def __repr__(self) -> str:
        return type(self).__name__


class _FetchResponse:
    def __init__(self, version: int) -> None:
        self._version = version

    def decode(self, data: BytesIO) -> FetchAnswer:
        return FetchAnswer(data.getvalue(), data.tell(), self._version)


class Fetch(OwnRequest):
    """By default it is outside any session, and is answered at once."""

    API_KEY, VERSIONS = 1, range(5, 12)

    def __init__(
        self,
        wanted: Wanted,
        max_bytes: int,
        max_wait_ms: int = 0,
        session: tuple[int, int] = (0, -1),
        forgotten: dict[str, list[int]] | None = None,
    ) -> None:
        self._arguments = wanted, max_bytes, max_wait_ms, session, forgotten or {}

    def body(self) -> list[bytes]:
        self.RESPONSE_TYPE = _FetchResponse(self.API_VERSION)
        return fetch_body(self.API_VERSION, *self._arguments)


class _ProduceResponse:
    @staticmethod
    def decode(data: BytesIO) -> ProduceAnswer:
        return ProduceAnswer(data.getvalue(), data.tell())


class Produce(OwnRequest):
    """These versions share one layout. Only 7 may carry zstd."""

    API_KEY, VERSIONS, RESPONSE_TYPE = 0, range(5, 8), _ProduceResponse

    def __init__(self, pieces: list[bytes]) -> None:
        self.pieces = pieces

    def body(self) -> list[bytes]:
        return self.pieces


def _by_topic(*fields: tuple[str, Any]) -> tuple[str, Array]:
    return "topics", Array(("topic", String()), ("partitions", Array(*fields)))


class _EpochEnds(Response):
    API_KEY, API_VERSION = 23, 3
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        _by_topic(
            ("error_code", Int16), ("partition", Int32), ("epoch", Int32), ("end_offset", Int64)
        ),
    )


class OffsetForLeaderEpoch(OwnRequest):
    """Version 3 is the first that needs no right on the cluster."""

    API_KEY, VERSIONS, RESPONSE_TYPE = 23, (3,), _EpochEnds
    SCHEMA = Schema(
        ("replica_id", Int32),
        _by_topic(("partition", Int32), ("current_leader_epoch", Int32), ("leader_epoch", Int32)),
    )


class CreateTopics(OwnRequest):
    """These versions share one layout."""

    API_KEY, VERSIONS = 19, range(2, 5)
    RESPONSE_TYPE, SCHEMA = CreateTopicsRequest_v2.RESPONSE_TYPE, CreateTopicsRequest_v2.SCHEMA
    TAKES_DEFAULTS_FROM = 4
    """The first version in which a replication factor of -1 means the broker's own."""


NEEDED: Mapping[int, tuple[str, Sequence[int]]] = {
    0: ("Produce", Produce.VERSIONS),
    1: ("Fetch", Fetch.VERSIONS),
    2: ("ListOffsets", (2, 3)),
    3: ("Metadata", (4, 5, 10)),
    8: ("OffsetCommit", (2, 3)),
    9: ("OffsetFetch", (2, 3)),
    10: ("FindCoordinator", (0, 1)),
    11: ("JoinGroup", (1, 2, 5)),
    12: ("Heartbeat", (0, 1)),
    13: ("LeaveGroup", (0, 1)),
    14: ("SyncGroup", (0, 1, 3)),
    22: ("InitProducerId", (0,)),
}
"""By API key, the requests that the service cannot do without, and the versions that will do."""


def best_version(api_key: int, versions: Sequence[int], offered: Offered) -> int | None:
    lowest, highest = offered.get(api_key, (0, -1))
    return max((each for each in versions if lowest <= each <= highest), default=None)


def what_is_lacking(offered: Offered) -> str | None:
    """Completes "the broker ...", if it cannot be worked with."""
    lacks = []
    for key, (name, versions) in NEEDED.items():
        if best_version(key, versions, offered) is None:
            has = "{} to {}".format(*offered[key]) if key in offered else "none"
            lacks.append(f"{name} (it has {has}; we take {', '.join(map(str, versions))})")
    return f"offers no usable version of {' or '.join(lacks)}" if lacks else None
