"""What reading a record takes in every format."""

from cdc_sieve.events.decoding import is_null_text
from cdc_sieve.events.errors import UnreadableRecordError
from cdc_sieve.events.event import TOMBSTONE_EVENT, UNNAMED, Event, Exceptional, Origin
from cdc_sieve.events.foresight import Foresight
from cdc_sieve.events.limits import MAX_RECORD_BYTES, TABLES_REMEMBERED
from cdc_sieve.events.operations import UNKNOWN, Op
from cdc_sieve.events.record import Record
from cdc_sieve.events.remembering import remember
from cdc_sieve.events.shapes import refuse_binary
from cdc_sieve.events.wrapper import Schema, Unwrapper


class Reader:
    """Reads records of one format. Raises UnreadableRecordError, or RulesMismatchError."""

    def __init__(self, holds_row: bool) -> None:
        self._unwrapper = Unwrapper(holds_row)
        self.origins: dict[object, Origin] = {}

    def read(self, record: Record, foresight: Foresight) -> Event:
        value = record.value
        if value is None:
            return TOMBSTONE_EVENT
        if len(value) > MAX_RECORD_BYTES:
            raise UnreadableRecordError(
                f"the value has {len(value)} bytes, over the limit of {MAX_RECORD_BYTES >> 20} MiB"
            )
        schema, payload = self._unwrapper.split(value)
        try:
            return self.read_payload(record, schema, payload, foresight)
        except UnreadableRecordError:
            if is_null_text(payload):
                return Event(Op.TOMBSTONE, UNNAMED, schema, payload)
            refuse_binary(record)
            raise

    def read_opaque(self, record: Record) -> Event:
        """The record as an outbox's message, whose value may be anything."""
        schema, payload = self._unwrapper.split(record.value or b"")
        event = Event(UNKNOWN, UNNAMED, schema, payload)
        event.exceptional = Exceptional.OPAQUE
        return event

    def read_payload(
        self, record: Record, schema: Schema | None, payload: bytes, foresight: Foresight
    ) -> Event:
        raise NotImplementedError

    def remember(self, names: object, origin: Origin) -> Origin:
        return remember(self.origins, names, origin, TABLES_REMEMBERED)


def may_be_tombstone(record: Record) -> bool:
    """Some converters and relays write a tombstone as the text `null`."""
    value = record.value
    return value is None or is_null_text(value)


def is_tombstone_of(record: Record, key: bytes | None) -> bool:
    return may_be_tombstone(record) and record.key == key
