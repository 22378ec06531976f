"""A broker's view of the cluster, and which of two views is the older."""

from functools import cached_property
from io import BytesIO
from typing import Any, NamedTuple

from aiokafka.protocol.metadata import MetadataResponse_v1, MetadataResponse_v4, MetadataResponse_v5
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    UnsignedVarInt32,
)

from cdc_sieve.kafka.protocol import NEEDED, OwnRequest
from cdc_sieve.kafka.wire import NO_EPOCH

Address = tuple[str, int]

_WITH_IDS = 10
_TEXT = CompactString()


class _Tags:
    """Tagged fields, which are all skipped. aiokafka 0.14 and 0.15 share no type for them."""

    @staticmethod
    def decode(data: BytesIO) -> None:
        for _ in range(UnsignedVarInt32.decode(data)):
            UnsignedVarInt32.decode(data)
            data.read(UnsignedVarInt32.decode(data))


class _Uuid:
    @staticmethod
    def decode(data: BytesIO) -> str:
        uuid = data.read(16)
        return uuid.hex() if any(uuid) else ""


_BROKERS = CompactArray(
    ("node_id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), ("tags", _Tags)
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
    ("topic", _TEXT),
    ("topic_id", _Uuid),
    ("is_internal", Boolean),
    ("partitions", _PARTITIONS),
    ("authorized_operations", Int32),
    ("tags", _Tags),
)
# By version: the throttle time, brokers, cluster id and controller, and then the topics.
_LAYOUTS = {
    _WITH_IDS: (Int32, _BROKERS, _TEXT, Int32, _TOPICS),
    5: MetadataResponse_v5.SCHEMA.fields,
    4: MetadataResponse_v4.SCHEMA.fields,
}


class Topic(NamedTuple):
    """`id` tells it from an earlier namesake. It and `leader_epochs` are empty before version 10.

    Each of `partitions` is (error code, number, leader, replicas, replicas in sync).
    """

    error_code: int
    is_internal: bool
    partitions: list[tuple[Any, ...]]
    id: str
    leader_epochs: dict[int, int]


class View:
    """Its topics are decoded on demand: they are polled, seldom change, and can be many."""

    def __init__(self, data: BytesIO, version: int) -> None:
        if version == _WITH_IDS:
            _Tags.decode(data)  # They end the header.
        head = [field.decode(data) for field in _LAYOUTS[version][:4]]
        self.throttle_time_ms, brokers, cluster_id, self.controller_id = head
        self.cluster_id: str = cluster_id or ""
        self.brokers = sorted(broker[:4] for broker in brokers)
        self.addresses: list[Address] = [(host, port) for _, host, port, _ in self.brokers]
        self._version, self._encoded_topics = version, data.read()
        self.content = tuple(self.brokers), self.cluster_id, self._encoded_topics
        """What counts as a change. KRaft names a random broker as the controller each time."""

    @cached_property
    def topics(self) -> dict[str, Topic]:
        entries = _LAYOUTS[self._version][4].decode(BytesIO(self._encoded_topics))
        if self._version != _WITH_IDS:
            return {
                name: Topic(code, is_internal, [entry[:5] for entry in partitions], "", {})
                for code, name, is_internal, partitions in entries
            }
        return {
            name: Topic(
                code,
                is_internal,
                [(*entry[:3], *entry[4:6]) for entry in partitions],
                uuid and f"{self.cluster_id}/{uuid}",
                {entry[1]: entry[3] for entry in partitions},
            )
            for code, name, uuid, is_internal, partitions, *_ in entries
        }

    def leader_epoch(self, name: str, partition: int) -> int:
        topic = self.topics.get(name)
        return NO_EPOCH if topic is None else topic.leader_epochs.get(partition, NO_EPOCH)

    def is_behind(self, other: View) -> bool:
        """Under one topic id, partitions are only added and their leader epochs only rise."""
        if self._version != _WITH_IDS or self._encoded_topics == other._encoded_topics:
            return False
        for name, theirs in other.topics.items():
            ours = self.topics.get(name)
            if ours is None or not ours.id or ours.id != theirs.id or ours.error_code:
                continue
            if len(ours.partitions) < len(theirs.partitions) or any(
                NO_EPOCH < epoch < theirs.leader_epochs.get(number, NO_EPOCH)
                for number, epoch in ours.leader_epochs.items()
            ):
                return True
        return False

    def as_response(self) -> MetadataResponse_v1:
        topics = [
            (topic.error_code, name, topic.is_internal, topic.partitions)
            for name, topic in self.topics.items()
        ]
        return MetadataResponse_v1(self.brokers, self.controller_id, topics)


class _MetadataResponse:
    def __init__(self, version: int) -> None:
        self._version = version

    def decode(self, data: BytesIO) -> View:
        return View(data, self._version)


class Metadata(OwnRequest):
    """Asks for every topic, and has none created.

    Versions 6 to 9 would add only leader epochs, which Java does not trust before version 9.
    """

    API_KEY, VERSIONS = 3, NEEDED[3][1]

    def body(self) -> list[bytes]:
        self.RESPONSE_TYPE = _MetadataResponse(self.API_VERSION)
        if self.API_VERSION == _WITH_IDS:
            # The header's tags, null for the topics, three flags that are off, and the tags.
            return [bytes(6)]
        return [Int32.encode(-1), Boolean.encode(False)]
