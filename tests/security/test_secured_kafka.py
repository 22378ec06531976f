"""TLS, SASL and ACLs on the listeners of one real broker."""

import asyncio
import re
import ssl
import time
from http.client import HTTPSConnection

import pytest
import trustme
from aiokafka.conn import create_conn
from aiokafka.errors import KafkaConnectionError
from aiokafka.protocol.metadata import MetadataRequest

from cdc_sieve.worker.environment import read_settings
from tests.recorded import ROOT, capture
from tests.servers.client import as_message
from tests.servers.ports import HOST, free_port
from tests.servers.processes import run
from tests.servers.secured import (
    LAX,
    PASSWORD,
    SESSION_SECONDS,
    SecuredKafka,
    issue,
    issue_with_openssl,
)
from tests.servers.service import CDC_SIEVE, clean_environment

ORDERS = [as_message(at) for at in capture("postgres-plain") if at["topic"].endswith(".orders")]
PAGES = "/", "/status.json", "/metrics", "/healthz", "/readyz"


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with SecuredKafka(tmp_path_factory.mktemp("secured")) as node:
        yield node


@pytest.fixture(scope="module")
def logins(broker):
    """By name, the settings of a client."""
    folder = broker.directory
    (folder / "password").write_text(f"{PASSWORD}\n")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    tls = {"SECURITY_PROTOCOL": "SSL", "SSL_CA_FILE": broker.ca_file}
    user = {"SASL_USERNAME": "sieve", "SASL_PASSWORD_FILE": folder / "password"}
    sasl = {**tls, **user, "SECURITY_PROTOCOL": "SASL_SSL"}
    wrong = {**sasl, "SASL_PASSWORD_FILE": "", "SASL_PASSWORD": f"not-{PASSWORD}"}

    def mutual(authority, name):
        certificate, key = issue(authority, folder / name, "sieve.example", PASSWORD)
        files = {"SSL_CERT_FILE": certificate, "SSL_KEY_FILE": key}
        return {**tls, **files, "SSL_KEY_PASSWORD_FILE": folder / "password"}

    logins = {
        "plaintext": {},
        "tls": tls,
        "system CAs": {"SECURITY_PROTOCOL": "SSL"},
        "wrong CA": {**tls, "SSL_CA_FILE": folder / "other-ca.pem"},
        "client certificate": mutual(broker.authority, "client"),
        "foreign certificate": mutual(trustme.CA(), "stranger"),
        "plain": sasl,
        "scram-256": {**sasl, "SASL_MECHANISM": "SCRAM-SHA-256"},
        "scram-512": {**sasl, "SASL_MECHANISM": "SCRAM-SHA-512"},
        "wrong plain": wrong,
        "wrong scram": {**wrong, "SASL_MECHANISM": "SCRAM-SHA-512"},
        "plain without tls": {**user, "SECURITY_PROTOCOL": "SASL_PLAINTEXT"},
        "scram without tls": {
            **user,
            "SECURITY_PROTOCOL": "SASL_PLAINTEXT",
            "SASL_MECHANISM": "SCRAM-SHA-256",
        },
    }
    return {
        name: {f"SIEVE_{setting}": str(value) for setting, value in settings.items()}
        for name, settings in logins.items()
    }


@pytest.fixture
def orders(broker, prefix):
    topic = f"{prefix}.public.orders"
    broker.client.create_topic(topic)
    broker.client.produce(topic, ORDERS)
    return topic


def obstacle(address, login):
    return asyncio.run(read_settings({**login, "SIEVE_BROKERS": address}).connection().obstacle())


def contents(messages):
    return [message.content for message in messages]


@pytest.mark.parametrize(
    ("listener", "login"),
    [
        ("TLS", "tls"),
        ("MUTUAL", "client certificate"),
        ("SASL", "plain"),
        ("SASL", "scram-256"),
        ("SASL", "scram-512"),
    ],
)
def test_records_pass_and_no_secret_shows(broker, logins, orders, start_service, listener, login):
    env = {**logins[login], "SIEVE_TOPICS": orders, "SIEVE_LOG_LEVEL": "debug"}
    service = start_service(broker.address(listener), env={**env, "SIEVE_MASK_KEY": PASSWORD})
    service.wait_until_caught_up(broker.client, orders)
    assert contents(broker.client.read(f"filtered.{orders}")) == contents(ORDERS)
    pages = [service.get(path) for path in PAGES]
    assert {page.status for page in pages} == {200}
    assert service.stop() == 0
    assert PASSWORD not in service.log() + "".join(page.text for page in pages)


