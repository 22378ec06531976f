"""A failed record, with the headers that Kafka Connect gives its own dead letters."""

from cdc_sieve.events.errors import FieldError, RecordError, UnreadableRecordError
from cdc_sieve.events.record import Record, decode_headers


class OutputRefusedError(RecordError):
    """The output topic cannot take what the route wrote."""


def dead_letter(record: Record, topic: str, partition: int, route: str, error: Exception) -> Record:
    kind = type(error).__name__
    context = {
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
    added["sieve.route"] = route
    headers = decode_headers(record.headers)
    headers += [(name.encode(), str(value).encode()) for name, value in added.items()]
    return record.with_headers(headers)


def _stage(error: Exception) -> str:
    if isinstance(error, OutputRefusedError):
        return "KAFKA_PRODUCE"
    unreadable = isinstance(error, UnreadableRecordError | FieldError)
    return "VALUE_CONVERTER" if unreadable else "TRANSFORMATION"
