import gzip
import random

import cramjam
import pytest
from aiokafka.codec import lz4_encode, snappy_encode, zstd_encode
from hypothesis import given, settings
from hypothesis import strategies as st

from cdc_sieve.kafka.compression import CODECS, MAX_BATCH_BYTES, decompress
from cdc_sieve.kafka.unpacking import SLICE_BYTES, SLICE_RECORDS, Unpacker
from tests.kafka.batches import CONTROL, LOG_APPEND_TIME, ROWS, TRANSACTIONAL, as_row, build, sealed

seeded = settings(derandomize=True, deadline=None, max_examples=60)


def rows(count, size=10):
    return [(1000 + number, b"key", b"v" * size, []) for number in range(count)]


def unpack(data, offset=0, aborted=()):
    """The slices and the unpacker, with other bytes around the batches as in a response."""
    unpacker = Unpacker(b"before" + data + b"after" * 9, 6, 6 + len(data), offset, list(aborted))
    (final_offset, _), slices = unpacker.final_position(), []
    while unpacker.has_more():
        slices.append(unpacker.take())
    assert unpacker.damage or unpacker.next_offset == final_offset
    return slices, unpacker


def offsets(slices):
    return [record.offset for records in slices for record in records]


@seeded
@given(st.lists(st.tuples(ROWS, st.integers(0, 4), st.integers(1, 70)), max_size=3))
def test_it_reads_what_aiokafka_wrote_in_any_codec_and_with_gaps(batches):
    data, expected = b"", []
    for number, (written, codec, step) in enumerate(batches):
        base = 2**33 + 1000 * number
        data += build(base, written, codec, step)
        expected += [(base + index * step, row) for index, row in enumerate(written)]

    slices, _ = unpack(data)
    assert [(record.offset, as_row(record)) for part in slices for record in part] == expected


def test_it_tells_the_codec_and_leader_epoch_of_each_batch():
    def in_epoch(epoch, batch):
        return batch[:12] + epoch.to_bytes(4, signed=True) + batch[16:]

    stated = [(4, -1), (0, 0), (3, 70_000)]
    data = b"".join(
        in_epoch(epoch, build(number * SLICE_RECORDS, rows(SLICE_RECORDS), codec))
        for number, (codec, epoch) in enumerate(stated)
    )
    data += in_epoch(70_001, build(3 * SLICE_RECORDS, rows(1), flags=TRANSACTIONAL | CONTROL))
    unpacker, told = Unpacker(data, 0, len(data), 0, []), []
    assert unpacker.final_position() == (3 * SLICE_RECORDS + 1, 70_001)
    while unpacker.has_more():
        unpacker.take()
        told.append((unpacker.codec, unpacker.leader_epoch))
    assert told == [*stated, (0, 70_001)]


def test_a_slice_has_the_codec_of_its_last_compressed_batch():
    data = build(0, rows(SLICE_RECORDS + 1), codec=3) + build(SLICE_RECORDS + 1, rows(1))
    slices, unpacker = unpack(data)
    assert ([*map(len, slices)], unpacker.codec) == ([SLICE_RECORDS, 2], 3)


def test_a_fetch_may_begin_inside_a_batch_and_end_anywhere():
    first, second = build(10, rows(5)), build(15, rows(5))
    for cut in range(len(second)):
        slices, unpacker = unpack(first + second[:cut], offset=13)
        assert (offsets(slices), unpacker.next_offset, unpacker.damage) == ([13, 14], 15, None)


def test_offsets_that_compaction_took_from_a_batch_are_passed():
    emptied = sealed(build(20, rows(1), last_delta=9)[:61])
    slices, unpacker = unpack(build(0, rows(2), last_delta=7) + emptied, offset=5)
    assert (offsets(slices), unpacker.next_offset) == ([], 30)


def test_log_append_time_stamps_the_whole_batch():
    ((*records,),), _ = unpack(build(0, rows(3), flags=LOG_APPEND_TIME))
    assert [record.timestamp_ms for record in records] == [1002] * 3


