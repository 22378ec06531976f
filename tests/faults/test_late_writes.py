"""What a partition's former owner sent reaches the broker after its successor's writes."""

import signal
import struct

import pytest
from fastcrc import crc32

from tests.faults.test_replicas import QUICK_GROUP, owned, wait_for_shares
from tests.faults.workload import Workload
from tests.servers.proxy import PRODUCE
from tests.servers.quotas import exchange, set_quotas
from tests.servers.waiting import wait_for

INVALID_PRODUCER_EPOCH = 47


class LateRequests(list):
    """Produce requests that the proxy has kept from the broker, while `withhold` was in force."""

    def __init__(self, rig):
        self._rig = rig

    def withhold(self):
        def keeps(request):
            return int.from_bytes(request[4:6]) == PRODUCE and not self.append(request)

        self._rig.proxy.withhold = keeps

    def deliver(self):
        """Returns the error code for the first batch of each."""
        answers = [exchange(self._rig.node.bootstrap, self.pop()) for _ in range(len(self))]
        # After the count of topics come a name, the count of partitions and a partition's number.
        return [struct.unpack_from(">h", a, 14 + int.from_bytes(a[4:6]))[0] for a in answers]


@pytest.fixture
def late(rig):
    return LateRequests(rig)


def touch_every_key(workload, status, keys=12):
    workload.write([record for key in range(keys) for record in workload.change(key, status)])


@pytest.mark.parametrize("owners", [1, 3])
def test_the_broker_refuses_what_dead_owners_had_sent(
    rig, late, workload, prefix, start_service, owners
):
    kafka = workload.create().kafka
    touch_every_key(workload, "PAID")
    late.withhold()
    for sent in range(owners):
        doomed = start_service(rig.proxy.address, workload.rules, QUICK_GROUP, group=prefix)
        doomed.wait_for(lambda sent=sent: len(late) > sent, "a write")
        doomed.kill()

    heir = start_service(kafka, workload.rules, QUICK_GROUP, group=prefix)
    touch_every_key(workload, None)
    heir.wait_until_caught_up(kafka, workload.topic)
    written = workload.written()

    assert set(late.deliver()) == {INVALID_PRODUCER_EPOCH}
    assert workload.written() == written
    # A first record goes out once under each owner's id.
    assert workload.check(heir) <= (owners - 1) * 3 * len(workload.outputs)


def test_two_heirs_that_share_an_output_partition_both_write_all(
    rig, late, kafka, prefix, start_service
):
    workload = Workload(kafka, prefix).create(partitions=4)
    kafka.create_topics(workload.outputs.values(), 1)
    doomed = start_service(rig.proxy.address, workload.rules, QUICK_GROUP, group=prefix)
    touch_every_key(workload, "NEW", keys=40)
    doomed.wait_until_caught_up(kafka, workload.topic)
    late.withhold()
    touch_every_key(workload, "PAID", keys=40)
    doomed.wait_for(lambda: late, "a write")
    doomed.signal(signal.SIGSTOP)

    # Neither can write until both have their share, and the same former owner to fence.
    rig.proxy.withhold = lambda request: False
    heirs = [
        start_service(kafka, workload.rules, QUICK_GROUP, group=prefix, wait=False)
        for _ in range(2)
    ]
    wait_for(lambda: all(h.get("/readyz").status == 200 and owned(h) == 2 for h in heirs), "shares")
    touch_every_key(workload, None, keys=40)
    heirs[0].wait_until_caught_up(kafka, workload.topic)

    assert late.deliver() == [INVALID_PRODUCER_EPOCH]
    assert workload.check(heirs[0]) == 0


def test_a_replica_whose_write_is_refused_goes_back_to_the_group(
    rig, late, workload, start_service
):
    workload.create(partitions=1)
    late.withhold()
    service = start_service(rig.proxy.address, workload.rules, {"SIEVE_SESSION_TIMEOUT_MS": 5000})
    touch_every_key(workload, "PAID")
    service.wait_for(lambda: late, "a write")
    rig.proxy.withhold = lambda request: False

    # It still has its lease, and hears of a successor only when it sends the request again.
    late[:] = [at_epoch(late[0], 30_000)]
    assert late.deliver() == [0]

    service.wait_for(lambda: service.logged(event="write_fenced"), "the refusal")
    workload.check(service)
    assert len(service.logged(event="partitions_assigned")) == 2
    assert service.metric("sieve_problems", kind="write_fenced") == 1


