"""The rules as a library, for your own Faust agent or tests. All else in the package is private."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.events.record import Record, decode_headers, encode_headers, record_of
from cdc_sieve.rules.diagnostics import RulesError
from cdc_sieve.rules.loading import load_rules, read_rules
from cdc_sieve.sieve.sifting import Sieve
from cdc_sieve.sieve.streams import Streams

__all__ = ["Filter", "HaltError", "Message", "RulesError", "RulesMismatchError"]


class Message(NamedTuple):
    """A Kafka record. In an output, `partition` and `offset` are those of its input."""

    topic: str
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]] = ()
    timestamp_ms: int = -1
    partition: int = 0
    offset: int = 0


class HaltError(Exception):
    """The service would halt the partition at this record. Do not commit past it."""


class Filter:
    """Give it each partition's records in order: it remembers a delete for its tombstone.

    Not safe to share between threads.
    """

    def __init__(self, sieve: Sieve) -> None:
        self._streams = Streams(sieve)

    @classmethod
    def from_file(cls, path: str | Path, mask_key: bytes | None = None) -> Self:
        return cls(Sieve(read_rules(Path(path)), mask_key))

    @classmethod
    def from_yaml(cls, text: str, mask_key: bytes | None = None) -> Self:
        return cls(Sieve(load_rules(text, "<rules>"), mask_key))

    def apply(self, message: Message) -> list[Message]:
        """What to produce, in order, dead letters and side outputs included."""
        headers = encode_headers([(name.encode(), value) for name, value in message.headers])
        record = record_of(
            message.key, message.value, headers, message.timestamp_ms, message.offset
        )
        sifted = self._streams.feed(message.topic, message.partition, [record])
        if sifted.halt is not None:
            raise HaltError(f"{sifted.halt.cause}. Fix: {sifted.halt.fix}")
        return [
            _as_message(message._replace(topic=write.topic), write.record)
            for write in sifted.decisions[0].writes
        ]


def _as_message(source: Message, record: Record | None) -> Message:
    if record is None:
        return source
    headers = [(name.decode(), value) for name, value in decode_headers(record.headers)]
    return source._replace(value=record.value, headers=headers, timestamp_ms=record.timestamp_ms)
