"""One input topic: its format, and which table each of its records belongs to."""

from typing import Final

from cdc_sieve.events.errors import RecordError, RulesMismatchError
from cdc_sieve.events.event import NO_TABLE, UNNAMED, Origin
from cdc_sieve.events.foresight import Foresight
from cdc_sieve.events.keys import KeyReader, connector_in_headers
from cdc_sieve.events.limits import TABLES_REMEMBERED
from cdc_sieve.events.reader import Reader
from cdc_sieve.events.record import Record
from cdc_sieve.events.remembering import remember
from cdc_sieve.events.tables import TableName, as_spelt_in_topics, table_in_topic
from cdc_sieve.rules.ruleset import Rules
from cdc_sieve.sieve.plan import Plan
from cdc_sieve.sieve.table import Table

_RECORDS_TO_PEEK_AT: Final = 1000


class TopicPlans:
    def __init__(
        self, topic: str, rules: Rules, reader: Reader, mask_key: bytes, entries_seen: set[str]
    ) -> None:
        self.reader = reader
        self.foresight = Foresight()
        self._topic = topic
        self._rules = rules
        self._format = rules.format_of(topic)
        self._mask_key = mask_key
        self._entries_seen = entries_seen
        self._keys = KeyReader()
        self._has_peeked = False
        self._by_origin: dict[Origin, Plan] = {}
        self._by_topic: dict[tuple[str, Origin], Plan] = {}
        self._latest_origin = UNNAMED
        self._latest_plan: Plan | None = None

    def plan_for(self, origin: Origin, record: Record) -> Plan:
        if origin is self._latest_origin and self._latest_plan is not None:
            return self._latest_plan
        plan = self._by_origin.get(origin)
        if plan is not None:
            self._latest_origin, self._latest_plan = origin, plan
            return plan
        name = origin.table
        if origin is UNNAMED or (name is not None and name.partial):
            return self._plan_by_topic(origin, record)
        plan = self._plan(name, origin.connector, record)
        remember(self._by_origin, origin, plan, TABLES_REMEMBERED)
        topic = self._topic_of(record)
        if name is not None and _is_topic_of(topic, name):
            # Records that name no table now go where the events of their topic go.
            self._by_topic[topic, UNNAMED] = plan
        return plan

    def meet_table(self, records: list[Record]) -> None:
        """Learn the table's full name from its first event, for tombstones that come before it.

        A compacted topic may well begin with some.
        """
        if self._has_peeked or not records:
            return
        self._has_peeked = True
        for record in records[:_RECORDS_TO_PEEK_AT]:
            try:
                origin = self.reader.read(record, self.foresight).origin
                if origin is not UNNAMED and origin is not NO_TABLE:
                    self.plan_for(origin, record)
                    return
            except RecordError, RulesMismatchError:
                return  # It is reported when its turn comes.

    def _plan_by_topic(self, origin: Origin, record: Record) -> Plan:
        topic = self._topic_of(record)
        plan = self._by_topic.get((topic, origin))
        if plan is None:
            name = _completed(origin.table, table_in_topic(topic))
            plan = self._plan(name, None, record)
            remember(self._by_topic, (topic, origin), plan, TABLES_REMEMBERED)
        return plan

    def _topic_of(self, record: Record) -> str:
        return self._keys.original_topic(record.key) or self._topic

    def _plan(self, name: TableName | None, connector: str | None, record: Record) -> Plan:
        rules = self._rules.for_table(self._topic, name)
        if rules.entry is not None:
            self._entries_seen.add(rules.entry)
        connector = connector or connector_in_headers(record)
        table = Table(self._topic, name, connector, self._format, rules, self._keys)
        return Plan(table, self._mask_key)


def _is_topic_of(topic: str, name: TableName) -> bool:
    ending = as_spelt_in_topics(f".{name.schema or name.db}.{name.table}")
    return topic.casefold().endswith(ending.casefold())


def _completed(stated: TableName | None, in_topic: TableName) -> TableName:
    """What a flat row says of its table, with what the topic adds if it is that table's own."""
    if stated is None:
        return in_topic
    if stated.schema or in_topic.table != as_spelt_in_topics(stated.table):
        return stated
    schema = None if stated.db == in_topic.schema else in_topic.schema
    return TableName(stated.db or in_topic.db, schema, stated.table, partial=True)
