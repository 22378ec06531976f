"""Where the inputs' logs end, and what becomes of a lane whose offset lies outside its log."""

from typing import Final, NamedTuple

from cdc_sieve.kafka.history import EARLIEST, LATEST, epoch_end, list_offsets
from cdc_sieve.kafka.lanes import NO_OFFSET, Lane
from cdc_sieve.kafka.seams import Client, KafkaError

_RETRY_SECONDS: Final = 0.25


class Gap(NamedTuple):
    """The log does not hold `offset`. `resume_at` is None if nothing tells where to go on."""

    offset: int
    resume_at: int | None


async def update_ends(client: Client, lanes: list[Lane]) -> None:
    """An end that no broker will tell is unknown, and not as it last was."""
    ends = await list_offsets(client, [lane.key for lane in lanes], LATEST)
    for lane in lanes:
        lane.end = ends.get(lane.key, NO_OFFSET)


async def find_gap(client: Client, lane: Lane, epoch: int) -> Gap | None:
    """For a lane that was paused as out of range. With no gap, it is resumed to try again."""
    offset, leader_epoch = lane.cursor.offset, lane.cursor.leader_epoch
    try:
        cut = await epoch_end(client, lane.key, leader_epoch)
    except KafkaError:
        lane.resume(epoch, after_seconds=_RETRY_SECONDS)
        return None
    starts, ends = [await list_offsets(client, [lane.key], end) for end in (EARLIEST, LATEST)]
    if starts and ends and lane.epoch == epoch:
        earliest, latest = starts[lane.key], ends[lane.key]
        if cut is not None and cut < offset:
            # Only a new leader cuts a log. Under the same one, this is not the log that we read.
            has_new_leader = client.leader_epoch(lane.key) > leader_epoch
            return Gap(offset, cut if has_new_leader else None)
        if not earliest <= offset <= latest:
            return Gap(offset, earliest if offset < earliest else None)
    lane.resume(epoch, after_seconds=_RETRY_SECONDS)
    return None
