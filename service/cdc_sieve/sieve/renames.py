"""Notices a hidden column that has come back under a name that no rule hides."""

from difflib import SequenceMatcher
from functools import lru_cache
from typing import Final

from cdc_sieve.events.errors import RecordError, RulesMismatchError
from cdc_sieve.events.event import Change, Event
from cdc_sieve.events.flat import is_added_field
from cdc_sieve.events.operations import DELETE, UPDATE, Op
from cdc_sieve.rules import options
from cdc_sieve.rules.advice import hiding_lines, list_line
from cdc_sieve.rules.model import Route
from cdc_sieve.sieve.carry import KnownColumns, Layout, digest, digests_in, layout_of
from cdc_sieve.sieve.table import Table

_ALIKE: Final = 0.6


class ColumnsSeen:
    """One partition's known columns, while a run of its records is sifted."""

    def __init__(self, known: KnownColumns) -> None:
        self._known = known
        self._changed: dict[int, Layout] = {}

    def of(self, table: int) -> Layout | None:
        return self._changed.get(table) or self._known.layouts.get(table)

    def note(self, table: int, layout: Layout) -> None:
        self._changed[table] = layout

    def known(self) -> KnownColumns:
        if not self._changed:
            return self._known
        return KnownColumns({**self._known.layouts, **self._changed})


def watched_columns(table: Table) -> frozenset[str]:
    if table.name is None or not table.is_relational:
        return frozenset()
    return _shared(frozenset([name for route in table.rules.routes for name in _watched_by(route)]))


@lru_cache(1024)
def _shared(names: frozenset[str]) -> frozenset[str]:
    return names


def _watched_by(route: Route) -> set[str]:
    """Those that may vanish without a halt of their own, and whose values must not get out."""
    if route.skipped >= frozenset(Op):
        return set()
    hidden = route.hidden
    paths = [] if hidden is None else [*hidden.named]
    read = [] if route.where is None else [name.casefold() for name in route.where.columns]
    return {*paths, *[path.partition(".")[0] for path in paths], *(route.optional & set(read))}


@lru_cache(1024)
def _layout(
    names: tuple[str, ...], watched: frozenset[str], is_flat: bool
) -> tuple[list[str], Layout]:
    """With the names as a list, for tables that have the same to share."""
    columns = {digest(name) for name in names if not (is_flat and is_added_field(name))}
    return list(names), layout_of(columns, columns & {digest(name) for name in watched})


