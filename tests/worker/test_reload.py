import asyncio
import gc
import sys

import pytest

from cdc_sieve.api import Filter, Message
from cdc_sieve.worker.environment import read_settings
from cdc_sieve.worker.reload import Reloader
from cdc_sieve.worker.status import Status

RULES = "{topics: shop, defaults: {where: id > 0, column.mask: {email: stars}}}"
EVENT = '{"op":"c","after":{"id":1,"email":"a"},"source":{"db":"shop","table":"t%d"}}'


@pytest.fixture
def idle_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("idle_collector")
def test_a_reload_frees_what_the_old_rules_had_learnt():
    settings = read_settings({"SIEVE_BROKERS": "localhost:9092", "SIEVE_RULES": RULES})
    sieves, blocks = asyncio.Queue(), []
    reloader = Reloader(settings, Status(settings.load_rules(), 60), sieves.put_nowait)

    async def reload_and_sift():
        running = asyncio.create_task(reloader.run())
        for _ in range(5):
            reloader.request()
            in_force = Filter(await sieves.get())
            before = sys.getallocatedblocks()
            for table in range(300):
                assert in_force.apply(Message("shop", b'{"id":1}', EVENT.encode() % table))
            blocks.append((before, sys.getallocatedblocks()))
            del in_force
        running.cancel()

    asyncio.run(reload_and_sift())
    (second, with_plans), (last, _) = blocks[1], blocks[-1]
    assert last - second < (with_plans - second) / 2
