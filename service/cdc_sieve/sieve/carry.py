"""What a partition's next records need of those before them."""

import zlib
from array import array
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Final, NamedTuple

import msgspec

if TYPE_CHECKING:
    from cdc_sieve.sieve.plan import Ruling

MAX_NOTE_CHARACTERS: Final = 3000

# Stored with offsets, so it never changes: (watched columns, other columns, tables), as digests.
_Digests = list[Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]]
_Groups = list[tuple[_Digests, _Digests, _Digests]]


def digest(name: str) -> int:
    return zlib.crc32(name.casefold().encode(errors="replace"))


class Layout(NamedTuple):
    """The digests of a table's columns, and of those that are watched for renames. Both packed."""

    columns: bytes
    watched: bytes


def layout_of(columns: Iterable[int], watched: Iterable[int]) -> Layout:
    return Layout(*(array("I", sorted(set(digests))).tobytes() for digests in (columns, watched)))


def digests_in(packed: bytes) -> set[int]:
    return set(array("I", packed))


class KnownColumns:
    """The columns that tables last had in one partition, by each table's digest. Immutable."""

    def __init__(self, layouts: Mapping[int, Layout]) -> None:
        self.layouts = layouts

    @cached_property
    def _encoded(self) -> tuple[str, bool]:
        size = sum(len(layout.columns) for layout in set(self.layouts.values()))
        if size <= MAX_NOTE_CHARACTERS:
            note = _encode(self._groups(all_columns=True))
            if len(note) <= MAX_NOTE_CHARACTERS:
                return note, True
        # Without the others, each of them counts as new once a watched column has gone.
        groups = self._groups(all_columns=False)
        has_every_table = True
        while len(note := _encode(groups)) > MAX_NOTE_CHARACTERS:
            has_every_table = False
            watched, _, tables = groups.pop()
            if len(tables) > 1:
                groups.append((watched, [], tables[: len(tables) * 3 // 4]))
            else:
                del groups[len(groups) * 3 // 4 :]
        return note, has_every_table

    def _groups(self, all_columns: bool) -> _Groups:
        tables: dict[Layout, list[int]] = defaultdict(list)
        for table, layout in self.layouts.items():
            tables[layout if all_columns else Layout(layout.watched, layout.watched)].append(table)
        return [
            (
                sorted(digests_in(watched)),
                sorted(digests_in(columns) - digests_in(watched)),
                its_tables,
            )
            for (columns, watched), its_tables in tables.items()
        ]

    @property
    def note(self) -> str:
        return self._encoded[0]

    @property
    def note_has_every_table(self) -> bool:
        return self._encoded[1]


NO_COLUMNS: Final = KnownColumns({})


def _encode(groups: _Groups) -> str:
    return urlsafe_b64encode(msgspec.msgpack.encode(groups)).decode() if groups else ""


def _decode(note: str) -> dict[int, Layout]:
    try:
        groups = msgspec.msgpack.decode(urlsafe_b64decode(note), type=_Groups)
    except ValueError, msgspec.DecodeError:
        return {}
    return {
        table: layout
        for watched, others, tables in groups
        for layout in [layout_of(watched + others, watched)]
        for table in tables
    }


class Carry(NamedTuple):
    """`delete` and its `key` are set if the last record was one, whose tombstone may follow."""

    columns: KnownColumns
    key: bytes | None = None
    delete: Ruling | None = None

    @property
    def columns_note(self) -> str:
        """Text to commit with the offset, from which `carry_from_notes` starts again."""
        return self.columns.note


def carry_from_notes(own: str, siblings: Iterable[str]) -> Carry | None:
    """The topic's other partitions speak for the tables that this one has not had a row of."""
    layouts = _decode(own)
    for note in siblings:
        layouts = _decode(note) | layouts
    return Carry(KnownColumns(layouts)) if layouts else None
