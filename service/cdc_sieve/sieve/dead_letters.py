"""Records that are logged: dead letters, with the headers that Kafka Connect gives its own."""

from cdc_sieve.events.errors import FieldError, RecordError, UnreadableRecordError
from cdc_sieve.events.record import Record, decode_headers, encode_headers, record_of


class OutputRefusedError(RecordError):
    """The output topic cannot take what the route wrote."""


def logged(record: Record, added: dict[str, object], now_ms: int) -> Record:
    """With the input's timestamp, retention could delete it as soon as it is written."""
    if record.timestamp_ms >= 0:
        added = added | {"sieve.timestamp": record.timestamp_ms}
    headers = decode_headers(record.headers)
    headers += [(name.encode(), str(value).encode()) for name, value in added.items()]
    return record_of(record.key, record.value, encode_headers(headers), now_ms, record.offset)


def error_headers(
    record: Record, topic: str, partition: int, route: str, error: Exception
) -> dict[str, object]:
    kind = type(error).__name__
    context: dict[str, object] = {
        "topic": topic,
        "partition": partition,
        "offset": record.offset,
        "connector.name": "cdc-sieve",
        "task.id": 0,
        "stage": _stage(error),
        "class.name": "cdc_sieve",
        "exception.class.name": kind,
        "exception.message": error,
        "exception.stacktrace": f"{kind}: {error}",
    }
    added = {f"__connect.errors.{name}": value for name, value in context.items()}
    return added | {"sieve.route": route}


def _stage(error: Exception) -> str:
    if isinstance(error, OutputRefusedError):
        return "KAFKA_PRODUCE"
    unreadable = isinstance(error, UnreadableRecordError | FieldError)
    return "VALUE_CONVERTER" if unreadable else "TRANSFORMATION"
