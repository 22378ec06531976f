"""What the sieve decided. Delivery, metrics, logs and `apply --explain` all read these."""

from enum import StrEnum
from typing import NamedTuple

from mypy_extensions import mypyc_attr

from cdc_sieve.events.operations import Op
from cdc_sieve.events.record import Record


class Fate(StrEnum):
    """What became of an event on one route. The values are the metrics' labels."""

    FORWARDED = "forwarded"
    SKIPPED = "skipped"
    WHERE = "where"
    UNCHANGED = "unchanged"
    FORMAT = "format"
    DEAD_LETTER = "dead-letter"
    IGNORED = "skip"


DROPPED = frozenset({Fate.SKIPPED, Fate.WHERE, Fate.UNCHANGED, Fate.FORMAT})
FAILED = frozenset({Fate.DEAD_LETTER, Fate.IGNORED})


class Outcome:
    """One event's fate on each route, as (route name, fate). `table` is "" if it has none.

    A table reuses its outcomes, so a fetch is counted by identity.
    """

    __slots__ = ("fates", "fields_nulled", "key_only_deletes", "op", "table")

    def __init__(
        self,
        table: str,
        op: Op,
        fates: tuple[tuple[str, Fate], ...],
        key_only_deletes: int = 0,
        fields_nulled: int = 0,
    ) -> None:
        self.table = table
        self.op = op
        self.fates = fates
        self.key_only_deletes = key_only_deletes
        self.fields_nulled = fields_nulled


@mypyc_attr(acyclic=True)
class Write:
    """One record to produce; `record` None means the input record as it is.

    `is_log` marks dead letters and side outputs, whose topics must never be compacted.
    """

    __slots__ = ("is_log", "record", "topic")

    def __init__(self, topic: str, record: Record | None = None, is_log: bool = False) -> None:
        self.topic = topic
        self.record = record
        self.is_log = is_log


@mypyc_attr(acyclic=True)
class Decision:
    """All that follows from one input record: an outcome per event in it, and writes in order."""

    __slots__ = ("outcomes", "writes")

    def __init__(self, outcomes: tuple[Outcome, ...], writes: tuple[Write, ...]) -> None:
        self.outcomes = outcomes
        self.writes = writes


class Notice(NamedTuple):
    """Something to log. `event` is a fixed name; `text` holds no row value."""

    event: str
    table: str
    offset: int
    text: str


class Halt(NamedTuple):
    """The record that its partition cannot pass, why, and what would let it."""

    offset: int
    cause: str
    fix: str
