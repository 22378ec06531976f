"""A broker that answers some requests and not others: the service says which, and then goes on."""

import pytest

from cdc_sieve.kafka.codes import Code
from tests.brokers.orders import ORDERS, contents
from tests.brokers.requests import KEYS, client_id_of, with_error
from tests.servers.proxy import key_and_version

HANG_UP = None
SOME = [
    ("Fetch", HANG_UP),
    ("JoinGroup", HANG_UP),
    ("FindCoordinator", Code.COORDINATOR_NOT_AVAILABLE),
    ("ListOffsets", Code.OFFSET_NOT_AVAILABLE),
    ("DescribeConfigs", Code.REQUEST_TIMED_OUT),
]
HANG_UPS = [
    (name, HANG_UP)
    for name in KEYS
    if name not in {"ApiVersions", "DescribeGroups", "LeaveGroup", "OffsetForLeaderEpoch"}
]
CODES = [
    ("Fetch", Code.KAFKA_STORAGE_ERROR),
    ("Produce", Code.NOT_ENOUGH_REPLICAS_AFTER_APPEND),
    ("ListOffsets", Code.UNKNOWN_SERVER_ERROR),
    ("FindCoordinator", Code.UNKNOWN_SERVER_ERROR),
    ("JoinGroup", Code.COORDINATOR_LOAD_IN_PROGRESS),
    ("JoinGroup", Code.GROUP_MAX_SIZE_REACHED),
    ("SyncGroup", Code.NOT_COORDINATOR),
    ("Heartbeat", Code.COORDINATOR_LOAD_IN_PROGRESS),
    ("Heartbeat", Code.UNKNOWN_SERVER_ERROR),
    ("OffsetFetch", Code.COORDINATOR_LOAD_IN_PROGRESS),
    ("OffsetCommit", Code.REQUEST_TIMED_OUT),
    ("InitProducerId", Code.COORDINATOR_LOAD_IN_PROGRESS),
]


@pytest.mark.parametrize(
    "faults",
    [
        pytest.param(SOME, id="some"),
        pytest.param(HANG_UPS, id="hang-ups", marks=pytest.mark.soak),
        pytest.param(CODES, id="codes", marks=pytest.mark.soak),
    ],
)
def test_a_request_that_keeps_failing_is_a_problem_by_name(
    kafka, proxy, prefix, start_service, faults
):
    """Each fault has a service of its own, known by its client id, so that they wait together."""
    by_topic = {f"{prefix}.public.orders{index}": fault for index, fault in enumerate(faults)}

    def fault_of(request):
        name, code = by_topic.get(client_id_of(request), ("", None))
        return code if KEYS.get(name) == key_and_version(request)[0] else Code.NONE

    proxy.refuse = lambda request: fault_of(request) is HANG_UP
    proxy.rewrite = lambda request, answer: with_error(request, answer, fault_of(request))
    kafka.create_topics(by_topic)
    services = {}
    for topic, (name, _) in by_topic.items():
        env = {"SIEVE_TOPICS": topic, "SIEVE_CLIENT_ID": topic, "SIEVE_SESSION_TIMEOUT_MS": 10_000}
        if name == "ListOffsets":
            env["SIEVE_START_FROM"] = "latest"  # Which cannot begin without them.
        else:
            kafka.produce(topic, ORDERS)
        services[topic] = start_service(proxy.address, env=env, wait=False)

    for topic, (name, code) in by_topic.items():
        wait_for_problem(services[topic], f"hung up on {name}" if code is HANG_UP else code.name)

    proxy.reset()
    for topic, service in services.items():
        service.wait_until_ready()
        if "SIEVE_START_FROM" in service.env:
            kafka.produce(topic, ORDERS)
        service.wait_until_caught_up(kafka, topic)
        output = contents(kafka.read(f"filtered.{topic}"))
        assert output[-len(ORDERS) :] == contents(ORDERS)
        assert service.logged(event="agent_crashed") == []


def wait_for_problem(service, words):
    def is_listed():
        page = service.get("/status.json")
        return page.status == 200 and words in str(page.json()["problems"])

    service.wait_for(is_listed, f"a problem that names {words}")
