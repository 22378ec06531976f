"""A broker that answers some requests and not others: the service says which, and then goes on."""

import asyncio
import socket

from aiokafka.protocol.coordination import FindCoordinatorResponse_v1

from cdc_sieve.kafka.codes import Code
from cdc_sieve.kafka.metadata import Metadata
from cdc_sieve.kafka.seams import Client
from cdc_sieve.kafka.security import Connection
from tests.brokers.orders import ORDERS, contents
from tests.servers.proxy import FETCH, FIND_COORDINATOR, METADATA, answer_to, key_and_version


def test_fetches_that_keep_failing_are_reported(kafka, proxy, topic, start_service):
    kafka.produce(topic, ORDERS)
    proxy.refuse = lambda request: key_and_version(request)[0] == FETCH
    service = start_service(proxy.address, env={"SIEVE_TOPICS": topic})

    logged = service.wait_for(lambda: service.logged(event="input_unreadable"), "a warning")
    assert logged[0]["topic"] == topic
    assert f"{proxy.address} hung up on a Fetch request" in logged[0]["cause"]

    proxy.reset()
    service.wait_until_caught_up(kafka, topic)
    assert contents(kafka.read(f"filtered.{topic}")) == contents(ORDERS)


def test_a_group_that_never_gets_a_coordinator_is_reported(proxy, topic, start_service):
    missing = FindCoordinatorResponse_v1(0, Code.COORDINATOR_NOT_AVAILABLE, None, -1, "", -1)
    proxy.rewrite = lambda request, answer: (
        answer_to(request, missing.encode())
        if key_and_version(request)[0] == FIND_COORDINATOR
        else answer
    )
    service = start_service(proxy.address, env={"SIEVE_TOPICS": topic}, wait=False)

    logged = service.wait_for(lambda: service.logged(event="broker_unusable"), "a warning")
    assert logged[0]["cause"] == "FindCoordinator is answered with COORDINATOR_NOT_AVAILABLE"
    assert "offsets.topic.replication.factor" in logged[0]["fix"]

    proxy.reset()
    service.wait_until_ready()


def with_client(proxy, scenario, timeout_seconds=30):
    async def run():
        client = Client(Connection((proxy.address,)), timeout_seconds, lambda *_, **__: None)
        host, port = proxy.address.split(":")
        try:
            return await scenario(client, (host, int(port)))
        finally:
            await client.close()

    return asyncio.run(run())


def test_an_idle_connection_is_probed_before_azure_would_drop_it(proxy):
    async def scenario(client, address):
        endpoint = (await client.link(address))._writer.get_extra_info("socket")
        assert endpoint.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert endpoint.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) < 240

    with_client(proxy, scenario)


def test_a_throttle_time_is_waited_out_and_is_no_timeout(proxy):
    def throttle_first(request, answer):
        if key_and_version(request)[0] != METADATA:
            return answer
        proxy.reset()
        proxy.hold(lambda api_key: True)
        return answer[:9] + (3_600_000).to_bytes(4) + answer[13:]

    async def scenario(client, address):
        link = await client.link(address)
        proxy.rewrite = throttle_first
        first, behind = [asyncio.create_task(client.ask(link, Metadata(), 5)) for _ in range(2)]
        await first
        later = asyncio.create_task(client.link(address))
        assert (await asyncio.wait([behind, later], timeout=6))[0] == set()
        proxy.reset()
        assert (await behind).brokers
        link.close()
        assert await later is not link

    with_client(proxy, scenario)