@pytest.mark.parametrize(
    ("listener", "login", "cause"),
    [
        ("TLS", "wrong CA", "no trusted CA signed .* SIEVE_SSL_CA_FILE"),
        ("TLS", "system CAs", "no trusted CA signed .* SIEVE_SSL_CA_FILE"),
        ("TLS", "plaintext", "speaks TLS"),
        ("TLS", "plain", "does not use SASL"),
        ("SASL", "wrong plain", r"refused the user name or password \(PLAIN\)"),
        ("SASL", "wrong scram", r"refused the user name or password \(SCRAM-SHA-512\)"),
        ("EXPIRING", "scram without tls", "does not offer SCRAM-SHA-256"),
    ],
)
def test_a_refusal_names_its_cause(broker, logins, listener, login, cause):
    found = obstacle(broker.address(listener), logins[login])
    assert re.search(cause, found.cause)
    assert found.refused


@pytest.mark.parametrize(
    ("listener", "login", "setting"),
    [
        ("PLAINTEXT", "tls", "SIEVE_SECURITY_PROTOCOL"),
        ("SASL", "tls", "SIEVE_SECURITY_PROTOCOL"),
        ("EXPIRING", "plaintext", "SIEVE_SECURITY_PROTOCOL"),
        ("MUTUAL", "tls", "SIEVE_SSL_CERT_FILE"),
        ("MUTUAL", "foreign certificate", "SIEVE_SSL_CERT_FILE"),
    ],
)
def test_a_broker_that_hangs_up_points_to_a_setting(broker, logins, listener, login, setting):
    assert setting in obstacle(broker.address(listener), logins[login]).cause


def test_a_broker_that_is_down_is_no_refusal_and_one_that_is_up_is_enough(broker):
    down = f"{HOST}:{free_port()}"
    assert not obstacle(down, {}).refused
    assert obstacle(f"{down},{broker.bootstrap}", {}) is None


@pytest.mark.parametrize("listener", LAX)
def test_a_ca_that_java_accepts_will_do_and_chain_and_host_still_count(
    broker, logins, listener, tmp_path
):
    address = broker.address(listener)
    login = {**logins["tls"], "SIEVE_SSL_CA_FILE": str(broker.lax_ca_files[listener])}
    assert obstacle(address, login) is None
    assert "another host name" in obstacle(address.replace(HOST, "localhost"), login).cause
    namesake, _ = issue_with_openssl(tmp_path / "namesake", *LAX[listener])
    assert "no trusted CA" in obstacle(address, {**login, "SIEVE_SSL_CA_FILE": str(namesake)}).cause


def test_an_advertised_name_that_the_certificate_lacks_is_explained(
    broker, logins, orders, start_service
):
    port = next(listener.port for listener in broker.listeners if listener.name == "MISNAMED")
    env = {**logins["tls"], "SIEVE_TOPICS": orders}
    service = start_service(f"{HOST}:{port}", env=env, wait=False)
    (logged, *_) = service.wait_for(lambda: service.logged(event="broker_unusable"), "a warning")
    assert re.match(f"localhost:{port} .* another host name.* advertised", logged["cause"])


def test_host_names_are_verified_unless_turned_off_and_the_ca_always(broker, logins):
    address = broker.address("TLS").replace(HOST, "localhost")
    unverified = {"SIEVE_SSL_VERIFY_HOSTNAME": "false"}
    assert "a certificate for another host name" in obstacle(address, logins["tls"]).cause
    assert obstacle(address, {**logins["tls"], **unverified}) is None
    assert "no trusted CA" in obstacle(address, {**logins["wrong CA"], **unverified}).cause


@pytest.mark.parametrize(
    ("host", "login", "cause"),
    [
        (HOST, "wrong CA", "SIEVE_SSL_CA_FILE"),
        ("localhost", "plain", "another host name"),
        (HOST, "wrong scram", "SIEVE_SASL_PASSWORD"),
    ],
)
def test_a_service_that_is_refused_says_why_and_exits(
    broker, logins, start_service, host, login, cause
):
    address = broker.address("SASL").replace(HOST, host)
    service = start_service(address, env={**logins[login], "SIEVE_TOPICS": "a"}, wait=False)
    assert service.wait() == 1
    assert cause in str(service.logged(level="error"))
    assert PASSWORD not in service.log()


