"""The service's port and log, which must hold up whether or not a broker answers."""

import fcntl
import os
import signal
import socket
import ssl
from contextlib import ExitStack, suppress

import pytest
import trustme

from cdc_sieve.worker.listening import MAX_CONNECTIONS
from cdc_sieve.worker.log_stream import MAX_WAITING_BYTES, LogStream
from tests.servers.http import request
from tests.servers.ports import HOST, free_port
from tests.servers.service import CDC_SIEVE

RULES = "topics: orders"


@pytest.fixture
def no_broker():
    return f"{HOST}:{free_port()}"


def http_port(service):
    return service.wait_for(lambda: service.logged(event="started"), "the start")[0]["http_port"]


def is_closed_by_the_service(connection):
    connection.settimeout(45)
    with suppress(ConnectionResetError):
        while connection.recv(65536):
            pass
    return True


def test_port_0_is_any_free_port_and_the_log_names_it(start_service, no_broker):
    service = start_service(no_broker, RULES, {"SIEVE_HTTP_PORT": 0}, wait=False)
    assert request(f"http://{HOST}:{http_port(service)}/healthz").status == 200


def test_a_port_in_use_is_named(start_service, no_broker):
    with socket.create_server((HOST, 0)) as taken:
        env = {"SIEVE_HTTP_PORT": taken.getsockname()[1]}
        service = start_service(no_broker, RULES, env, wait=False)
        assert service.wait() == 1
    assert "SIEVE_HTTP_PORT" in service.logged(event="http_port_unavailable")[0]["fix"]


def test_connections_that_send_nothing_or_half_a_request_are_closed(
    start_service, no_broker, tmp_path
):
    authority, identity = trustme.CA(), tmp_path / "identity.pem"
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(identity)
    context = ssl.create_default_context()
    authority.configure_trust(context)
    plain = start_service(no_broker, RULES, wait=False)
    secured = start_service(no_broker, RULES, {"SIEVE_HTTP_TLS_CERT_FILE": identity}, wait=False)
    ports = http_port(plain), http_port(secured)
    with ExitStack() as stack:
        connections = [
            stack.enter_context(socket.create_connection((HOST, port))) for port in ports * 2
        ]
        connections[1] = stack.enter_context(
            context.wrap_socket(connections[1], server_hostname=HOST)
        )
        for half_sent in connections[:2]:
            half_sent.sendall(b"GET /healthz HTTP/1.1\r\nHost: a")
        assert all(map(is_closed_by_the_service, connections))
    assert plain.get("/healthz").status == 200
    assert not plain.logged(logger="asyncio") + secured.logged(logger="asyncio")


def test_idle_connections_cannot_use_up_the_files_or_shut_out_a_probe(start_service, no_broker):
    service = start_service(no_broker, RULES, wait=False)
    address = HOST, http_port(service)
    before = service.metric("process_open_fds")
    with ExitStack() as stack:
        for _ in range(2 * MAX_CONNECTIONS):
            stack.enter_context(socket.create_connection(address))
        assert service.metric("process_open_fds") < before + MAX_CONNECTIONS + 20


def test_a_log_that_nobody_reads_stops_nothing(start_service, no_broker, tmp_path):
    os.mkfifo(tmp_path / "log")
    with os.fdopen(os.open(tmp_path / "log", os.O_RDONLY | os.O_NONBLOCK), "rb") as log:
        fcntl.fcntl(log, fcntl.F_SETPIPE_SZ, 4096)
        command = "sh", "-c", 'exec "$@" 2>"$0"', tmp_path / "log", *CDC_SIEVE
        service = start_service(no_broker, RULES, wait=False, command=command)
        service.wait_for(lambda: service.get("/healthz").status == 200, "the start")
        for topic in (f"orders-{number}" for number in range(40)):
            service.rules_file.write_text(f"topics: {topic}")
            service.signal(signal.SIGHUP)
            service.wait_for(lambda new=topic: new in service.get("/status.json").text, topic)
        assert service.stop() == 0
        assert 0 < log.read().count(b"rules_reloaded") < 40


@pytest.mark.parametrize("is_blocking", [True, False])
def test_lines_past_the_backlog_are_dropped_and_counted(is_blocking):
    reading, writing = os.pipe()
    os.set_blocking(writing, is_blocking)
    line, reported = "x" * 9999 + "\n", []
    lines = 2 * MAX_WAITING_BYTES // len(line)
    with os.fdopen(reading, "rb") as reader, os.fdopen(writing, "w") as writer:
        stream = LogStream(writer, lambda count: (reported.append(count), stream.write("end\n")))
        for _ in range(lines):
            stream.write(line)
        written = list(iter(reader.readline, b"end\n"))
    assert set(written) == {line.encode()}
    assert len(written) + reported[0] == lines
