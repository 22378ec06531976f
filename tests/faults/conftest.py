"""A broker with quotas, which can be reached through a proxy, or as a user with few rights."""

import os
from typing import NamedTuple

import pytest

from tests.faults.workload import Workload
from tests.servers.kafka import KafkaNode, Listener
from tests.servers.proxy import KafkaProxy
from tests.servers.quotas import set_quotas

SOAK_SEEDS = range(2, 2 + int(os.environ.get("SOAK_SEEDS", "10")))
SOAK_SCALE = 5
SHORT_QUOTA_WINDOW = {"quota.window.num": 2}
"""By default ten seconds' worth may be spent at once, and most tests would end unthrottled."""


def throttle(kafka, scale=1):
    """To about twice what `Workload.flowing` makes the service read and write.

    So it is throttled as it catches up after a fault. Under a lower quota it never would catch up.
    """
    set_quotas(kafka, producer_byte_rate=2_400_000 * scale, consumer_byte_rate=1_200_000 * scale)


class Rig(NamedTuple):
    node: KafkaNode
    proxy: KafkaProxy
    as_user: dict[str, str]
    """The settings with which the service logs in as `User:sieve`."""


@pytest.fixture(scope="session")
def shared_rig(tmp_path_factory):
    with KafkaProxy() as proxy:
        proxied, login = (
            Listener("PROXIED", advertised=proxy.address),
            Listener("LOGIN", "SASL_PLAINTEXT"),
        )
        proxy.broker_port = proxied.port
        properties = {
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "listener.name.login.sasl.enabled.mechanisms": "PLAIN",
            "listener.name.login.plain.sasl.jaas.config": "org.apache.kafka.common.security."
            'plain.PlainLoginModule required user_sieve="secret";',
            "log.cleaner.backoff.ms": 200,
            **SHORT_QUOTA_WINDOW,
        }
        as_user = {
            "SIEVE_BROKERS": login.address,
            "SIEVE_SECURITY_PROTOCOL": "SASL_PLAINTEXT",
            "SIEVE_SASL_USERNAME": "sieve",
            "SIEVE_SASL_PASSWORD": "secret",
        }
        directory = tmp_path_factory.mktemp("rig")
        with KafkaNode(directory, properties, [proxied, login], heap="768m") as node:
            yield Rig(node, proxy, as_user)


@pytest.fixture
def rig(shared_rig):
    if not shared_rig.node.running:
        shared_rig.node.start()
    throttle(shared_rig.node.client)
    yield shared_rig
    shared_rig.proxy.reset()


@pytest.fixture
def kafka(rig):
    return rig.node.client


@pytest.fixture(params=[1, *(pytest.param(seed, marks=pytest.mark.soak) for seed in SOAK_SEEDS)])
def seed(request):
    return request.param


@pytest.fixture
def new_workload(prefix, seed):
    def new(kafka):
        scale = 1 if seed == 1 else SOAK_SCALE
        throttle(kafka, scale)
        return Workload(kafka, prefix, seed, scale)

    return new


@pytest.fixture
def workload(kafka, new_workload):
    """Its topic has yet to be created."""
    return new_workload(kafka)
