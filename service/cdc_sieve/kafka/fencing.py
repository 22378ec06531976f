"""Has the broker refuse what a partition's former owner sent, however late it arrives.

A broker refuses a producer id's lower epochs in a partition once it has seen a higher one there.
A replica takes a new id for each assignment, and commits it with an input's offset before it
writes anything from that input. If it ends with every request answered, it takes the id out again.
An owner that finds an id there sends its first record for each output partition under that id, at
a higher epoch, and all the rest under its own. So batches of many inputs can still be merged.

Two batches with the same id, epoch and sequence are taken for one, and the second is dropped.
Several replicas may inherit from one, so each input partition has epochs that no other uses.
"""

from typing import Final, NamedTuple

OWN_EPOCHS: Final = 4096
"""The epochs below this are for the replica that took the id, to start its sequences over."""
MOST_FENCES: Final = 8

_LAST_EPOCH: Final = 2**15 - 1


class Fence(NamedTuple):
    """`epoch` is for the partition's next owner. The one after it gets `step` more."""

    producer_id: int
    epoch: int
    step: int


def own_fence(producer_id: int, rank: int, partitions: int) -> Fence:
    """For the `rank`th of that many input partitions that are written under this id."""
    return Fence(producer_id, OWN_EPOCHS + rank, partitions)


def bequeathed(inherited: tuple[Fence, ...], own: Fence | None) -> tuple[Fence, ...]:
    """What the next owner needs if we use `inherited`, as those writes may be late too."""
    fences = [Fence(each.producer_id, each.epoch + each.step, each.step) for each in inherited]
    if own is not None:
        fences.append(own)
    return tuple([each for each in fences if each.epoch <= _LAST_EPOCH][-MOST_FENCES:])


class Fenced:
    """What one output partition is known to refuse."""

    def __init__(self) -> None:
        self._epochs: dict[int, int] = {}
        self._used: set[Fence] = set()

    def missing(self, fences: tuple[Fence, ...]) -> list[Fence]:
        return [
            each
            for each in fences
            if each.producer_id not in self._epochs
            or self._epochs[each.producer_id] <= each.epoch - each.step
        ]

    def use(self, fence: Fence) -> bool:
        """Whether no other batch was made for it, for which the broker could mistake this one."""
        is_first = fence not in self._used
        self._used.add(fence)
        return is_first

    def add(self, fence: Fence) -> None:
        self._epochs[fence.producer_id] = max(fence.epoch, self._epochs.get(fence.producer_id, -1))

    def forget(self) -> None:
        """The topic is gone, and so is what it knew."""
        self._epochs.clear()
