"""What a record's key and headers say about its row."""

from typing import Final

from cdc_sieve.events.decoding import Members, members, value_of
from cdc_sieve.events.errors import UnreadableRecordError
from cdc_sieve.events.record import Record, header_value
from cdc_sieve.events.wrapper import Unwrapper

ROUTER_FIELDS: Final = ("__dbz__physicalTableIdentifier", "__dbz__sourceIdentifier")


class KeyReader:
    def __init__(self) -> None:
        self._unwrapper = Unwrapper(holds_row=True)

    def payload(self, key: bytes) -> bytes:
        return self._unwrapper.split(key)[1]

    def fields(self, key: bytes | None) -> Members:
        """Empty for a key that is no JSON object: keys may come from any converter."""
        if key is None:
            return {}
        try:
            return members(self.payload(key))
        except UnreadableRecordError:
            return {}

    def original_topic(self, key: bytes | None) -> str | None:
        """Where the record was bound before Debezium's router merged its topic with others."""
        if key is None or b"__dbz__" not in key:
            return None
        fields = self.fields(key)
        for name in ROUTER_FIELDS:
            if name in fields:
                try:
                    topic = value_of(fields[name])
                except UnreadableRecordError:
                    return None
                return topic if isinstance(topic, str) and topic else None
        return None


def is_part_of_key_change(record: Record) -> bool:
    headers = record.headers
    return (
        header_value(headers, b"__debezium.oldkey") is not None
        or header_value(headers, b"__debezium.newkey") is not None
    )


def connector_in_headers(record: Record) -> str | None:
    name = header_value(record.headers, b"__debezium.context.connectorName")
    return None if name is None else name.decode(errors="replace")
