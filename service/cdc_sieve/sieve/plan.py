"""Decides a table's records on all of its routes at once, so that one halt stops them all."""

from collections.abc import Mapping
from typing import Final

from cdc_sieve.events.errors import RecordError, RulesMismatchError
from cdc_sieve.events.event import Change, Event
from cdc_sieve.events.keys import is_part_of_key_change
from cdc_sieve.events.operations import UNKNOWN, UPDATE, Op
from cdc_sieve.events.record import Record
from cdc_sieve.events.remembering import remember
from cdc_sieve.rules.lookalikes import Suspect
from cdc_sieve.sieve.budget import BYTES_PER_ROUTE
from cdc_sieve.sieve.combinations import Combinations
from cdc_sieve.sieve.dead_letters import OutputRefusedError
from cdc_sieve.sieve.decisions import Decision, Outcome, Write
from cdc_sieve.sieve.lookalikes import LookalikeCheck
from cdc_sieve.sieve.renames import ColumnsSeen, Renames, watched_columns
from cdc_sieve.sieve.route import RouteSieve
from cdc_sieve.sieve.table import Table
from cdc_sieve.sieve.verdicts import Verdict

Refused = Mapping[tuple[int, str], str]

_COUNTS_KEPT: Final = 16
_UNDECIDED: Final = Verdict(())


class Ruling:
    """A decision, with what a tombstone needs in order to share it."""

    __slots__ = ("decision", "for_tombstone", "plan", "verdicts")

    def __init__(self, plan: Plan, verdicts: list[Verdict], decision: Decision) -> None:
        self.plan = plan
        self.verdicts = verdicts
        self.decision = decision
        self.for_tombstone: Decision | None = None


