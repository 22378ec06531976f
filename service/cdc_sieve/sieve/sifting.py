"""The way in: a run of one partition's records, and a decision for each."""

import time
from collections.abc import Callable, Iterable
from typing import Final, NamedTuple

from cdc_sieve.events.canal import CanalReader
from cdc_sieve.events.debezium import DebeziumReader
from cdc_sieve.events.errors import HaltingError, RulesMismatchError, UnreadableRecordError
from cdc_sieve.events.event import UNNAMED, Event
from cdc_sieve.events.flat import FlatReader
from cdc_sieve.events.formats import Format
from cdc_sieve.events.operations import DELETE
from cdc_sieve.events.outbox import may_be_opaque
from cdc_sieve.events.reader import Reader, is_tombstone_of, may_be_tombstone
from cdc_sieve.events.record import Record
from cdc_sieve.events.statements import without_statement_headers
from cdc_sieve.rules.lookalikes import Lookalikes
from cdc_sieve.rules.ruleset import Rules
from cdc_sieve.sieve.carry import NO_COLUMNS, Carry
from cdc_sieve.sieve.context import Context
from cdc_sieve.sieve.decisions import Decision, Halt, Notice, Write
from cdc_sieve.sieve.halts import halt_at
from cdc_sieve.sieve.plan import Refused, Ruling
from cdc_sieve.sieve.renames import ColumnsSeen
from cdc_sieve.sieve.topic import TopicPlans

_READERS: Final[dict[Format, Callable[[], Reader]]] = {
    Format.DEBEZIUM: DebeziumReader,
    Format.CANAL: CanalReader,
    Format.FLAT: FlatReader,
}
_TOO_MANY_TABLES: Final = (
    "the partition has more tables with hidden columns than its offset's note can list, so for "
    "some a rename that coincides with a restart would go unnoticed; name them in exact entries"
)


class Sifted(NamedTuple):
    """`decisions` are in the records' order, and stop short of the record that `halt` names.

    With no halt they stop short only if the time that was given has run out.
    """

    decisions: list[Decision]
    halt: Halt | None
    notices: list[Notice]
    carry: Carry | None


def _now_ms() -> int:
    return time.time_ns() // 1_000_000


def _no_topics() -> Iterable[str]:
    return ()


class Sieve:
    """Applies one set of rules. `entries_seen` holds the table entries that events have matched.

    `input_topics` may be set, to tell of the inputs that no record has come from yet.
    """

    def __init__(
        self, rules: Rules, mask_key: bytes | None = None, now_ms: Callable[[], int] = _now_ms
    ) -> None:
        if rules.needs_mask_key and not mask_key:
            raise RulesMismatchError("the rules use the mask `hash`, which needs SIEVE_MASK_KEY")
        self.rules = rules
        self.input_topics: Callable[[], Iterable[str]] = _no_topics
        self._mask_key = mask_key or b""
        self._context = Context(rules, Lookalikes(rules, self._all_topics), self._mask_key, now_ms)
        self.entries_seen = self._context.entries_seen
        self._readers = {format: make() for format, make in _READERS.items()}
        self._topics: dict[str, TopicPlans] = {}

    def _all_topics(self) -> list[str]:
        return [*self._topics, *self.input_topics()]

    def renewed(self) -> Sieve:
        """The same rules, with nothing learnt from events."""
        return Sieve(self.rules, self._mask_key, self._context.now_ms)

    def sift(
        self,
        topic: str,
        partition: int,
        records: list[Record],
        carry: Carry | None = None,
        refused: Refused | None = None,
        is_time_up: Callable[[], bool] | None = None,
    ) -> Sifted:
        """Decide `records`, which follow those that gave `carry`, under whatever rules.

        `refused` gives the cause for each (input offset, output topic) whose write the output
        could not take. That route then fails, as for any other fault of the record.
        `is_time_up` is asked between records, if the rules call functions.
        """
        is_time_up = is_time_up if self.rules.may_be_slow else None
        plans = self._plans_of(topic)
        plans.meet_table(records)
        self._context.budget.make_room()
        foresight = plans.foresight
        refused = refused or None
        blanks = self.rules.hides_or_filters
        blanks_headers = blanks and plans.format is Format.FLAT
        known = NO_COLUMNS if carry is None else carry.columns
        key = None if carry is None else carry.key
        delete: Ruling | None = None if carry is None else carry.delete
        seen = ColumnsSeen(known)
        decisions: list[Decision] = []
        notices: list[Notice] = []
        halt: Halt | None = None
        last = len(records) - 1
        for index, original in enumerate(records):
            if is_time_up is not None and index and is_time_up() and not may_be_tombstone(original):
                break
            try:
                record = without_statement_headers(original) if blanks_headers else original
                if delete is not None and is_tombstone_of(record, key):
                    plan = delete.plan
                    decision = plan.follow(record, delete, partition, refused)
                    delete = None
                else:
                    try:
                        event = _read(plans, topic, record)
                        if blanks and event.may_hold_statement:
                            payload = event.without_statement()
                            if payload is not None:
                                record, event = _with_payload(plans, record, event, payload)
                    except UnreadableRecordError as error:
                        plan = plans.plan_for(UNNAMED, record)
                        decision = plan.reject(record, error, partition, refused)
                        delete = None
                    else:
                        plan = plans.plan_for(event.origin, record)
                        following = records[index + 1] if index < last else None
                        ruling = plan.decide(record, event, following, partition, refused, seen)
                        foresight.learn(event, plan.table.picker)
                        decision = ruling.decision
                        delete = ruling if event.op is DELETE else None
                        if delete is not None:
                            key = record.key
            except HaltingError as error:
                halt = halt_at(original.offset, error)
                break
            decisions.append(decision if record is original else _writing(record, decision))
            table = plan.table
            if table.notices:
                notices += [
                    Notice(name, table.label, record.offset, text) for name, text in table.notices
                ]
                table.notices.clear()
        columns = seen.known()
        if columns is not known and known.note_has_every_table and not columns.note_has_every_table:
            notices.append(Notice("too_many_tables", "", records[0].offset, _TOO_MANY_TABLES))
        carry = Carry(columns) if columns.layouts else None
        carry = carry if delete is None else Carry(columns, key, delete)
        return Sifted(decisions, halt, notices, carry)

    def _plans_of(self, topic: str) -> TopicPlans:
        plans = self._topics.get(topic)
        if plans is None:
            reader = self._readers[self.rules.format_of(topic)]
            plans = self._topics[topic] = TopicPlans(self._context, topic, reader)
        return plans


def _read(plans: TopicPlans, topic: str, record: Record) -> Event:
    try:
        return plans.reader.read(record, plans.foresight)
    except HaltingError:
        opaque = plans.reader.read_opaque(record)
        if not may_be_opaque(topic, plans.format, record, opaque.payload):
            raise
        return opaque


def _with_payload(
    plans: TopicPlans, record: Record, event: Event, payload: bytes
) -> tuple[Record, Event]:
    edited = record.with_value(payload if event.schema is None else event.schema.wrap(payload))
    reread = plans.reader.read(edited, plans.foresight) if event.exceptional is None else event
    reread.payload = payload
    return edited, reread


def _writing(record: Record, decision: Decision) -> Decision:
    """The decision, with `record` wherever it would write the input as it is."""
    writes = [Write(one.topic, one.record or record, one.is_log) for one in decision.writes]
    return Decision(decision.outcomes, tuple(writes))
