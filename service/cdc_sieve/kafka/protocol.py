"""The requests that aiokafka lacks, or that we encode ourselves, in terms of its own types."""

from io import BytesIO
from typing import Any

from aiokafka.errors import BrokerResponseError, for_code
from aiokafka.protocol.admin import CreateTopicsRequest_v3
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Schema,
    UnsignedVarInt32,
)

from cdc_sieve.kafka.wire import FetchAnswer, produce_answer

INVALID_RECORD = 87
"""An error code that aiokafka has no class for."""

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


class _Rest:
    @staticmethod
    def decode(data: BytesIO) -> bytes:
        return data.read()


class _Tags:
    """Tagged fields: none are sent, and all are skipped. aiokafka 0.14 and 0.15 share no type."""

    @staticmethod
    def encode(_: object) -> bytes:
        return b"\0"

    @staticmethod
    def decode(data: BytesIO) -> None:
        for _ in range(UnsignedVarInt32.decode(data)):
            UnsignedVarInt32.decode(data)
            data.read(UnsignedVarInt32.decode(data))


class _Uuid:
    @staticmethod
    def decode(data: BytesIO) -> str:
        return data.read(16).hex()


class Encoded(RequestStruct):
    """A request whose body is already in `pieces`."""

    API_KEY = API_VERSION = -1
    RESPONSE_TYPE: Any = None
    SCHEMA = Schema()

    def __init__(self, pieces: list[bytes]) -> None:
        self.pieces = pieces


class _FetchResponse:
    @staticmethod
    def decode(data: BytesIO) -> FetchAnswer:
        return FetchAnswer(data.getvalue(), data.tell())


class Fetch(Encoded):
    API_KEY, API_VERSION, RESPONSE_TYPE = 1, 11, _FetchResponse


class _ProduceResponse:
    @staticmethod
    def decode(data: BytesIO) -> list[tuple[str, int, int]]:
        return produce_answer(data.getvalue(), data.tell())


class Produce(Encoded):
    API_KEY, API_VERSION, RESPONSE_TYPE = 0, 7, _ProduceResponse


class _MetadataResponse(Response):
    """Left encoded: it is polled, is mostly the same as the last, and can be large."""

    API_KEY = 3
    API_VERSION = 10
    SCHEMA = Schema(("header_tags", _Tags), ("body", _Rest))


class _Metadata(RequestStruct):
    """Version 10 is the first with topic ids, which tell a topic from an earlier namesake.

    A flexible header is the plain one and then its tags, so those are declared with the body.
    """

    API_KEY = 3
    API_VERSION = 10
    RESPONSE_TYPE = _MetadataResponse
    SCHEMA = Schema(
        ("header_tags", _Tags),
        ("topics", CompactArray(_COMPACT_TEXT)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
        ("tags", _Tags),
    )


ALL_METADATA = Versioned(_Metadata(None, None, False, False, False, None))

_BROKERS = CompactArray(
    ("node_id", Int32),
    ("host", _COMPACT_TEXT),
    ("port", Int32),
    ("rack", _COMPACT_TEXT),
    ("tags", _Tags),
)
_PARTITIONS = CompactArray(
    ("error_code", Int16),
    ("partition", Int32),
    ("leader", Int32),
    ("leader_epoch", Int32),
    ("replicas", CompactArray(Int32)),
    ("isr", CompactArray(Int32)),
    ("offline_replicas", CompactArray(Int32)),
    ("tags", _Tags),
)
_TOPICS = CompactArray(
    ("error_code", Int16),
    ("topic", _COMPACT_TEXT),
    ("topic_id", _Uuid),
    ("is_internal", Boolean),
    ("partitions", _PARTITIONS),
    ("authorized_operations", Int32),
    ("tags", _Tags),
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
