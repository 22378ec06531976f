"""Input that is compacted, transactional, grown, replaced, damaged or cut short by retention."""

import signal
import time

import pytest
from aiokafka.partitioner import DefaultPartitioner
from confluent_kafka.admin import NewPartitions

from tests.faults.bulk import order
from tests.faults.test_outputs import wait_for_halts
from tests.faults.workload import Workload
from tests.kafka.batches import sealed
from tests.servers.client import Message
from tests.servers.configs import set_topic_config
from tests.servers.waiting import wait_for


def wait_for_no_lag(service):
    def has_none():
        lags = [s.value for s in service.samples() if s.name == "sieve_consumer_lag_records"]
        return lags and not any(lags)

    service.wait_for(has_none, "the lag to reach 0")


def test_gaps_that_compaction_left_are_stepped_over(workload, start_service):
    compacted = {"cleanup.policy": "compact", "segment.ms": 100, "min.cleanable.dirty.ratio": 0}
    kafka = workload.create(partitions=1, config=compacted).kafka
    workload.write(1000)

    def has_gaps():
        workload.write(workload.change(999, "NEW"))  # Rolls the segment, so that it is cleaned.
        return len(kafka.read(workload.topic)) < 500

    wait_for(has_gaps, "compaction", interval=0.3)
    set_topic_config(kafka, workload.topic, {"cleanup.policy": "delete"})
    inputs = kafka.read(workload.topic)
    service = start_service(kafka, workload.rules)

    assert workload.check(service) == 0
    assert inputs[-1].offset >= 2 * len(inputs)
    wait_for_no_lag(service)


def test_aborted_records_never_pass_and_markers_leave_no_lag(workload, prefix, start_service):
    kafka = workload.create(partitions=1).kafka
    producer = kafka.producer({"transactional.id": prefix})
    producer.init_transactions()

    def transact(records, end):
        producer.begin_transaction()
        for record in records:
            producer.produce(workload.topic, record.value, record.key, headers=list(record.headers))
        producer.flush()
        end()

    def abort_some():
        doomed = [record for key in range(500, 520) for record in workload.change(key, "PAID")]
        transact(doomed, producer.abort_transaction)

    for _ in range(4):
        transact(workload.changes(50), producer.commit_transaction)
        abort_some()
    created = workload.change(1000, "NEW")
    delete, tombstone = workload.change(1000, None)
    transact([*created, delete], producer.commit_transaction)
    abort_some()
    service = start_service(kafka, workload.rules)
    service.wait_until_caught_up(kafka, workload.topic)
    wait_for_no_lag(service)

    # After a restart, the tombstone's delete lies behind two markers and an aborted transaction.
    assert service.stop() == 0
    transact([tombstone], producer.commit_transaction)
    assert workload.check(service.start()) == 0
    assert (
        len(kafka.read(workload.topic, "read_uncommitted")) - len(kafka.read(workload.topic)) == 100
    )


def test_added_partitions_are_read_from_their_start(workload, start_service):
    kafka = workload.create(partitions=2).kafka
    service = start_service(kafka, workload.rules, {"SIEVE_START_FROM": "latest"})
    workload.write(300)
    service.wait_until_caught_up(kafka, workload.topic)

    kafka.admin.create_partitions([NewPartitions(workload.topic, 5)])[workload.topic].result()
    wait_for(lambda: kafka.topics()[workload.topic] == 5, "the new partitions")
    workload.write(300)

    assert workload.check(service) == 0
    assert all(kafka.end_offsets(workload.topic).values())


def key_placed(of_two, of_five):
    """An id that Java's producer puts in those partitions, of two and of five."""

    def place(key, count):
        return DefaultPartitioner()(b'{"id":%d}' % key, range(count), ())

    return next(key for key in range(200) if (place(key, 2), place(key, 5)) == (of_two, of_five))