class Plan:
    """Its methods raise RecordError or RulesMismatchError where the partition must halt."""

    def __init__(self, table: Table, suspects: list[Suspect]) -> None:
        self.table = table
        watched = watched_columns(table)
        self._renames = Renames(table, watched) if watched else None
        self._lookalike = LookalikeCheck(table, suspects) if suspects else None
        self._minds_key_changes = any(UPDATE in route.skipped for route in table.rules.routes)
        self._routes: list[RouteSieve] = []
        # Filled anew for each event, most of which then need no list of their own.
        self._verdicts = [_UNDECIDED] * len(table.rules.routes)
        self._by_operation: dict[Op, Ruling] = {}
        self._rulings: Combinations[Ruling] = Combinations()
        self._outcomes: Combinations[dict[object, Outcome]] = Combinations()
        table.share.forget = self._forget

    def _forget(self) -> None:
        self._routes, self._by_operation = [], {}
        self._rulings, self._outcomes = Combinations(), Combinations()
        if self._renames is not None:
            self._renames.forget_names()

    def _route_sieves(self) -> list[RouteSieve]:
        if not self._routes:
            table = self.table
            table.context.budget.make_room()
            self._routes = [RouteSieve(route, table) for route in table.rules.routes]
            table.charge(len(self._routes) * BYTES_PER_ROUTE)
        return self._routes

    def decide(
        self,
        record: Record,
        event: Event,
        following: Record | None,
        partition: int,
        refused: Refused | None,
        seen: ColumnsSeen,
    ) -> Ruling:
        op = event.op
        changes_key = self._minds_key_changes and is_part_of_key_change(record)
        is_typical = not changes_key and refused is None and event.size == 1
        is_typical = is_typical and event.exceptional is None
        if is_typical and self._by_operation:
            known = self._by_operation.get(op)
            if known is not None:
                return known
        first: Change | None = None
        renames = self._renames if event.rows else None
        if renames is not None:
            is_typical = False
            if not renames.can_wait(seen):
                first, renames = renames.check(event, seen), None
        routes = self._route_sieves()
        verdicts = self._verdicts
        for index, route in enumerate(routes):
            try:
                verdict = route.judge(record, event, changes_key, following, first)
            except RecordError as error:
                verdict = route.fail(record, partition, error)
            except RulesMismatchError:
                self._check_written(event, renames, seen)  # Either would be the cause.
                raise
            first = None  # The route may have edited it.
            if refused is not None:
                verdict = _heeding(refused, route, verdict, record, partition)
            verdicts[index] = verdict
            is_typical = is_typical and verdict.by_operation
        ruling = self._ruling(op, event.size, verdicts)
        if (renames is not None or self._lookalike is not None) and ruling.decision.writes:
            is_typical = self._check_written(event, renames, seen) and is_typical
        if is_typical:
            self._by_operation[op] = ruling
        return ruling

    def _check_written(self, event: Event, renames: Renames | None, seen: ColumnsSeen) -> bool:
        """Returns whether any event with this operation would pass."""
        if renames is not None:
            renames.check(event, seen)
        return self._lookalike is None or self._lookalike.check(event)

    def _ruling(self, op: Op, size: int, verdicts: list[Verdict]) -> Ruling:
        step = self._rulings.start(op)
        for verdict in verdicts:
            if size > 1 or not verdict.is_shared:
                self._verdicts = [_UNDECIDED] * len(verdicts)  # They would keep the record alive.
                return Ruling(self, verdicts, self._combine(op, size, verdicts))
            step = self._rulings.after(step, verdict)
        if step.made is None:
            step.made = Ruling(self, list(verdicts), self._combine(op, size, verdicts))
        return step.made

    def follow(
        self, tombstone: Record, delete: Ruling, partition: int, refused: Refused | None
    ) -> Decision:
        if delete.for_tombstone is not None and refused is None:
            return delete.for_tombstone
        verdicts = [
            _heeding(
                refused, route, route.follow(tombstone, partition, verdict), tombstone, partition
            )
            for route, verdict in zip(self._route_sieves(), delete.verdicts, strict=True)
        ]
        decision = self._combine(Op.TOMBSTONE, 1, verdicts)
        if all(verdict.is_shared for verdict in verdicts):
            delete.for_tombstone = decision
        return decision

    def reject(
        self, record: Record, error: RecordError, partition: int, refused: Refused | None
    ) -> Decision:
        """An unreadable record fails even on a route that skips all: its table is but a guess."""
        verdicts = [
            _heeding(refused, route, route.fail(record, partition, error), record, partition)
            for route in self._route_sieves()
        ]
        return self._combine(UNKNOWN, 1, verdicts)

    def _combine(self, op: Op, size: int, verdicts: list[Verdict]) -> Decision:
        writes: tuple[Write, ...] = ()
        key_only_deletes = fields_nulled = 0
        differs_by_row = False
        for verdict in verdicts:
            writes += verdict.writes
            key_only_deletes += verdict.key_only_deletes
            fields_nulled += verdict.fields_nulled
            differs_by_row = differs_by_row or len(verdict.fates) > 1
        outcomes: tuple[Outcome, ...] = (
            self._outcome(op, verdicts, 0, key_only_deletes, fields_nulled),
        )
        if differs_by_row:
            outcomes += tuple([self._outcome(op, verdicts, row, 0, 0) for row in range(1, size)])
        elif size > 1:
            outcomes += (self._outcome(op, verdicts, 0, 0, 0),) * (size - 1)
        return Decision(outcomes, writes)

    def _outcome(
        self, op: Op, verdicts: list[Verdict], row: int, key_only_deletes: int, fields_nulled: int
    ) -> Outcome:
        step = self._outcomes.start(op)
        for verdict in verdicts:
            step = self._outcomes.after(step, verdict.fate_of(row))
        if step.made is None:
            step.made = {}
        counts = (key_only_deletes, fields_nulled) if key_only_deletes or fields_nulled else None
        outcome = step.made.get(counts)
        if outcome is None:
            fates = [verdict.fate_of(row) for verdict in verdicts]
            by_route = tuple(zip([route.name for route in self._routes], fates, strict=True))
            outcome = Outcome(self.table.label, op, by_route, key_only_deletes, fields_nulled)
            remember(step.made, counts, outcome, _COUNTS_KEPT)
        return outcome


def _heeding(
    refused: Refused | None, route: RouteSieve, verdict: Verdict, record: Record, partition: int
) -> Verdict:
    """Fail the route if an output refused its write, and halt if the dead letter was refused."""
    for write in verdict.writes:
        cause = None if refused is None else refused.get((record.offset, write.topic))
        if cause is not None:
            if verdict.error is not None:
                raise OutputRefusedError(f"the dead letter cannot be written: {cause}")
            failed = route.fail(record, partition, OutputRefusedError(cause))
            return _heeding(refused, route, failed, record, partition)
    return verdict
