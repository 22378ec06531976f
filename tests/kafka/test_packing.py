from aiokafka.record.default_records import DefaultRecordBatch
from aiokafka.record.util import encode_varint_py
from hypothesis import example, given, settings
from hypothesis import strategies as st
from librt.strings import BytesWriter

from cdc_sieve.events.record import encode_headers, record_of
from cdc_sieve.events.varint import decode_varint, varint_size, write_varint
from cdc_sieve.kafka.packing import Packer, most_bytes, size_alone
from cdc_sieve.kafka.unpacking import BATCH_HEADER_BYTES
from tests.kafka.batches import ROWS, as_row

seeded = settings(derandomize=True, deadline=None, max_examples=60)


def as_records(rows):
    return [
        record_of(key, value, encode_headers([(n.encode(), v) for n, v in headers]), timestamp_ms)
        for timestamp_ms, key, value, headers in rows
    ]


@seeded
@given(ROWS, ROWS, st.integers(0, 4))
def test_aiokafka_reads_what_was_packed(first, second, codec):
    packer = Packer(1 << 30)
    assert packer.add(as_records(first), 0) == len(first)
    assert packer.add(as_records(first + second), len(first)) == len(second)
    batch = packer.finish(codec)
    encoded = b"".join([batch.header(77, 3, 500), *batch.body])

    oracle = DefaultRecordBatch(encoded)
    assert oracle.validate_crc()
    assert (oracle.producer_id, oracle.producer_epoch, oracle.base_sequence) == (77, 3, 500)
    assert oracle.max_timestamp == max(row[0] for row in first + second)
    assert (oracle.next_offset, len(encoded)) == (batch.count, batch.size)
    found = [(r.offset, (r.timestamp, r.key, r.value, list(r.headers))) for r in oracle]
    assert found == list(enumerate(first + second))
    assert list(map(as_row, packer.unpack())) == first + second


@seeded
@given(ROWS, st.integers(0, 20_000))
def test_a_batch_is_filled_to_its_limit_and_only_a_lone_record_exceeds_it(rows, limit):
    records = as_records(rows)
    packer, roomy = Packer(limit), Packer(1 << 30)
    added = packer.add(records, 0)
    roomy.add(records[: added + 1], 0)

    assert added == 1 or packer.finish(0).size <= limit
    assert added == len(records) or roomy.finish(0).size > limit
    assert all(size_alone(each, 0) <= BATCH_HEADER_BYTES + most_bytes(each) for each in records)


@seeded
@given(st.integers(-(2**63), 2**63 - 1))
@example(-(2**63))
@example(2**63 - 1)
@example(-64)
@example(64)
def test_varints_are_aiokafkas(number):
    expected, writer = bytearray(), BytesWriter()
    encode_varint_py(number, expected.append)
    write_varint(writer, number)

    assert writer.getvalue() == expected
    assert decode_varint(bytes(expected), 0) == (number, varint_size(number))
