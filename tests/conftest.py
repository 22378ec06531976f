"""The fixtures that every broker test shares, and the rule that CI skips nothing."""

import os
from contextlib import ExitStack
from importlib.util import find_spec
from itertools import count
from uuid import uuid4

import pytest

from tests.servers.kafka import KafkaNode
from tests.servers.service import Service

SLOW_FOLDERS = {
    "brokers",
    "delivery",
    "faults",
    "formats",
    "monitoring",
    "security",
    "shipping",
    "upgrade",
}


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """A `KafkaClient` of a real broker that tests share. To stop one, make your own `KafkaNode`."""
    # Imported here, as testcontainers takes longer to load than most tests take to run.
    from tests.servers.kafka_container import docker_runs, kafka_container

    if docker_runs():
        with kafka_container() as client:
            yield client
    else:
        with KafkaNode(tmp_path_factory.mktemp("kafka"), heap="768m") as node:
            yield node.client


@pytest.fixture
def prefix():
    """A topic prefix that no other test on the shared broker has."""
    return f"t{uuid4().hex[:8]}"


@pytest.fixture
def start_service(tmp_path):
    """Starts a `Service` on a client's or node's broker, and kills it after the test."""
    numbers = count(1)
    with ExitStack() as running:

        def start(broker, rules=None, env=None, *, wait=True, **options):
            bootstrap = broker if isinstance(broker, str) else broker.bootstrap
            directory = tmp_path / f"service-{next(numbers)}"
            service = running.enter_context(Service(bootstrap, directory, rules, env, **options))
            # Pytest shows this only if the test fails.
            running.callback(lambda: print(service.log_tail()))
            return service.wait_until_ready() if wait else service

        yield start


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Slow folders go first, so that no worker is left running one after the others are done."""
    items.sort(key=lambda item: item.path.parent.name not in SLOW_FOLDERS)


def pytest_report_header():
    return f"testing {find_spec('cdc_sieve.events.record').origin}"


def _fail_if_skipped_in_ci(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"CI must run every test. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_if_skipped_in_ci((yield))
