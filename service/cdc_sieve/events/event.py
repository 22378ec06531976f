"""The one model that every format is read into, and that every rule works on."""

from enum import Enum, auto
from typing import Final

from msgspec import Raw
from mypy_extensions import mypyc_attr

from cdc_sieve.events.columns.types import ColumnType
from cdc_sieve.events.heads import Names
from cdc_sieve.events.operations import Op
from cdc_sieve.events.producers import UNKNOWN_PRODUCER, Producer
from cdc_sieve.events.rows import Row
from cdc_sieve.events.tables import TableName
from cdc_sieve.events.wrapper import Schema


class Concealer:
    """What a route hides, for the parts of a message that repeat a row's names or values."""

    def how(self, column: str) -> str | None:
        """`remove`, the name of a mask, or None."""
        raise NotImplementedError

    def updated_field(self, path: str, value: Raw) -> Raw | None:
        """What may be shown of the value that an update set at a dotted path."""
        raise NotImplementedError


class Origin:
    """Where an event comes from. Readers reuse these, so they compare by identity.

    `source` is set if an envelope with those names can come from nowhere else.
    """

    __slots__ = ("has_own_codes", "producer", "source", "table")

    def __init__(
        self,
        table: TableName | None,
        producer: Producer = UNKNOWN_PRODUCER,
        source: Names | None = None,
    ) -> None:
        self.source = source
        self.table = table
        self.producer = producer
        self.has_own_codes = bool(producer.operations)


class Exceptional(Enum):
    """What sets a message apart from the others of its table and operation."""

    QUERY = auto()  # Canal's copy of a statement, beside the rows that it changed
    CHANGE_WITHOUT_ROWS = auto()  # a change that the database logged as its statement
    RANGE_DELETE = auto()
    OPAQUE = auto()  # an outbox's payload that is no row
    FOREIGN = auto()  # another tool's envelope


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

    __slots__ = (
        "exceptional",
        "may_hold_statement",
        "op",
        "origin",
        "payload",
        "rows",
        "schema",
        "size",
        "was_rebuilt",
    )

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
        self.may_hold_statement = False
        self.exceptional: Exceptional | None = None

    def change(self, index: int) -> Change:
        """A new object each time, which the caller may edit."""
        raise IndexError(index)

    def layout(self) -> bytes:
        """The text that gives its `column_types`."""
        return b"" if self.schema is None else self.schema.prefix

    def column_types(self, decimals_as_strings: bool) -> dict[str, ColumnType] | None:
        """The columns as the message itself declares them, if it does."""
        return None if self.schema is None else self.schema.column_types(decimals_as_strings)

    def key_columns(self) -> list[str]:
        """The primary key, where the message names it and the record has no key."""
        return []

    def source_field(self, name: str) -> object:
        return None

    def without_statement(self) -> bytes | None:
        """If `may_hold_statement`: the payload with its SQL text blanked, or None for none."""
        return None

    def rebuild(self, changes: list[Change], concealer: Concealer | None) -> list[bytes]:
        """Payloads in this format that hold `changes` in place of the message's own.

        With a `concealer`, copies of hidden values outside the rows are removed too.
        """
        return [self.payload]


def read_own_code(event: Event, producer: Producer, code: str) -> None:
    """Give the event the operation that its code has for this producer."""
    op = producer.operations.get(code)
    if op is not None:
        event.op = op
        if op is Op.DELETE and producer.range_fields:
            event.exceptional = Exceptional.RANGE_DELETE


TOMBSTONE_EVENT: Final = Event(Op.TOMBSTONE, UNNAMED, None, b"")