@pytest.mark.parametrize("followers", [20, 300])
def test_a_key_that_added_partitions_move_stays_in_its_output_partition(
    kafka, prefix, start_service, followers
):
    workload = Workload(kafka, prefix).create(partitions=2)
    moving, staying = key_placed(1, 0), key_placed(0, 0)
    workload.write(workload.change(moving, "NEW"))
    service = start_service(kafka, workload.rules)
    service.wait_until_caught_up(kafka, workload.topic)
    changes = workload.change(moving, None)
    for _ in range(followers):
        changes += workload.change(staying, "NEW")

    kafka.admin.create_partitions([NewPartitions(workload.topic, 5)])[workload.topic].result()
    wait_for(lambda: kafka.topics()[workload.topic] == 5, "the new partitions")
    # In one batch, which the service gets before its metadata is next due.
    workload.write(changes, **{"linger.ms": 100})

    service.wait_until_caught_up(kafka, workload.topic)
    output = kafka.read(workload.outputs["all"])
    assert [each.partition for each in output if each.key == changes[0].key] == [1, 1, 1]


@pytest.mark.parametrize("unnoticed", [False, True])
def test_a_topic_that_is_created_again_is_read_from_its_start(workload, start_service, unnoticed):
    kafka = workload.create().kafka
    workload.write(100)
    service = start_service(kafka, workload.rules)
    service.wait_until_caught_up(kafka, workload.topic)
    old = kafka.read(workload.topic)

    if unnoticed:
        service.signal(signal.SIGSTOP)
    kafka.delete_topic(workload.topic)
    if not unnoticed:
        service.wait_for(lambda: service.logged(event="subscribed", topics=0), "it to notice")
    # The new log is the longer one, so the old offsets are in its range.
    workload.create().write(400)
    time.sleep(1.5)
    service.signal(signal.SIGCONT)

    def has_it_all():
        return len({dict(m.headers)["serial"] for m in kafka.read(workload.outputs["all"])}) == len(
            inputs
        )

    inputs = old + kafka.read(workload.topic)
    service.wait_for(has_it_all, "the new topic's records")
    assert workload.check(service, inputs) == 0


def test_offsets_that_retention_removed_are_reported(workload, start_service):
    kafka = workload.create(partitions=1).kafka
    workload.write([record for key in range(10) for record in workload.change(key, "PAID")])
    service = start_service(kafka, workload.rules)
    service.wait_until_caught_up(kafka, workload.topic)
    assert service.stop() == 0
    seen = kafka.read(workload.topic)

    workload.write([record for key in range(10, 50) for record in workload.change(key, "PAID")])
    kafka.delete_records(workload.topic, 0, before=35)

    assert workload.check(service.start(), seen + kafka.read(workload.topic)) == 0
    assert service.metric("sieve_offsets_lost_total", topic=workload.topic) == 25
    assert service.logged(event="offsets_lost", level="error", offset=10, resumed_at=35)

    newcomer = start_service(kafka, workload.rules)
    newcomer.wait_until_caught_up(kafka, workload.topic)
    assert newcomer.metric("sieve_offsets_lost_total") == 0


def test_a_record_with_damaged_headers_halts_its_partition_alone(rig, kafka, prefix, start_service):
    topic, name = f"{prefix}.public.orders", "__debezium.context.connectorName"
    kafka.create_topic(topic, 2)
    kafka.produce(topic, [Message(b"key", b"{", ((name, b"postgresql"),), partition=0)])
    kafka.produce(topic, [order()._replace(partition=1)])
    (segment,) = (rig.node.directory / "data" / f"{topic}-0").glob("*.log")
    batch = bytearray(segment.read_bytes())
    # The count of headers, a zigzag varint, comes before the first name's length.
    batch[batch.index(name.encode()) - 2] = 2 * 2
    with segment.open("r+b") as file:
        file.write(sealed(batch))
    service = start_service(kafka, f"topics: {{{topic}: {{dead-letter-topic: {prefix}-dead}}}}")

    (halt,) = wait_for_halts(service, 1)
    assert (halt["partition"], "headers" in halt["cause"]) == (0, True)
    service.wait_for(lambda: kafka.read(f"filtered.{topic}"), "the other partition's record")
    assert service.metric("sieve_restarts_total") == 0
