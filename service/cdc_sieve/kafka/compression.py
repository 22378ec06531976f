"""Kafka's compression codecs, with a limit on what a batch may expand to."""

import mmap
from collections.abc import Callable
from functools import cache, partial
from io import BytesIO
from typing import Any, Final

import cramjam
from aiokafka import codec as aiokafka_codec

MAX_BATCH_BYTES: Final = 64 * 1024 * 1024
"""The most that one input batch may hold once it is decompressed."""

CODECS: Final = {"none": 0, "gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}

_PIECE_BYTES: Final = 2 * 1024 * 1024
_XERIAL_MAGIC: Final = b"\x82SNAPPY\x00"
_XERIAL_HEADER_BYTES: Final = 16


class DamagedBatchError(Exception):
    """A batch that cannot be read. The message completes "the batch ..."."""


def _snappy_into(payload: memoryview, target: memoryview) -> int:
    """Java frames its snappy blocks the way the xerial library does; librdkafka writes one bare."""
    if bytes(payload[: len(_XERIAL_MAGIC)]) != _XERIAL_MAGIC:
        return int(cramjam.snappy.decompress_raw_into(payload, target))
    position, size = _XERIAL_HEADER_BYTES, 0
    while position < len(payload):
        start = position + 4
        position = start + int.from_bytes(payload[position:start])
        size += cramjam.snappy.decompress_raw_into(payload[start:position], target[size:])
    return size


_DECOMPRESSORS: Final[dict[int, Callable[[Any, Any], int]]] = {
    1: cramjam.gzip.decompress_into,
    2: _snappy_into,
    3: cramjam.lz4.decompress_into,
    4: cramjam.zstd.decompress_into,
}

# The fastest levels: JSON compresses well at any, and CPU is what this service saves.
_COMPRESSORS: Final[dict[int, Callable[[bytes], bytes]]] = {
    1: partial(aiokafka_codec.gzip_encode, compresslevel=1),
    2: aiokafka_codec.snappy_encode,
    3: partial(aiokafka_codec.lz4_encode, level=1),
    4: partial(aiokafka_codec.zstd_encode, level=1),
}


@cache
def _scratch() -> mmap.mmap:
    """Address space only: a page takes memory once it is written to."""
    return mmap.mmap(-1, MAX_BATCH_BYTES, flags=mmap.MAP_PRIVATE)


def decompress(codec: int, payload: memoryview) -> bytes:
    if codec not in _DECOMPRESSORS:
        raise DamagedBatchError(f"uses compression codec {codec}, which Kafka does not define")
    scratch = _scratch()
    try:
        size = _DECOMPRESSORS[codec](payload, memoryview(scratch))
    except cramjam.DecompressionError:
        scratch.madvise(mmap.MADV_DONTNEED)
        # The broker decompressed this batch when it took it, and its checksum holds.
        raise DamagedBatchError(
            f"does not decompress within the limit of {MAX_BATCH_BYTES >> 20} MiB"
        ) from None
    return _moved_out(scratch, size)


def _moved_out(scratch: mmap.mmap, size: int) -> bytes:
    """Each piece but the first is given back once copied, so a large batch is not held twice."""
    written, body = memoryview(scratch)[:size], BytesIO(bytes(size))
    for start in range(0, size, _PIECE_BYTES):
        body.write(written[start : start + _PIECE_BYTES])
        if start:
            scratch.madvise(mmap.MADV_DONTNEED, start, _PIECE_BYTES)
    return body.getvalue()


def compress(codec: int, body: bytes) -> bytes:
    return bytes(_COMPRESSORS[codec](body))  # aiokafka 0.15 gives lz4 as a buffer.
