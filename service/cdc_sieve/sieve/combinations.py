"""Finds what was made for a sequence of objects, by their identity and with no key to build."""

from typing import Final

# Independent routes can combine in exponentially many ways.
_STEPS_KEPT: Final = 4096


class Step[T]:
    """Stands for the objects that led here. Each step has only a few ways on."""

    __slots__ = ("items", "made", "steps")

    def __init__(self) -> None:
        self.items: tuple[object, ...] = ()
        self.steps: tuple[Step[T], ...] = ()
        self.made: T | None = None


class Combinations[T]:
    __slots__ = ("_count", "_root")

    def __init__(self) -> None:
        self._root: Step[T] = Step()
        self._count = 0

    def start(self, item: object) -> Step[T]:
        if self._count > _STEPS_KEPT:
            self._root, self._count = Step(), 0
        return self.after(self._root, item)

    def after(self, step: Step[T], item: object) -> Step[T]:
        for index, known in enumerate(step.items):
            if known is item:
                return step.steps[index]
        self._count += 1
        step.items += (item,)
        step.steps += (Step(),)
        return step.steps[-1]
