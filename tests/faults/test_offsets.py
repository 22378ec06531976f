"""Offsets that are skipped, cut off or impossible, and notes that the broker will not keep."""

from contextlib import contextmanager

from tests.faults.test_groups import reload, rules_to
from tests.faults.test_outputs import wait_for_halts
from tests.faults.workload import Workload
from tests.servers.kafka import KafkaNode


def creates(workload, keys):
    workload.write([record for key in keys for record in workload.change(key, "PAID")])


@contextmanager
def stopped(service):
    assert service.stop() == 0
    yield
    service.start().wait_until_ready()


def test_what_latest_passes_over_is_logged_and_counted(workload, start_service):
    kafka = workload.create(partitions=1).kafka
    service = start_service(kafka, workload.rules, {"SIEVE_START_FROM": "latest"})
    creates(workload, range(10))
    service.wait_until_caught_up(kafka, workload.topic)
    assert not service.logged(event="offsets_skipped")

    with stopped(service):
        kafka.delete_topic(workload.topic)
        creates(workload.create(partitions=1), range(100))

    assert service.logged(event="offsets_skipped", level="warning", offset=0, resumed_at=100)
    assert service.metric("sieve_offsets_skipped_total", topic=workload.topic) == 100
    assert service.metric("sieve_problems", kind="offsets_skipped") == 1


def test_a_log_that_was_cut_back_is_read_on_from_the_cut(rig, kafka, prefix, start_service):
    workload = Workload(kafka, prefix).create(partitions=1)
    folder = rig.node.directory / "data" / f"{workload.topic}-0"
    creates(workload, range(10))
    (segment,) = folder.glob("*.log")
    kept = segment.read_bytes()
    creates(workload, range(10, 30))
    service = start_service(kafka, workload.rules)
    service.wait_until_caught_up(kafka, workload.topic)
    lost = kafka.read(workload.topic)[10:]

    with stopped(service):
        # The disk loses the log's tail, and the partition comes back under a new leader epoch.
        rig.node.kill()
        segment.write_bytes(kept)
        rig.node.start()
        creates(workload, range(30, 35))

    service.wait_for(lambda: service.logged(event="offsets_lost", offset=30, resumed_at=10), "it")
    service.wait_for(lambda: kafka.committed(service.group) == {(workload.topic, 0): 15}, "15")
    assert workload.check(service, lost + kafka.read(workload.topic)) == 0
    assert service.metric("sieve_offsets_lost_total") == 20
    assert service.metric("sieve_problems", kind="offsets_lost") == 1


def test_an_offset_past_the_end_halts_even_once_the_log_has_passed_it(
    workload, prefix, start_service
):
    kafka = workload.create(partitions=1).kafka
    creates(workload, range(10))
    kafka.commit(prefix, workload.topic, 0, 25)
    service = start_service(kafka, workload.rules, group=prefix)

    (halt,) = wait_for_halts(service, 1)
    assert (halt["offset"], "past the end" in halt["cause"]) == (25, True)
    creates(workload, range(10, 40))
    reload(service, workload.rules + "\n")
    with stopped(service):
        pass
    assert wait_for_halts(service, 1) == [halt]
    assert workload.written() == 0

    with stopped(service):
        kafka.commit(prefix, workload.topic, 0, 0)
    assert workload.check(service) == 0


def test_a_halt_ends_with_its_topic(workload, start_service):
    kafka = workload.create(partitions=1).kafka
    workload.write([*workload.change(1, "NEW"), (b"key", b"{")])
    service = start_service(kafka, workload.rules)
    wait_for_halts(service, 1)

    kafka.delete_topic(workload.topic)
    creates(workload.create(partitions=1), [2])

    service.wait_for(lambda: len(kafka.read(workload.outputs["all"])) == 2, "the new record")
    assert service.get("/readyz").json()["halted"] == []
    assert service.metric("sieve_partition_halted") == 0


def test_a_broker_with_small_limits(tmp_path, prefix, start_service):
    limits = {"offset.metadata.max.bytes": 100, "socket.request.max.bytes": 200_000}
    with KafkaNode(tmp_path / "kafka", limits) as node:
        kafka = node.client
        workload = Workload(kafka, prefix).create(partitions=1)
        workload.write(3000, **{"batch.size": 100_000})
        service = start_service(kafka, workload.rules)

        service.wait_for(lambda: service.metric("sieve_problems", kind="commit_failed"), "it to")
        assert "offset.metadata.max.bytes" in service.logged(event="commit_failed")[0]["fix"]
        assert workload.written() == 0

        del node.properties["offset.metadata.max.bytes"]
        node.restart()
        assert workload.check(service) == 0
        assert "SIEVE_MAX_REQUEST_BYTES" in service.logged(event="request_too_large")[0]["fix"]
        assert service.metric("sieve_problems", kind="request_too_large") == 1

        env = {"SIEVE_MAX_REQUEST_BYTES": 200_000, "SIEVE_COMPRESSION": "none"}
        told = start_service(kafka, rules_to(workload.topic, "copy"), env)
        told.wait_until_caught_up(kafka, workload.topic)
        assert not told.logged(event="request_too_large")

        end = len(kafka.read(workload.topic))
        (event,) = workload.change(1000, "NEW")
        padded = event.value.replace(b'"note": null', b'"note": "%b"' % (b"x" * 300_000))
        workload.write([event._replace(value=padded)], **{"compression.type": "zstd"})
        (halt,) = wait_for_halts(told, 1)
        assert (halt["offset"], halt["fix"]) == (end, "raise the broker's socket.request.max.bytes")
        assert workload.check(service) == 0


def test_a_tombstone_spelt_null_follows_the_delete_before_a_restart(kafka, prefix, start_service):
    workload = Workload(kafka, prefix).create(partitions=1)
    *life, tombstone = [*workload.change(1, "NEW"), *workload.change(1, None)]
    workload.write(life)
    service = start_service(kafka, workload.rules)
    service.wait_until_caught_up(kafka, workload.topic)

    with stopped(service):
        workload.write([tombstone._replace(value=b"null")])
    service.wait_until_caught_up(kafka, workload.topic)

    assert [len(kafka.read(workload.outputs[route])) for route in ("all", "paid")] == [3, 0]
