"""Where each lane starts, and the committing of how far it has come, with its note."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Final

from msgspec.structs import replace

from cdc_sieve.kafka.crew import Coalesced
from cdc_sieve.kafka.destinations import Destinations
from cdc_sieve.kafka.fencing import Fence, bequeathed, own_fence
from cdc_sieve.kafka.group import Group
from cdc_sieve.kafka.history import EARLIEST, LATEST, Partition, list_offsets
from cdc_sieve.kafka.lanes import NO_OFFSET, Lane
from cdc_sieve.kafka.notes import MOST_OUTPUTS, Note, digest
from cdc_sieve.kafka.seams import Client
from cdc_sieve.sieve.carry import Carry, carry_from_notes

_RETRY_SECONDS: Final = 0.25


@dataclass
class _Bookmark:
    """`note` holds the fields that do not follow from the lane."""

    rank: int
    note: Note
    committed: int
    has_claimed: bool = False
    own_fence: Fence | None = None
    revision: int = 0
    committed_revision: int = 0


class Bookmarks:
    """`on_written` is called when the group's notes tell of outputs that were not known."""

    def __init__(
        self,
        client: Client,
        group: Group,
        destinations: Destinations,
        lanes: list[Lane],
        on_written: Callable[[], None],
    ) -> None:
        self._client = client
        self._group = group
        self._group_digest = digest(f"{client.cluster_id}/{group.group_id}")
        self._destinations = destinations
        self._lanes = lanes
        self._on_written = on_written
        self._marks: dict[Lane, _Bookmark] = {}
        self._found: dict[Partition, tuple[int, Note]] = {}
        self._read = Coalesced(self._read_notes)
        self._checked_topics: set[str] = set()
        self._siblings: dict[str, Carry | None] = {}
        self._read_siblings = {
            lane.topic: Coalesced(partial(self._learn_from_siblings, lane.topic)) for lane in lanes
        }
        self._commit = Coalesced(self._commit_due)

    async def skip_history(self, topics: Iterable[str]) -> dict[Partition, range]:
        """If the group has no offset at all, commit the end of every partition of these topics.

        That includes other replicas' partitions, as they will no longer find the group new.
        Returns the offsets that were passed over.
        """
        client = self._client
        while True:
            counts = client.partition_counts
            partitions = [(topic, n) for topic in topics for n in range(counts.get(topic, 0))]
            starts = await list_offsets(client, partitions, EARLIEST)
            ends = await list_offsets(client, partitions, LATEST)
            if await self._group.offsets() or not partitions:
                return {}
            if len(starts) == len(ends) == len(partitions):
                ids = client.topic_ids
                await self._group.commit(
                    {at: (end, Note(topic_id=ids.get(at[0], ""))) for at, end in ends.items()}
                )
                if found := await self._group.offsets():
                    return {at: range(starts[at], ends[at]) for at in partitions if at in found}
            await client.refresh_after(_RETRY_SECONDS)

    async def start_lanes(self) -> list[str]:
        """Returns the topics whose last owner sent them to none of our outputs."""
        await self._read()
        diverted = set()
        for rank, lane in enumerate(self._lanes):
            offset, note = self._found.get(lane.key, (NO_OFFSET, Note()))
            mark = self._marks[lane] = _Bookmark(rank, note, offset)
            if _cluster(note.topic_id) != _cluster(lane.topic_id):
                # It was translated from another cluster, or set by hand.
                note = Note(outputs=note.outputs, written=note.written, columns=note.columns)
            elif note.topic_id and note.topic_id != lane.topic_id:
                offset, note = NO_OFFSET, replace(note, leader_epoch=-1, past_end=-1)
            if self._destinations.are_foreign(lane.topic, note.outputs):
                diverted.add(lane.topic)
                mark.revision += 1
            if mark.note.version == 1 and offset > 0:
                # That version did not note its outputs. These are the best guess.
                note = replace(note, written=self._outputs_of(lane))
                mark.revision += 1
            mark.note = note
            lane.fences = note.fences if note.group == self._group_digest else ()
            lane.start_at(offset, carry_from_notes(note.columns, ()), note.leader_epoch)
        return sorted(diverted)

    def is_past_end(self, lane: Lane) -> bool:
        return self._marks[lane].note.past_end == lane.confirmed != NO_OFFSET

    def note_past_end(self, lane: Lane) -> None:
        mark = self._marks[lane]
        mark.note = replace(mark.note, past_end=lane.confirmed)
        mark.revision += 1

    def must_reread(self, lane: Lane) -> bool:
        """Whether its first records have to wait for what other replicas have noted meanwhile."""
        return self._may_be_former_output(lane) or self._needs_siblings(lane)

    async def reread(self, lane: Lane) -> Carry | None:
        """Returns the carry for its first records."""
        if self._may_be_former_output(lane):
            await self._read()
            self._checked_topics.add(lane.topic)
        if not self._needs_siblings(lane):
            return lane.cursor.carry
        await self._read_siblings[lane.topic]()
        return self._siblings[lane.topic]

    def _may_be_former_output(self, lane: Lane) -> bool:
        """Whoever wrote these records had committed a note of it first."""
        is_settled = lane.topic in self._checked_topics or lane.confirmed > 0
        return not is_settled and lane.topic not in self._destinations.rules.exact_topics

    def _needs_siblings(self, lane: Lane) -> bool:
        """Its first row could be the first with a hidden column's new name."""
        has_siblings = self._client.partition_counts.get(lane.topic, 0) > 1
        return has_siblings and lane.cursor.carry is None and self._destinations.rules.hides_columns

    async def _learn_from_siblings(self, topic: str) -> None:
        """Our own lanes have notes that may not be committed yet."""
        notes = {note.columns for _, note in (await self._group.offsets(topic)).values()}
        notes |= {_columns(lane) for lane in self._lanes if lane.topic == topic}
        self._siblings[topic] = carry_from_notes("", sorted(notes))

    async def claim(self, lane: Lane, outputs: Collection[str], producer_id: int) -> bool:
        """Tries once to tell the next owner that we write to these outputs under this id."""
        mark = self._marks[lane]
        written = self._destinations.extended(mark.note.written, outputs)
        if not mark.has_claimed or written != mark.note.written:
            mark.note, mark.has_claimed = replace(mark.note, written=written), True
            mark.own_fence = own_fence(producer_id, mark.rank, len(self._lanes))
            mark.revision += 1
            if self._destinations.learn(written):
                self._on_written()
        revision = mark.revision
        if mark.committed_revision < revision:
            await self._commit()
        if mark.committed_revision < revision:
            return False
        lane.claimed.update(outputs)
        return True

    def release(self) -> None:
        """We write no more, and nothing is on its way under our id."""
        for mark in self._marks.values():
            if mark.own_fence is not None:
                mark.own_fence = None
                mark.revision += 1

    async def commit(self) -> bool:
        """Tries once, and returns whether all that is confirmed is committed."""
        await self._commit()
        return not self._due()

    def _due(self) -> list[Lane]:
        return [
            lane
            for lane, mark in self._marks.items()
            if (lane.confirmed != mark.committed or mark.revision != mark.committed_revision)
            and lane.confirmed != NO_OFFSET
            and lane.topic_id == self._client.topic_ids.get(lane.topic)
        ]

    async def _commit_due(self) -> None:
        due = {lane.key: (lane, self._marks[lane].revision) for lane in self._due()}
        offsets = {key: (lane.confirmed, self._note(lane)) for key, (lane, _) in due.items()}
        for key in await self._group.commit(offsets) if due else ():
            lane, revision = due[key]
            mark = self._marks[lane]
            mark.committed, mark.committed_revision = offsets[key][0], revision

    def _note(self, lane: Lane) -> Note:
        mark = self._marks[lane]
        fences = bequeathed(lane.fences, mark.own_fence) if mark.has_claimed else lane.fences
        return replace(
            mark.note,
            topic_id=lane.topic_id,
            leader_epoch=lane.last_confirmed.leader_epoch,
            group=self._group_digest if fences else "",
            fences=fences,
            outputs=self._outputs_of(lane),
            columns=_columns(lane),
        )

    def _outputs_of(self, lane: Lane) -> tuple[str, ...]:
        return tuple(sorted(self._destinations.outputs_of(lane.topic))[:MOST_OUTPUTS])

    async def _read_notes(self) -> None:
        self._found = await self._group.offsets()
        written = (entry for _, note in self._found.values() for entry in note.written)
        if self._destinations.learn(written):
            self._on_written()


def _columns(lane: Lane) -> str:
    carry = lane.last_confirmed.carry
    return "" if carry is None else carry.columns_note


def _cluster(topic_id: str) -> str:
    return topic_id.partition("/")[0]
