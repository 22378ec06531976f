from tests.servers.client import Message


def test_a_loaded_capture_reads_back_as_it_was_recorded(kafka, prefix):
    loaded = kafka.load_capture("postgres-3-partitions", prefix)

    orders = loaded[f"{prefix}.public.orders"]
    assert {message.partition for message in orders} == {0, 1, 2}
    assert any(message.headers for message in orders)
    assert any(message.value is None for message in orders)
    assert [message[:5] for message in kafka.read(f"{prefix}.public.orders")] == [
        message[:5] for message in sorted(orders, key=lambda message: message.partition)
    ]


def test_a_group_is_not_caught_up_before_it_commits(kafka, prefix):
    kafka.create_topic(prefix, partitions=2)
    kafka.produce(prefix, [Message(b"key", b"value", partition=1)])

    assert kafka.end_offsets(prefix) == {(prefix, 0): 0, (prefix, 1): 1}
    assert kafka.committed(prefix) == {}
    assert not kafka.caught_up(prefix, prefix)
