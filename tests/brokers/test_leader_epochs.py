"""A log that loses its tail, and has grown past the service's offset before it is next read."""

from tests.brokers.orders import ORDERS, contents

KEPT, LOST = ORDERS[:1], ORDERS[1:3]


def test_the_cut_is_found_by_a_running_service_and_by_a_restarted_one(
    node, kafka, proxy, topic, start_service
):
    kafka.produce(topic, KEPT)
    (segment,) = (node.directory / "data" / f"{topic}-0").glob("*.log")
    before_the_cut = segment.read_bytes()
    kafka.produce(topic, LOST)
    running, restarted = [
        start_service(proxy.address, env={"SIEVE_TOPICS": topic, "SIEVE_TO": f"{name}.{topic}"})
        for name in ("running", "restarted")
    ]
    for service in running, restarted:
        service.wait_until_caught_up(kafka, topic)
    assert restarted.stop() == 0

    proxy.refuse = lambda request: True
    node.kill()
    segment.write_bytes(before_the_cut)
    node.start()
    kafka.produce(topic, ORDERS)
    proxy.reset()
    restarted.start()

    for service in running, restarted:
        service.wait_until_caught_up(kafka, topic)
        assert contents(kafka.read(service.env["SIEVE_TO"])) == contents(KEPT + LOST + ORDERS)
        assert service.logged(event="offsets_lost", offset=3, resumed_at=1)
