"""Which columns, and which fields inside them, a route hides."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final, Literal

Mask = Literal["null", "stars", "hash"]
Concealment = Literal["remove", "null", "stars", "hash"]

# What stands between a path's names once a transform has flattened them, array indexes included.
_SEPARATOR: Final = re.compile(r"[._]+(?:[0-9]+[._]+)*")


@dataclass(frozen=True, eq=False)
class HiddenColumns:
    """What all layers together hide. Names are casefolded, and one with a dot is also a path.

    `included` is None where no layer has an include list. `must_exist` holds the names written
    under an exact table entry, where a typo would otherwise leak the column.
    """

    included: frozenset[str] | None
    excluded: frozenset[str]
    masks: Mapping[str, Mask]
    must_exist: frozenset[str] = frozenset()

    @cached_property
    def named(self) -> dict[str, Concealment]:
        """All but what an include list leaves out."""
        return {**self.masks, **dict.fromkeys(self.excluded, "remove")}

    def how_named(self, column: str) -> Concealment | None:
        folded = column.casefold()
        if folded in self.named:
            return self.named[folded]
        return next((self.named[path] for path in self._paths if lies_on(folded, path)), None)

    def how(self, column: str) -> Concealment | None:
        """None if the column stays, though fields `within` it may not."""
        return self.how_named(column) if self._is_included(column.casefold()) else "remove"

    def within(self, column: str) -> HiddenColumns | None:
        return self._within.get(column.casefold())

    def _is_included(self, folded: str) -> bool:
        if self.included is None or folded in self.included:
            return True
        paths = (path for path in self.included if "." in path)
        return any(path.startswith(f"{folded}.") or lies_on(folded, path) for path in paths)

    @cached_property
    def _paths(self) -> list[str]:
        return [name for name in self.named if "." in name]

    @cached_property
    def _within(self) -> dict[str, HiddenColumns]:
        paths = [name for name in (*self.named, *(self.included or ())) if "." in name]
        return {
            column: self._below(column) for column in {path.partition(".")[0] for path in paths}
        }

    def _below(self, column: str) -> HiddenColumns:
        prefix = f"{column}."

        def rests(names: frozenset[str]) -> frozenset[str]:
            return frozenset(name[len(prefix) :] for name in names if name.startswith(prefix))

        included = (
            None if self.included is None or column in self.included else rests(self.included)
        )
        masks = {rest: self.masks[prefix + rest] for rest in rests(frozenset(self.masks))}
        return HiddenColumns(included, rests(self.excluded), masks)


def lies_on(column: str, path: str) -> bool:
    """Whether a flattened column, such as `home_city`, is the field at `path` or one below it."""
    return f"{_SEPARATOR.sub('.', column)}.".startswith(f"{_SEPARATOR.sub('.', path)}.")


def without_indexes(path: str) -> str:
    return re.sub(r"(?<=.)\.[0-9]+(?=\.|$)", "", path)


def included_by_all(lists: Sequence[frozenset[str]]) -> frozenset[str]:
    """`home.city` stays if one list has it and another has `home`."""

    def covers(names: frozenset[str], name: str) -> bool:
        parts = name.split(".")
        return any(".".join(parts[: end + 1]) in names for end in range(len(parts)))

    listed = frozenset[str]().union(*lists)
    return frozenset(name for name in listed if all(covers(names, name) for names in lists))
