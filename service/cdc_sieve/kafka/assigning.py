"""Divides the partitions among the members, less those that would send them somewhere else.

Two deployments in one group would each get a part of the data. So a member tells the leader where
it sends each input. The protocol is still `roundrobin`, which members that say nothing speak too.
"""

import time
from collections.abc import Iterable, Mapping
from typing import Any, Final, NamedTuple

import msgspec
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.coordinator.protocol import (
    ConsumerProtocolMemberAssignment,
    ConsumerProtocolMemberMetadata,
)

from cdc_sieve.kafka.destinations import Destinations


class _Introduction(msgspec.Struct):
    """`outputs` are in the order of the subscription."""

    outputs: list[frozenset[str]] = []
    last_generation: int = -1
    rules_since: float = 0


_DECODER: Final = msgspec.json.Decoder(_Introduction)


class _Member(NamedTuple):
    seniority: tuple[int, float]
    member_id: str
    outputs: dict[str, frozenset[str]]


class Assignor:
    """`contested` names an input that keeps this member from taking partitions, if one does."""

    name = RoundRobinPartitionAssignor.name

    def __init__(self, destinations: Destinations) -> None:
        self.contested: str | None = None
        self.last_generation = -1
        """The last in which this member was let in."""
        self._destinations = destinations
        self._announced: dict[str, frozenset[str]] = {}
        self._rules_since = time.time()

    def review_rules(self) -> bool:
        """Call after a reload. Returns whether the leader was told of other outputs."""
        self._rules_since = time.time()
        outputs_of = self._destinations.outputs_of
        return any(outputs_of(topic) != told for topic, told in self._announced.items())

    def metadata(self, topics: Iterable[str]) -> Any:
        self._announced = told = {topic: self._destinations.outputs_of(topic) for topic in topics}
        introduction = _Introduction(list(told.values()), self.last_generation, self._rules_since)
        return ConsumerProtocolMemberMetadata(0, list(told), msgspec.json.encode(introduction))

    def assign(self, cluster: Any, members: Mapping[str, Any]) -> dict[str, Any]:
        """Those that were at work stay at work; then those whose rules are the oldest."""
        admitted: list[_Member] = []
        left_out = {}
        for member in sorted(_read(*each) for each in members.items()):
            if topic := next(filter(None, (_contested(member, each) for each in admitted)), None):
                left_out[member.member_id] = ConsumerProtocolMemberAssignment(0, [], topic.encode())
            else:
                admitted.append(member)
        sharing = {member.member_id: members[member.member_id] for member in admitted}
        return left_out | dict(RoundRobinPartitionAssignor.assign(cluster, sharing))

    def on_assignment(self, assignment: Any) -> None:
        self.contested = (assignment.user_data or b"").decode() or None


def _read(member_id: str, metadata: Any) -> _Member:
    try:
        told = _DECODER.decode(metadata.user_data or b"")
    except msgspec.DecodeError:
        told = _Introduction()
    pairs = zip(metadata.subscription, told.outputs, strict=False)
    outputs = {topic: known for topic, known in pairs if known}
    return _Member((-told.last_generation, told.rules_since), member_id, outputs)


def _contested(one: _Member, other: _Member) -> str | None:
    """An input of both, if of all their common inputs nothing goes to the same place."""
    common = one.outputs.keys() & other.outputs.keys()
    ours, theirs = ({name for t in common for name in each.outputs[t]} for each in (one, other))
    return min(common) if common and ours.isdisjoint(theirs) else None
