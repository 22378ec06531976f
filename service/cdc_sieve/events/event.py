"""The one model that every format is read into, and that every rule works on."""

from collections.abc import Callable
from typing import Final, Literal

from mypy_extensions import mypyc_attr

from cdc_sieve.events.columns.types import ColumnType
from cdc_sieve.events.heads import Source
from cdc_sieve.events.operations import Op
from cdc_sieve.events.rows import Row
from cdc_sieve.events.tables import TableName
from cdc_sieve.events.wrapper import Schema

Concealment = Literal["remove", "null", "stars", "hash"]
Conceal = Callable[[str], Concealment | None]


class Origin:
    """Where an event comes from. Readers reuse these, so they compare by identity.

    `source` is set if an envelope with those names can come from nowhere else.
    """

    __slots__ = ("connector", "source", "table")

    def __init__(
        self, table: TableName | None, connector: str | None = None, source: Source | None = None
    ) -> None:
        self.source = source
        self.table = table
        self.connector = connector


# Heartbeats, markers and messages.
NO_TABLE: Final = Origin(None)
# A row record that does not name its table: its key or topic must.
UNNAMED: Final = Origin(None)


@mypyc_attr(acyclic=True, free_list_len=1)
class Change:
    """One row's change. `index` is its place in the message."""

    __slots__ = ("index", "key_only", "new", "old", "op")

    def __init__(
        self, op: Op, old: Row | None, new: Row | None, index: int = 0, key_only: bool = False
    ) -> None:
        self.op = op
        self.old = old
        self.new = new
        self.index = index
        self.key_only = key_only


@mypyc_attr(acyclic=True)
class Event:
    """A message, read just far enough to know its table and operation.

    This class itself stands for those with no row in them. `payload` is the value less its
    wrapper. `rows` is the number of its changes, and `size` of the events that it counts as.
    """

    __slots__ = ("op", "origin", "payload", "rows", "schema", "size", "was_rebuilt")

    def __init__(
        self, op: Op, origin: Origin, schema: Schema | None, payload: bytes, rows: int = 0
    ) -> None:
        self.op = op
        self.origin = origin
        self.schema = schema
        self.payload = payload
        self.rows = rows
        self.size = rows or 1
        self.was_rebuilt = False

    def change(self, index: int) -> Change:
        """A new object each time, which the caller may edit."""
        raise IndexError(index)

    def layout(self) -> object:
        """A hashable that is equal for events whose `column_types` are."""
        return self.schema

    def column_types(self, decimals_as_strings: bool) -> dict[str, ColumnType] | None:
        """The columns as the message itself declares them, if it does."""
        return None if self.schema is None else self.schema.column_types(decimals_as_strings)

    def rebuild(self, changes: list[Change], conceal: Conceal | None) -> list[bytes]:
        """Payloads in this format that hold `changes` in place of the message's own.

        With `conceal`, copies of hidden values outside the rows are removed too.
        """
        return [self.payload]


TOMBSTONE_EVENT: Final = Event(Op.TOMBSTONE, UNNAMED, None, b"")
