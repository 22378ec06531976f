"""Record batches built by aiokafka, which is the oracle for ours."""

import struct

from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.util import calc_crc32c
from hypothesis import strategies as st

from cdc_sieve.events.record import decode_headers

LOG_APPEND_TIME, TRANSACTIONAL, CONTROL = 0x08, 0x10, 0x20

_BYTES = st.none() | st.binary(max_size=40) | st.sampled_from([b"x" * 64, b"y" * 8192])
ROWS = st.lists(
    st.tuples(
        st.integers(0, 2**42),
        _BYTES,
        _BYTES,
        st.lists(st.tuples(st.text(max_size=5), _BYTES), max_size=3),
    ),
    min_size=1,
    max_size=8,
)
"""Each is (timestamp, key, value, headers)."""


def as_row(record):
    headers = [(name.decode(), value) for name, value in decode_headers(record.headers)]
    return record.timestamp_ms, record.key, record.value, headers


def build(base_offset, rows, codec=0, step=1, flags=0, producer_id=-1, last_delta=None):
    builder = DefaultRecordBatchBuilder(2, codec, 0, producer_id, 0, 0, 1 << 30)
    for index, row in enumerate(rows):
        builder.append(index * step, *row)
    batch = bytearray(builder.build())
    struct.pack_into(">q", batch, 0, base_offset)
    batch[22] |= flags
    if last_delta is not None:
        struct.pack_into(">i", batch, 23, last_delta)
    return sealed(batch)


def sealed(batch):
    """With its length and checksum set anew."""
    batch = bytearray(batch)
    struct.pack_into(">i", batch, 8, len(batch) - 12)
    struct.pack_into(">I", batch, 17, calc_crc32c(bytes(batch[21:])))
    return bytes(batch)
