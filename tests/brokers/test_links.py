"""One connection to a broker: idle, and throttled."""

import asyncio
import socket

from cdc_sieve.kafka.metadata import Metadata
from cdc_sieve.kafka.seams import Client
from cdc_sieve.kafka.security import Connection
from tests.servers.proxy import METADATA, key_and_version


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
        first, behind = [asyncio.create_task(client.ask(link, Metadata(), 2)) for _ in range(2)]
        await first
        later = asyncio.create_task(client.link(address))
        assert (await asyncio.wait([behind, later], timeout=3))[0] == set()
        proxy.reset()
        assert (await behind).brokers
        link.close()
        assert await later is not link

    with_client(proxy, scenario)
