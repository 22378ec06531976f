"""Records as lines of text: the value alone, or whole as `kcat -J` prints them."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from io import BufferedIOBase
from pathlib import Path
from typing import Final

import msgspec

from cdc_sieve.cli.kcat import KcatLine
from cdc_sieve.events.limits import MAX_RECORD_BYTES
from cdc_sieve.events.record import NO_HEADERS, Record, decode_headers, encode_headers, record_of

_CHUNK_BYTES: Final = 1 << 18
# kcat escapes the value's quotes and backslashes, which can double its length.
MAX_LINE_BYTES: Final = 2 * MAX_RECORD_BYTES


class LineError(Exception):
    """The line is no record. Never quotes it."""


_TOPIC: Final = re.compile(rb'"topic"\s*:\s*"([\w.-]+)"')
_decode_kcat: Final = msgspec.json.Decoder(KcatLine).decode
_encode: Final = msgspec.json.Encoder().encode


def read_lines(stream: BufferedIOBase) -> Iterator[list[bytes]]:
    """Yield the lines that have arrived, so that a pipe is answered without waiting for more."""
    unfinished = bytearray()
    while chunk := stream.read1(_CHUNK_BYTES):
        *lines, rest = chunk.split(b"\n")
        if lines:
            lines[0] = bytes(unfinished) + lines[0]
            unfinished.clear()
            yield lines
        unfinished += rest
        if len(unfinished) > MAX_LINE_BYTES:
            raise LineError(f"the line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
    if unfinished:
        yield [bytes(unfinished)]


def topics_in(path: Path) -> set[str]:
    """Those of all its `kcat -J` lines. A faulty line is reported when its turn comes."""
    topics: set[str] = set()
    with suppress(LineError), path.open("rb") as file:
        for lines in read_lines(file):
            topics.update(found[1].decode() for line in lines if (found := _TOPIC.search(line)))
    return topics


def trimmed(line: bytes) -> bytes:
    return line.removeprefix(codecs.BOM_UTF8).strip()


class ValueLines:
    """One value a line, with no key. `null` stands for a tombstone."""

    shows_logs = False

    def __init__(self, topic: str) -> None:
        self._place = KcatLine(topic=topic, partition=0, payload=None)

    def read(self, line: bytes, number: int) -> tuple[KcatLine, Record]:
        return self._place, record_of(
            None, None if line == b"null" else line, NO_HEADERS, -1, number
        )

    def write(self, source: KcatLine, topic: str, record: Record) -> bytes:
        value = record.value
        return b"null" if value is None else value


class KcatLines:
    shows_logs = True

    def __init__(self, topic: str, overrides_lines: bool) -> None:
        self._topic = topic
        self._overrides_lines = overrides_lines

    def read(self, line: bytes, number: int) -> tuple[KcatLine, Record]:
        try:
            source = _decode_kcat(line)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            cause = "it is not UTF-8" if isinstance(error, UnicodeError) else error
            raise LineError(f"not a record as `kcat -J` prints it: {cause}") from None
        if self._overrides_lines or not source.topic:
            source.topic = self._topic
        source.partition = max(source.partition, 0)
        key = source.key if isinstance(source.key, str) else None
        return source, record_of(
            _as_bytes(key),
            _as_bytes(source.payload),
            _wire_headers(source.headers),
            -1 if source.ts is None else source.ts,
            number if source.offset < 0 else source.offset,
        )

    def write(self, source: KcatLine, topic: str, record: Record) -> bytes:
        return _encode(
            msgspec.structs.replace(
                source,
                topic=topic,
                ts=None if source.ts is None else record.timestamp_ms,
                headers=_kcat_headers(record.headers),
                key=_as_text(record.key),
                payload=_as_text(record.value),
            )
        )


# A connector's records nearly all have the same headers.
@lru_cache(256)
def _wire_headers(flat: tuple[str | None, ...] | None) -> bytes:
    names, values = (flat or ())[::2], (flat or ())[1::2]
    if len(names) != len(values):
        raise LineError("`headers` does not hold a value for each name")
    return encode_headers(
        [
            ((name or "").encode(), _as_bytes(value))
            for name, value in zip(names, values, strict=True)
        ]
    )


@lru_cache(256)
def _kcat_headers(wire: bytes) -> tuple[str | None, ...] | None:
    return tuple(_as_text(part) for header in decode_headers(wire) for part in header) or None


def _as_bytes(text: str | None) -> bytes | None:
    return None if text is None else text.encode()


def _as_text(data: bytes | None) -> str | None:
    return None if data is None else data.decode()