def at_epoch(request, epoch):
    """A Produce request, with this producer epoch in its first batch."""
    edited = bytearray(request)
    start = request.index(struct.pack(">ib", -1, 2)) - 12
    end = start + 12 + int.from_bytes(request[start + 8 : start + 12])
    struct.pack_into(">h", edited, start + 51, epoch)
    struct.pack_into(">I", edited, start + 17, crc32.iscsi(bytes(edited[start + 21 : end])))
    return bytes(edited)


def test_a_throttled_replica_leaves_no_request_in_a_muted_socket(kafka, prefix, start_service):
    workload = Workload(kafka, prefix).create(partitions=1)
    set_quotas(kafka, prefix, producer_byte_rate=10_000)
    rules = f"topics: {{{workload.topic}: {{to: {workload.outputs['all']}}}}}"
    # It gives up draining once its lease has run out or after 15 s, and is throttled for 20 s.
    first = start_service(kafka, rules, {"SIEVE_CLIENT_ID": prefix}, group=prefix)
    (large,) = workload.change(1000, "NEW")
    padded = large.value.replace(b'"note": null', b'"note": "%b"' % (b"x" * 220_000))
    workload.write([large._replace(value=padded)])
    first.wait_for(lambda: first.metric("sieve_problems", kind="throttled"), "the throttle")
    touch_every_key(workload, "NEW")
    first.wait_for(lambda: first.metric("sieve_consumer_lag_records") == 12, "it to read them")
    touch_every_key(workload, None)

    heir = start_service(kafka, rules, group=prefix, wait=False)
    assert first.stop() == 0
    heir.wait_until_caught_up(kafka, workload.topic)

    assert not first.logged(event="output_stalled")
    written = [message[:3] for message in kafka.read(workload.outputs["all"])]
    assert written == [message[:3] for message in kafka.read(workload.topic)]


@pytest.mark.parametrize(
    ("rebalances", "freezes"), [(4, 1), pytest.param(50, 10, marks=pytest.mark.soak)]
)
def test_rebalances_and_frozen_replicas_leave_every_key_on_its_newest_change(
    rig, late, kafka, prefix, start_service, rebalances, freezes
):
    workload = Workload(kafka, prefix).create(partitions=6)
    # Less than the load, so that a replica is throttled when it leaves or freezes.
    set_quotas(kafka, producer_byte_rate=700_000, consumer_byte_rate=500_000)
    # Two routes repartition, so both replicas write to the same partitions there.
    kafka.create_topic(workload.outputs["all"], 1)
    kafka.create_topic(workload.outputs["paid"], 4)
    steady, visitor = (
        start_service(broker, workload.rules, QUICK_GROUP, group=prefix, wait=False)
        for broker in (kafka, rig.proxy.address)
    )
    steps = ["leave and join"] * (rebalances // 2) + ["freeze"] * freezes
    workload.random.shuffle(steps)
    refused = 0
    for step in steps:
        with workload.flowing():
            wait_for_shares(workload, [visitor, steady], 3)
            if step == "freeze":
                late.withhold()
                visitor.wait_for(lambda: late, "a write")
                visitor.signal(signal.SIGSTOP)
                rig.proxy.withhold = lambda request: False
            else:
                assert visitor.stop() == 0
            wait_for_shares(workload, [steady], 6)
        if step == "freeze":
            # With no change after it, a write that got in would leave its keys stale.
            steady.wait_until_caught_up(kafka, workload.topic)
            refused += late.deliver().count(INVALID_PRODUCER_EPOCH)
            visitor.signal(signal.SIGCONT)
            workload.check(steady)
        else:
            visitor.start()

    replays = workload.check(steady)
    assignments = len(steady.logged(event="partitions_assigned"))
    print(f"{assignments} assignments, {refused} late writes refused, {replays} records repeated")
    assert assignments >= rebalances
    assert refused >= freezes
    assert steady.logged(event="throttled")
