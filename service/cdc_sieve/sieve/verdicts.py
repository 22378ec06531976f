"""One route's share of a decision."""

from mypy_extensions import mypyc_attr

from cdc_sieve.events.errors import RecordError
from cdc_sieve.sieve.decisions import Fate, Write


@mypyc_attr(acyclic=True)
class Verdict:
    """`fates` has an entry per row, or a single one that holds for all the record's rows.

    `by_operation` marks a verdict that any record of the table with this operation would get.
    `is_shared` marks one that holds nothing of the record, and so is made only once.
    """

    __slots__ = (
        "by_operation",
        "error",
        "fates",
        "fields_nulled",
        "is_shared",
        "key_only_deletes",
        "made_tombstone",
        "writes",
    )

    def __init__(
        self,
        fates: tuple[Fate, ...],
        writes: tuple[Write, ...] = (),
        is_shared: bool = False,
        by_operation: bool = False,
    ) -> None:
        self.fates = fates
        self.writes = writes
        self.is_shared = is_shared
        self.by_operation = by_operation
        self.key_only_deletes = 0
        self.fields_nulled = 0
        self.made_tombstone = False
        self.error: RecordError | None = None

    def fate_of(self, row: int) -> Fate:
        return self.fates[row if len(self.fates) > 1 else 0]
