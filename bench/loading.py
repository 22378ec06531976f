"""Fills topics at the broker's own speed: a pass is encoded once, as Produce requests."""

import socket
import struct
import time
from collections import defaultdict
from itertools import zip_longest

from aiokafka.record.default_records import DefaultRecordBatchBuilder

from bench.streams import Stream
from tests.servers.waiting import PATIENCE_SECONDS

_CODECS = {"none": 0, "lz4": 3, "zstd": 4}
_PRODUCE, _VERSION, _NO_ACKS = 0, 7, 0


def produce_requests(stream: Stream, prefix: str, batch_bytes: int, codec: str = "none") -> bytes:
    """Requests that the broker does not answer; the caller waits for the end offsets instead."""
    partitions = defaultdict(list)
    for entry in stream:
        partitions[prefix + entry.topic, entry.partition].append(entry)
    batches = [_batches(entries, batch_bytes, codec) for entries in partitions.values()]
    # A request takes one batch for each partition.
    return b"".join(
        _request({at: batch for at, batch in zip(partitions, each, strict=True) if batch})
        for each in zip_longest(*batches)
    )


def connect(bootstrap: str) -> socket.socket:
    host, port = bootstrap.split(":")
    connection = socket.create_connection((host, int(port)), PATIENCE_SECONDS)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def _batches(entries: Stream, batch_bytes: int, codec: str) -> list[bytes]:
    now_ms = int(time.time() * 1000)
    batches, start = [], 0
    while start < len(entries):
        builder = DefaultRecordBatchBuilder(2, _CODECS[codec], False, -1, -1, -1, batch_bytes)
        # The builder always takes its first record, however large.
        for offset in range(len(entries) - start):
            _, _, key, value, headers = entries[start]
            if builder.append(offset, now_ms + start // 50, key, value, list(headers)) is None:
                break
            start += 1
        batches.append(bytes(builder.build()))
    return batches


def _request(batches: dict[tuple[str, int], bytes]) -> bytes:
    topics = defaultdict(list)
    for (topic, partition), batch in batches.items():
        topics[topic.encode()].append(struct.pack(">ii", partition, len(batch)) + batch)
    # Correlation id 0, no client id, no transactional id, and a timeout that plays no part.
    parts = [struct.pack(">hhihhhii", _PRODUCE, _VERSION, 0, -1, -1, _NO_ACKS, 30_000, len(topics))]
    for topic, partitions in topics.items():
        parts += [struct.pack(f">h{len(topic)}si", len(topic), topic, len(partitions)), *partitions]
    body = b"".join(parts)
    return struct.pack(">i", len(body)) + body