def test_the_broker_does_end_sessions(broker):
    async def outstay():
        login = {"sasl_plain_username": "sieve", "sasl_plain_password": PASSWORD}
        host, port = broker.address("EXPIRING").split(":")
        connection = await create_conn(
            host, int(port), security_protocol="SASL_PLAINTEXT", sasl_mechanism="PLAIN", **login
        )
        await asyncio.sleep(SESSION_SECONDS + 0.2)
        with pytest.raises(KafkaConnectionError):
            await connection.send(MetadataRequest([]))

    asyncio.run(outstay())


def test_expiring_sessions_lose_and_double_nothing(broker, logins, orders, start_service):
    env = {**logins["plain without tls"], "SIEVE_TOPICS": orders}
    service = start_service(broker.address("EXPIRING"), env=env)
    rounds, until = 1, time.monotonic() + 4 * SESSION_SECONDS
    while time.monotonic() < until:
        broker.client.produce(orders, ORDERS)
        service.wait_until_caught_up(broker.client, orders)
        rounds += 1
    assert contents(broker.client.read(f"filtered.{orders}")) == contents(ORDERS) * rounds
    assert service.metric("sieve_restarts_total") == 0
    assert service.logged(level="error") == []


def test_the_http_port_speaks_only_tls_when_given_a_certificate(
    broker, orders, start_service, tmp_path
):
    certificate, key = issue(broker.authority, tmp_path / "web", HOST, PASSWORD)
    env = {
        "SIEVE_TOPICS": orders,
        "SIEVE_HTTP_TLS_CERT_FILE": certificate,
        "SIEVE_HTTP_TLS_KEY_FILE": key,
        "SIEVE_HTTP_TLS_KEY_PASSWORD": PASSWORD,
    }
    service = start_service(broker, env=env, wait=False)
    service.wait_until_caught_up(broker.client, orders)
    trusting = ssl.create_default_context(cafile=broker.ca_file)
    connection = HTTPSConnection(HOST, service.port, context=trusting)
    connection.request("GET", "/metrics")
    assert b"sieve_build_info" in connection.getresponse().read()
    connection.close()
    assert service.get("/metrics").status is None


def documented_acls(needed=""):
    page = (ROOT / "docs" / "security.md").read_text(encoding="utf-8")
    return re.findall(rf"^\| `(\w+)` \| (inputs|group|outputs) \| {needed}", page, re.MULTILINE)


@pytest.fixture
def limited(broker, logins, orders, prefix):
    """The settings of a user with no rights, and a function that grants it one."""
    resources = {
        "inputs": ("topic", f"{prefix}.*"),
        "group": ("group", prefix),
        "outputs": ("topic", f"filtered.{prefix}.*"),
    }
    env = {
        **logins["plain"],
        "SIEVE_BROKERS": broker.address("SASL"),
        "SIEVE_SASL_USERNAME": "limited",
        "SIEVE_GROUP_ID": prefix,
        "SIEVE_TOPICS": orders,
    }
    return env, lambda operation, on: broker.allow("limited", operation, *resources[on])


def test_the_rights_always_needed_suffice_where_outputs_exist(
    broker, orders, limited, start_service
):
    env, grant = limited
    broker.client.create_topic(f"filtered.{orders}")
    for acl in documented_acls("always"):
        grant(*acl)
    start_service(broker, env=env).wait_until_caught_up(broker.client, orders)
    assert contents(broker.client.read(f"filtered.{orders}")) == contents(ORDERS)


@pytest.mark.parametrize("withheld", documented_acls(), ids="-".join)
def test_each_right_is_needed_is_asked_for_and_works_once_granted(
    broker, orders, limited, start_service, withheld
):
    env, grant = limited
    for acl in set(documented_acls()) - {withheld}:
        grant(*acl)
    service = start_service(broker, env=env, wait=False)
    service.wait_for(lambda: re.search(f"grant .*{withheld[0]} on", service.log()), "the fix")
    assert not broker.client.caught_up(service.group, orders)
    grant(*withheld)
    service.wait_until_caught_up(broker.client, orders)
    assert contents(broker.client.read(f"filtered.{orders}")) == contents(ORDERS)


def test_a_live_check_needs_only_to_read(orders, limited, tmp_path):
    env, grant = limited
    (tmp_path / "rules.yaml").write_text(f"topics: {orders}")
    command = [*CDC_SIEVE, "check", "--live", tmp_path / "rules.yaml"]
    grant("Describe", "inputs")
    with pytest.raises(RuntimeError, match=r"(?s)exited 1.*cannot be read: .* grant Read"):
        run(command, env={**clean_environment(), **env})
    grant("Read", "inputs")
    printed = run(command, env={**clean_environment(), **env})
    assert re.search(rf"{orders} +1 +{len(ORDERS)}\n", printed)
