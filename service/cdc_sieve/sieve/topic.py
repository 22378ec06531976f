"""One input topic: its format, and which table each of its records belongs to."""

from typing import Final

from cdc_sieve.events.errors import HaltingError
from cdc_sieve.events.event import NO_TABLE, UNNAMED, Origin
from cdc_sieve.events.foresight import Foresight
from cdc_sieve.events.keys import connector_in_headers
from cdc_sieve.events.limits import TABLES_REMEMBERED
from cdc_sieve.events.outbox import is_from_outbox
from cdc_sieve.events.producers import UNKNOWN_PRODUCER, Producer, producer_named
from cdc_sieve.events.reader import Reader
from cdc_sieve.events.record import Record
from cdc_sieve.events.remembering import remember
from cdc_sieve.events.tables import TableName, as_spelt_in_topics, is_topic_of, table_in_topic
from cdc_sieve.sieve.context import Context
from cdc_sieve.sieve.plan import Plan
from cdc_sieve.sieve.table import Table

_RECORDS_TO_PEEK_AT: Final = 1000


class TopicPlans:
    def __init__(self, context: Context, topic: str, reader: Reader) -> None:
        self.reader = reader
        self.foresight = Foresight()
        self.format = context.rules.format_of(topic)
        self._context = context
        self._topic = topic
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
        if origin is not NO_TABLE and (name is None or name.partial):
            return self._plan_by_topic(origin, record)
        plan = self._plan(name, origin, record)
        remember(self._by_origin, origin, plan, TABLES_REMEMBERED)
        topic = self._topic_of(record)
        if name is not None and is_topic_of(topic, name):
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
                if origin.table is not None:
                    self.plan_for(origin, record)
                    return
            except HaltingError:
                return  # It is reported when its turn comes.

    def _plan_by_topic(self, origin: Origin, record: Record) -> Plan:
        topic = self._topic_of(record)
        plan = self._by_topic.get((topic, origin))
        if plan is None:
            name = _completed(origin.table, table_in_topic(topic))
            plan = self._plan(name, origin, record)
            remember(self._by_topic, (topic, origin), plan, TABLES_REMEMBERED)
        return plan

    def _topic_of(self, record: Record) -> str:
        return self._context.keys.original_topic(record.key) or self._topic

    def _plan(self, name: TableName | None, origin: Origin, record: Record) -> Plan:
        context, producer = self._context, _producer_of(origin, record)
        is_outbox = origin.table is None and is_from_outbox(
            self._topic, self.format, record, has_named_key=bool(context.keys.fields(record.key))
        )
        table = Table(context, self._topic, self.format, name, producer, is_outbox)
        if name is None:
            return Plan(table, [])
        lookalikes = context.lookalikes
        if table.rules.entry is not None:
            context.entries_seen.add(table.rules.entry)
            lookalikes.note_match(context.rules.table_entry(self._topic, name))
            return Plan(table, [])
        suspects = lookalikes.suspects(self._topic, name, producer)
        if origin.table is None:
            suspects = (
                suspects + lookalikes.of_unnamed_rows if suspects else lookalikes.of_unnamed_rows
            )
        return Plan(table, suspects)


def _producer_of(origin: Origin, record: Record) -> Producer:
    if origin.producer is not UNKNOWN_PRODUCER:
        return origin.producer
    return producer_named(connector_in_headers(record))


def _completed(stated: TableName | None, in_topic: TableName) -> TableName:
    """What a flat row says of its table, with what the topic adds if it is that table's own."""
    if stated is None:
        return in_topic
    if stated.schema or in_topic.table != as_spelt_in_topics(stated.table):
        return stated
    schema = None if stated.db == in_topic.schema else in_topic.schema
    return TableName(stated.db or in_topic.db, schema, stated.table, partial=True)
