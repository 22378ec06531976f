"""Apache Kafka behind a proxy that offers only what another kind of broker offers."""

import pytest

from tests.brokers.orders import ORDERS, check_live, contents
from tests.brokers.requests import KEYS

# From the request handlers in Redpanda's source, as of December 2024.
REDPANDA = {
    "Produce": (0, 7),
    "Fetch": (4, 11),
    "ListOffsets": (0, 4),
    "Metadata": (0, 8),
    "OffsetCommit": (1, 8),
    "OffsetFetch": (1, 7),
    "FindCoordinator": (0, 3),
    "JoinGroup": (0, 6),
    "Heartbeat": (0, 4),
    "LeaveGroup": (0, 4),
    "SyncGroup": (0, 4),
    "DescribeGroups": (0, 5),
    "ApiVersions": (0, 3),
    "CreateTopics": (0, 6),
    "InitProducerId": (0, 3),
    "OffsetForLeaderEpoch": (0, 4),
    "DescribeConfigs": (0, 4),
}
# From a client's log in github.com/Azure/azure-event-hubs-for-kafka/issues/69.
FIRST_EVENT_HUBS = {
    "Produce": (3, 5),
    "Fetch": (4, 6),
    "ListOffsets": (0, 2),
    "Metadata": (0, 5),
    "OffsetCommit": (0, 3),
    "OffsetFetch": (0, 3),
    "FindCoordinator": (0, 1),
    "JoinGroup": (0, 2),
    "Heartbeat": (0, 1),
    "LeaveGroup": (0, 1),
    "SyncGroup": (0, 1),
    "DescribeGroups": (0, 1),
    "ApiVersions": (0, 1),
    "CreateTopics": (0, 2),
    "OffsetForLeaderEpoch": (0, 0),
}
# DescribeConfigs is from issue 209 there, and the higher versions are from
# github.com/oliveigah/klife/issues/13. InitProducerId is assumed, in its first version.
LEAST_EVENT_HUBS = FIRST_EVENT_HUBS | {"InitProducerId": (0, 0), "DescribeConfigs": (0, 2)}
EVENT_HUBS = LEAST_EVENT_HUBS | {
    "Produce": (0, 7),
    "ListOffsets": (0, 8),
    "OffsetCommit": (0, 8),
    "OffsetFetch": (0, 8),
    "FindCoordinator": (0, 4),
    "JoinGroup": (0, 9),
    "Heartbeat": (0, 4),
    "LeaveGroup": (0, 5),
}
EVENT_HUBS_BYTES = 1_046_528


def pose(proxy, versions):
    proxy.offered = {KEYS[name]: span for name, span in versions.items() if span}


@pytest.mark.parametrize(
    "versions", [REDPANDA, EVENT_HUBS, LEAST_EVENT_HUBS], ids=["redpanda", "hubs", "least-hubs"]
)
def test_it_creates_filters_commits_and_resumes(
    kafka, proxy, topic, start_service, tmp_path, versions
):
    pose(proxy, versions)
    tombstones = [index for index, message in enumerate(ORDERS) if message.value is None]
    deletes = {*tombstones, *(index - 1 for index in tombstones)}
    env = {"SIEVE_TOPICS": topic, "SIEVE_SKIPPED_OPERATIONS": "d,u", "SIEVE_GROUP_ID": topic}
    # The second run begins at a tombstone, and so has to read back to its delete.
    for part in ORDERS[: tombstones[0]], ORDERS[tombstones[0] :]:
        kafka.produce(topic, part)
        service = start_service(proxy.address, env=env)
        service.wait_until_caught_up(kafka, topic)
        assert service.stop() == 0
        assert service.logged(level="error") == service.logged(level="warning") == []

    kept = [
        message
        for index, message in enumerate(ORDERS)
        if index not in deletes
        and b'"op":"u"' not in message.value
        and "__debezium.oldkey" not in dict(message.headers)
    ]
    assert contents(kafka.read(f"filtered.{topic}")) == contents(kept)
    assert "None of these records would halt" in check_live(tmp_path, proxy.address, topic).stdout
    assert proxy.unoffered == []


def test_requests_keep_within_the_size_that_event_hubs_takes(kafka, proxy, topic, start_service):
    pose(proxy, EVENT_HUBS)
    sizes = []
    proxy.refuse = lambda request: sizes.append(len(request)) or len(request) > EVENT_HUBS_BYTES
    wide, rows = f"{topic}_wide", ORDERS * (6_000_000 // sum(len(m.value or b"") for m in ORDERS))
    kafka.create_topic(wide, partitions=4)
    kafka.produce(wide, rows)
    env = {"SIEVE_TOPICS": wide, "SIEVE_MAX_REQUEST_BYTES": 1_000_000}
    start_service(proxy.address, env=env).wait_until_caught_up(kafka, wide)

    assert EVENT_HUBS_BYTES // 2 < max(sizes) <= EVENT_HUBS_BYTES
    assert sum(kafka.end_offsets(f"filtered.{wide}").values()) == len(rows)


def test_offsets_hold_when_the_cluster_gains_or_loses_topic_ids(kafka, proxy, topic, start_service):
    for with_ids in False, True, False:
        pose(proxy, REDPANDA | {"Metadata": (0, 12 if with_ids else 8)})
        kafka.produce(topic, ORDERS)
        service = start_service(proxy.address, env={"SIEVE_TOPICS": topic}, group=topic)
        service.wait_until_caught_up(kafka, topic)
        assert service.stop() == 0
    assert contents(kafka.read(f"filtered.{topic}")) == contents(ORDERS) * 3


def test_a_broker_that_lacks_a_request_is_refused_by_its_name(proxy, start_service, tmp_path):
    pose(proxy, FIRST_EVENT_HUBS | {"Fetch": (0, 3)})
    cause = (
        f"{proxy.address} offers no usable version of Fetch (it has 0 to 3; "
        "we take 5, 6, 7, 8, 9, 10, 11) or InitProducerId (it has none; we take 0)"
    )
    service = start_service(proxy.address, env={"SIEVE_TOPICS": "a"}, wait=False)
    assert service.wait() == 1
    assert service.logged(event="broker_refused", cause=cause)
    checked = check_live(tmp_path, proxy.address, "a")
    assert (checked.returncode, cause in checked.stderr) == (1, True)


def test_a_broker_that_creates_no_topics_says_so(kafka, proxy, topic, start_service):
    pose(proxy, REDPANDA | {"CreateTopics": None})
    kafka.produce(topic, ORDERS)
    service = start_service(proxy.address, env={"SIEVE_TOPICS": topic})
    (halt,) = service.wait_for(lambda: service.get("/readyz").json()["halted"], "a halt")
    assert "offers no usable CreateTopics" in halt["cause"]
    assert halt["fix"].startswith(f"create filtered.{topic} with the partitions")

    kafka.create_topic(f"filtered.{topic}")
    service.wait_until_caught_up(kafka, topic)
    assert contents(kafka.read(f"filtered.{topic}")) == contents(ORDERS)
