"""Messages of Debezium's outbox router, known by what it does unless it is told otherwise."""

from typing import Final

from cdc_sieve.events.formats import Format
from cdc_sieve.events.record import Record, header_value

PAYLOAD_FIELD: Final = "payload"
"""Holds the event, where the router puts further fields beside it."""

_TOPIC_PREFIX: Final = "outbox.event."


def is_from_outbox(topic: str, format: Format, record: Record, has_named_key: bool) -> bool:
    has_id = format is Format.FLAT and header_value(record.headers, b"id") is not None
    return topic.startswith(_TOPIC_PREFIX) or (has_id and not has_named_key)


def may_be_opaque(topic: str, format: Format, record: Record, payload: bytes) -> bool:
    """Whether a value that is no event in the topic's format is an outbox's, and so no fault."""
    if format is not Format.FLAT or payload.lstrip().startswith(b"{"):
        return topic.startswith(_TOPIC_PREFIX)
    is_text = len(payload) > 1 and payload.startswith(b'"') and payload.endswith(b'"')
    return is_text or is_from_outbox(topic, format, record, has_named_key=False)