def test_aborted_transactions_and_markers_are_left_out():
    def batch(offset, producer_id, flags=0):
        return build(offset, rows(1), flags=TRANSACTIONAL | flags, producer_id=producer_id)

    log = [batch(5, 7), batch(6, 8), batch(7, 7), batch(8, 7, CONTROL), batch(9, 7)]
    log += [batch(10, 7, CONTROL), build(11, rows(1)), batch(12, 7), batch(13, 7, CONTROL)]
    slices, unpacker = unpack(b"".join(log), offset=5, aborted=[(7, 12), (7, 2)])
    assert (offsets(slices), unpacker.next_offset) == ([6, 9, 11], 14)


@pytest.mark.parametrize(("count", "size"), [(3000, 1000), (3 * SLICE_RECORDS, 1)])
def test_a_large_batch_comes_in_slices(count, size):
    slices, _ = unpack(build(0, rows(count, size), codec=4))
    assert offsets(slices) == list(range(count))
    assert max(map(len, slices)) <= min(SLICE_RECORDS, SLICE_BYTES // size + 1)


def test_any_changed_byte_under_the_checksum_stops_reading_before_its_batch():
    good, victim = build(0, rows(2)), build(2, rows(2))
    for at in range(17, len(victim)):
        damaged = victim[:at] + bytes([victim[at] ^ 0x40]) + victim[at + 1 :]
        slices, unpacker = unpack(good + damaged + build(4, rows(1)))
        assert (offsets(slices), unpacker.next_offset) == ([0, 1], 2)
        assert "CRC" in unpacker.damage


@seeded
@given(st.binary(min_size=1, max_size=60), st.integers(0, 7))
def test_nonsense_under_a_good_checksum_is_damage_and_no_crash(body, codec):
    header = bytearray(build(0, rows(1))[:61])
    header[22] = codec
    slices, unpacker = unpack(sealed(header + body))
    assert unpacker.damage or len(offsets(slices)) <= len(body) // 6


def test_an_old_record_format_is_named():
    batch = bytearray(build(0, rows(1)))
    batch[16] = 1
    assert "record format 2" in unpack(bytes(batch))[1].damage


def test_snappy_is_read_without_javas_framing_too():
    batch = bytearray(build(0, rows(3)))
    batch[22] = 2
    bare = sealed(batch[:61] + bytes(cramjam.snappy.compress_raw(batch[61:])))
    assert offsets(unpack(bare)[0]) == [0, 1, 2]


@pytest.mark.parametrize(
    ("codec", "compress"),
    [
        (1, lambda body: gzip.compress(body, 1)),
        (2, snappy_encode),
        (3, lambda body: lz4_encode(body, 1)),
        (4, zstd_encode),
    ],
)
def test_a_batch_may_not_expand_past_the_limit(codec, compress):
    header = bytearray(build(0, rows(1))[:61])
    header[22] = codec
    _, unpacker = unpack(sealed(header + compress(bytes(MAX_BATCH_BYTES + 1))))
    assert unpacker.damage == "does not decompress within the limit of 64 MiB"


def test_a_large_batch_comes_out_whole_and_so_does_the_next():
    for size in (5_000_001, 10, 4 << 20):
        body = random.Random(size).randbytes(size)
        assert decompress(CODECS["zstd"], memoryview(zstd_encode(body))) == body


def test_records_that_are_put_back_come_again_and_before_any_damage():
    data = build(0, rows(3)) + build(3, rows(1))[:-1] + b"?"
    unpacker = Unpacker(data, 0, len(data), 0, [])
    unpacker.put_back(unpacker.take()[1:])
    assert (unpacker.next_offset, unpacker.damage, unpacker.has_more()) == (1, None, True)
    assert offsets([unpacker.take()]) == [1, 2]
    assert (unpacker.next_offset, unpacker.has_more()) == (3, False)
    assert "CRC" in unpacker.damage
