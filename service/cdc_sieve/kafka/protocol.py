"""The requests that aiokafka lacks, or would copy megabytes for, in terms of its own types."""

from io import BytesIO
from struct import pack
from typing import Any

from aiokafka.errors import BrokerResponseError, for_code
from aiokafka.protocol.admin import CreateTopicsRequest_v3
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.fetch import FetchRequest_v11
from aiokafka.protocol.produce import ProduceRequest_v7
from aiokafka.protocol.types import (
    Array,
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    String,
    TaggedFields,
)

READ_COMMITTED = 1
INVALID_RECORD = 87
"""An error code that aiokafka has no class for."""

_TEXT = String()
_COMPACT_TEXT = CompactString()


def error_name(code: int) -> str:
    kind: type[BrokerResponseError] = for_code(code)
    if kind.errno == code:
        return str(kind.message)
    return "INVALID_RECORD" if code == INVALID_RECORD else f"error {code}"


class Versioned(Request[RequestStruct]):
    """Sends a struct in the one version that it has."""

    API_KEY = -1

    def __init__(self, struct: RequestStruct) -> None:
        self.API_KEY = struct.API_KEY
        self._CLASSES = (type(struct),)
        self._struct = struct

    def build(self, request_struct_class: type[RequestStruct]) -> RequestStruct:
        return self._struct


class _Span:
    """Bytes that stay in the response, given as (the whole response, start, end)."""

    @staticmethod
    def decode(data: BytesIO) -> tuple[bytes, int, int]:
        size = max(Int32.decode(data), 0)
        return data.getvalue(), data.tell(), data.seek(size, 1)


class _Rest:
    @staticmethod
    def decode(data: BytesIO) -> bytes:
        return data.read()


class _Uuid:
    @staticmethod
    def decode(data: BytesIO) -> str:
        return data.read(16).hex()


class _FetchResponse(Response):
    API_KEY = 1
    API_VERSION = 11
    _PARTITIONS = Array(
        ("partition", Int32),
        ("error_code", Int16),
        ("high_watermark", Int64),
        ("last_stable_offset", Int64),
        ("log_start_offset", Int64),
        ("aborted_transactions", Array(("producer_id", Int64), ("first_offset", Int64))),
        ("preferred_read_replica", Int32),
        ("records", _Span),
    )
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("error_code", Int16),
        ("session_id", Int32),
        ("topics", Array(("topic", _TEXT), ("partitions", _PARTITIONS))),
    )


class _Fetch(FetchRequest_v11):
    RESPONSE_TYPE = _FetchResponse


def fetch_request(
    wanted: dict[str, list[tuple[int, int, int]]],
    max_bytes: int,
    max_wait_ms: int = 0,
    session: tuple[int, int] = (0, -1),
    forgotten: dict[str, list[int]] | None = None,
) -> Versioned:
    """`wanted` holds (partition, offset, most bytes); `session` is (id, epoch), by default none."""
    topics = [
        (topic, [(partition, -1, offset, -1, size) for partition, offset, size in partitions])
        for topic, partitions in wanted.items()
    ]
    gone = list((forgotten or {}).items())
    return Versioned(
        _Fetch(-1, max_wait_ms, 1, max_bytes, READ_COMMITTED, *session, topics, gone, "")
    )


class Produce(ProduceRequest_v7):
    """Acknowledged by all replicas, and encoded as pieces that go to the socket unjoined."""

    def __init__(self, batches: dict[str, list[tuple[int, list[bytes]]]], timeout_ms: int) -> None:
        """Each batch is (partition, its pieces)."""
        super().__init__()
        self.pieces = [pack(">hhii", -1, -1, timeout_ms, len(batches))]
        for topic, partitions in batches.items():
            self.pieces.append(_TEXT.encode(topic) + Int32.encode(len(partitions)))
            for partition, pieces in partitions:
                self.pieces += pack(">ii", partition, sum(map(len, pieces))), *pieces


class _MetadataResponse(Response):
    """Left encoded: it is polled, is mostly the same as the last, and can be large."""

    API_KEY = 3
    API_VERSION = 10
    SCHEMA = Schema(("body", _Rest))


class _Metadata(RequestStruct):
    """Version 10 is the first with topic ids, which tell a topic from an earlier namesake."""

    API_KEY = 3
    API_VERSION = 10
    FLEXIBLE_VERSION = True
    RESPONSE_TYPE = _MetadataResponse
    SCHEMA = Schema(
        ("topics", CompactArray(_COMPACT_TEXT)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
        ("tags", TaggedFields),
    )


ALL_METADATA = Versioned(_Metadata(None, False, False, False, {}))

_BROKERS = CompactArray(
    ("node_id", Int32),
    ("host", _COMPACT_TEXT),
    ("port", Int32),
    ("rack", _COMPACT_TEXT),
    ("tags", TaggedFields),
)
_PARTITIONS = CompactArray(
    ("error_code", Int16),
    ("partition", Int32),
    ("leader", Int32),
    ("leader_epoch", Int32),
    ("replicas", CompactArray(Int32)),
    ("isr", CompactArray(Int32)),
    ("offline_replicas", CompactArray(Int32)),
    ("tags", TaggedFields),
)
_TOPICS = CompactArray(
    ("error_code", Int16),
    ("topic", _COMPACT_TEXT),
    ("topic_id", _Uuid),
    ("is_internal", Boolean),
    ("partitions", _PARTITIONS),
    ("authorized_operations", Int32),
    ("tags", TaggedFields),
)
_METADATA_BODY = Schema(
    ("throttle_time_ms", Int32),
    ("brokers", _BROKERS),
    ("cluster_id", _COMPACT_TEXT),
    ("controller_id", Int32),
    ("topics", _TOPICS),
)


def decode_metadata(body: bytes) -> tuple[tuple[Any, ...], dict[str, str]]:
    """The fields of a version 1 response, and each topic's `cluster id/topic id`."""
    _, brokers, cluster_id, controller_id, topics = _METADATA_BODY.decode(BytesIO(body))
    described = [
        (error, name, is_internal, [(*entry[:3], *entry[4:6]) for entry in partitions])
        for error, name, _, is_internal, partitions, *_ in topics
    ]
    ids = {name: f"{cluster_id}/{topic_id}" for _, name, topic_id, *_ in topics}
    return ([broker[:4] for broker in brokers], controller_id, described), ids


class CreateTopics(CreateTopicsRequest_v3):
    """Version 4 is the first in which a replication factor of -1 means the broker's own."""

    API_VERSION = 4
