"""Under a fetch quota the broker answers with no records, and reads nothing more for a while."""

from tests.brokers.orders import ORDERS, check_live, contents
from tests.servers.quotas import set_quotas

BACKLOG = ORDERS * (400_000 // sum(len(message.value or b"") for message in ORDERS))
IN_SMALL_BATCHES = {"batch.size": 16_000}


def test_the_service_waits_and_names_the_quota(kafka, topic, start_service):
    set_quotas(kafka, topic, consumer_byte_rate=60_000)
    kafka.produce(topic, BACKLOG, IN_SMALL_BATCHES)
    service = start_service(kafka, env={"SIEVE_TOPICS": topic, "SIEVE_CLIENT_ID": topic})
    service.wait_until_caught_up(kafka, topic)

    assert contents(kafka.read(f"filtered.{topic}")) == contents(BACKLOG)
    warnings = service.logged(level="warning")
    assert {entry["event"] for entry in warnings} == {"throttled"}
    assert "a quota holds Fetch requests back" in warnings[0]["cause"]


def test_a_live_check_waits_and_names_the_quota(kafka, topic, tmp_path):
    set_quotas(kafka, topic, consumer_byte_rate=60_000)
    kafka.produce(topic, BACKLOG, IN_SMALL_BATCHES)
    checked = check_live(tmp_path, kafka.bootstrap, topic, SIEVE_CLIENT_ID=topic)

    assert checked.returncode == 0, checked.stderr
    assert checked.stderr.startswith("throttled: a quota holds Fetch requests back")
    assert f"{topic} 1 {len(BACKLOG)}" in " ".join(checked.stdout.split())