class Renames:
    def __init__(self, table: Table, watched: frozenset[str]) -> None:
        self._table = table
        self._digest = digest(table.label)
        self._watched = watched
        self._names, self._layout = _layout((), watched, False)
        self._in_any_partition: Layout | None = None
        # A renamed column that `where` reads is what would keep rows from being written.
        routes = table.rules.routes
        is_read = any(route.optional and route.where is not None for route in routes)
        can_wait = table.picker is not None and not is_read
        self._all_hidden = _layout(tuple(watched), watched, False)[1].watched if can_wait else None

    def forget_names(self) -> None:
        self._names, self._layout = _layout((), self._watched, False)

    def can_wait(self, seen: ColumnsSeen) -> bool:
        """Whether rows that are not written need no check: they could teach nothing."""
        own = seen.of(self._digest)
        return own is not None and own.watched == self._all_hidden

    def check(self, event: Event, seen: ColumnsSeen) -> Change | None:
        """Raise RulesMismatchError if a watched column has gone, and one has come that passes.

        Returns the event's first change, which need not be read again.
        """
        try:
            change = event.change(0)
            self._check(event, change, seen)
            for index in range(1, event.rows):
                self._check(event, event.change(index), seen)
        except RecordError:
            return None  # The routes meet it too, and know what becomes of a bad record.
        return change

    def _check(self, event: Event, change: Change, seen: ColumnsSeen) -> None:
        table, image = self._table, change.new or change.old
        if image is None:
            return
        row = image.fields()
        if list(row) != self._names:
            if table.is_document(row):
                return
            self._names, self._layout = _layout(tuple(row), self._watched, table.is_flat)
        layout, own = self._layout, seen.of(self._digest)
        if own is layout or own == layout:
            self._in_any_partition = layout
            return
        earlier = own or self._in_any_partition
        if earlier is not None:
            is_partial = change.op is DELETE or (
                change.op is UPDATE and table.producer.can_omit_columns
            )
            replaces = self._may_replace(earlier, event)
            if is_partial:
                layout = layout_of(
                    digests_in(earlier.columns + layout.columns),
                    digests_in(earlier.watched + layout.watched),
                )
            elif not replaces:
                layout = earlier  # A column that is added later may yet be the one that has gone.
        if layout.watched or own is not None:
            self._in_any_partition = layout
            if layout != own:
                seen.note(self._digest, layout)

    def _may_replace(self, earlier: Layout, event: Event) -> bool:
        """Whether the row's columns account for all the watched ones that it had."""
        had, has = digests_in(earlier.columns), digests_in(self._layout.columns)
        lost = [name for name in self._watched if digest(name) in had and digest(name) not in has]
        if not lost:
            return True
        in_schema = {name.casefold() for name in self._table.stated_types(event) or ()}
        new = [name for name in self._names if digest(name) in has and digest(name) not in had]
        for route in self._table.rules.routes:
            gone = sorted(_watched_by(route).intersection(lost) - in_schema)
            passing = [name for name in new if _passes_unseen(route, name, gone)]
            if gone and self._is_free_form(event):
                passing = [name for name in passing if any(_are_alike(name, of) for of in gone)]
            if gone and passing:
                raise _rename_error(route, gone, passing)
        return bool(new) and not self._is_free_form(event)

    def _is_free_form(self, event: Event) -> bool:
        """JSON from another program, whose fields may come and go."""
        return self._table.is_flat and not self._table.has_every_column(self._names, event)


def _passes_unseen(route: Route, name: str, gone: list[str]) -> bool:
    hidden, folded = route.hidden, name.casefold()
    if folded in route.reviewed:
        return False
    if hidden is not None and (hidden.how(name) or hidden.within(name)):
        return False
    is_read = route.where is not None and name in route.where.columns
    return not is_read or (hidden is not None and any(hidden.how_named(of) for of in gone))


def _are_alike(name: str, other: str) -> bool:
    folded = name.casefold()[:100]
    return other in folded or SequenceMatcher(None, folded, other).ratio() >= _ALIKE


def _rename_error(route: Route, gone: list[str], new: list[str]) -> RulesMismatchError:
    hidden, folded = route.hidden, {name.casefold() for name in new}
    paths = {} if hidden is None else hidden.named
    moved = {
        f"{name}{dot}{rest}" if path not in gone else name: how
        for path, how in paths.items()
        for first, dot, rest in [path.partition(".")]
        if path in gone or first in gone
        for name in sorted(folded)
    }
    lines = "" if hidden is None else hiding_lines(hidden, moved)
    # Partitions that lag still have rows with the old name, and rows without the new.
    old = [path for path in paths if path in gone or path.partition(".")[0] in gone]
    optional = list_line(
        options.OPTIONAL_COLUMNS.name, route.optional | {*(old or gone), *(moved or folded)}
    )
    hide = f"hide it too, with {lines}" if lines else "name both columns in `where`"
    return RulesMismatchError(
        f"the table had {_listed(gone)}, which the rules {'hide' if lines else 'filter on'}, and "
        f"now has {_listed(new)} instead, which looks like a rename",
        f"beside the option that names the old column, write {optional}; then, if it was renamed, "
        f"{hide}; only if the new column holds none of its values, let that pass with "
        f"{list_line(options.REVIEWED_COLUMNS.name, route.reviewed | folded)}",
    )


def _listed(names: list[str]) -> str:
    return ", ".join([f"`{name}`" for name in names])
