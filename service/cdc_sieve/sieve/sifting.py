"""The way in: a run of one partition's records, and a decision for each."""

from collections.abc import Callable
from typing import Final, NamedTuple

from mypy_extensions import mypyc_attr

from cdc_sieve.events.canal import CanalReader
from cdc_sieve.events.debezium import DebeziumReader
from cdc_sieve.events.errors import RecordError, RulesMismatchError, UnreadableRecordError
from cdc_sieve.events.event import UNNAMED
from cdc_sieve.events.flat import FlatReader
from cdc_sieve.events.formats import Format
from cdc_sieve.events.operations import DELETE
from cdc_sieve.events.reader import Reader
from cdc_sieve.events.record import Record
from cdc_sieve.rules.ruleset import Rules
from cdc_sieve.sieve.dead_letters import OutputRefusedError
from cdc_sieve.sieve.decisions import Decision, Halt, Notice
from cdc_sieve.sieve.plan import Refused, Ruling
from cdc_sieve.sieve.route import is_tombstone_of
from cdc_sieve.sieve.topic import TopicPlans

_READERS: Final[dict[Format, Callable[[], Reader]]] = {
    Format.DEBEZIUM: DebeziumReader,
    Format.CANAL: CanalReader,
    Format.FLAT: FlatReader,
}


@mypyc_attr(acyclic=True)
class Carry:
    """A delete that ended a run of records, whose tombstone may open the next."""

    __slots__ = ("key", "ruling")

    def __init__(self, key: bytes | None, ruling: Ruling) -> None:
        self.key = key
        self.ruling = ruling


class Sifted(NamedTuple):
    """`decisions` are in the records' order, and stop short of the record that `halt` names."""

    decisions: list[Decision]
    halt: Halt | None
    notices: list[Notice]
    carry: Carry | None


class Sieve:
    """Applies one set of rules. `entries_seen` holds the table entries that events have matched."""

    def __init__(self, rules: Rules, mask_key: bytes | None = None) -> None:
        if rules.needs_mask_key and not mask_key:
            raise RulesMismatchError("the rules use the mask `hash`, which needs SIEVE_MASK_KEY")
        self.rules = rules
        self.entries_seen: set[str] = set()
        self._mask_key = mask_key or b""
        self._readers = {format: make() for format, make in _READERS.items()}
        self._topics: dict[str, TopicPlans] = {}

    def renewed(self) -> Sieve:
        """The same rules, with nothing learnt from events."""
        return Sieve(self.rules, self._mask_key)

    def sift(
        self,
        topic: str,
        partition: int,
        records: list[Record],
        carry: Carry | None = None,
        refused: Refused | None = None,
    ) -> Sifted:
        """Decide `records`, which follow those that gave `carry`, under whatever rules.

        `refused` gives the cause for each (input offset, output topic) whose write the output
        could not take. That route then fails, as for any other fault of the record.
        """
        plans = self._plans_of(topic)
        plans.meet_table(records)
        reader, foresight = plans.reader, plans.foresight
        refused = refused or None
        decisions: list[Decision] = []
        notices: list[Notice] = []
        last = len(records) - 1
        for index, record in enumerate(records):
            delete: Carry | None = None
            try:
                if carry is not None and is_tombstone_of(record, carry.key):
                    plan = carry.ruling.plan
                    decision = plan.follow(record, carry.ruling, partition, refused)
                else:
                    try:
                        event = reader.read(record, foresight)
                    except UnreadableRecordError as error:
                        plan = plans.plan_for(UNNAMED, record)
                        decision = plan.reject(record, error, partition, refused)
                    else:
                        plan = plans.plan_for(event.origin, record)
                        following = records[index + 1] if index < last else None
                        ruling = plan.decide(record, event, following, partition, refused)
                        foresight.learn(event, plan.table.picker)
                        decision = ruling.decision
                        if event.op is DELETE:
                            delete = Carry(record.key, ruling)
            except (RecordError, RulesMismatchError) as error:
                return Sifted(decisions, _halt(record, error), notices, carry)
            carry = delete
            decisions.append(decision)
            table = plan.table
            if table.notices:
                notices += [
                    Notice(name, table.label, record.offset, text) for name, text in table.notices
                ]
                table.notices.clear()
        return Sifted(decisions, None, notices, carry)

    def _plans_of(self, topic: str) -> TopicPlans:
        plans = self._topics.get(topic)
        if plans is None:
            reader = self._readers[self.rules.format_of(topic)]
            plans = TopicPlans(topic, self.rules, reader, self._mask_key, self.entries_seen)
            self._topics[topic] = plans
        return plans


def _halt(record: Record, error: RecordError | RulesMismatchError) -> Halt:
    if isinstance(error, RulesMismatchError):
        fix = "correct the rules or the connector, then reload the rules"
    elif isinstance(error, OutputRefusedError):
        fix = "raise the output's `max.message.bytes` or set `dead-letter-topic`, then reload"
    elif isinstance(error, UnreadableRecordError):
        fix = "set `dead-letter-topic` to keep such records, or `ignore-parse-errors` to skip them"
    else:
        fix = "correct the rules, or set `dead-letter-topic` to keep such records aside"
    return Halt(record.offset, str(error), fix)
