import ssl
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
import trustme

from cdc_sieve.worker import probe
from tests.servers.ports import HOST, free_port


@contextmanager
def answering(status, tls):
    class Health(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status if self.path == "/healthz" else 404)
            self.end_headers()

    with HTTPServer((HOST, 0), Health) as server:
        if tls:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            trustme.CA().issue_cert("sieve.example").configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.handle_request, daemon=True).start()
        yield server.server_port


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize(("status", "exit_code"), [(200, 0), (503, 1)])
def test_the_exit_code_follows_healthz(monkeypatch, tls, status, exit_code):
    monkeypatch.setenv("SIEVE_HTTP_HOST", "0.0.0.0")
    monkeypatch.setenv("SIEVE_HTTP_TLS_CERT_FILE", "cert.pem" if tls else "")

    with answering(status, tls) as port:
        monkeypatch.setenv("SIEVE_HTTP_PORT", str(port))
        assert probe.main() == exit_code


def test_a_service_that_is_down_is_unhealthy(monkeypatch, capsys):
    monkeypatch.setenv("SIEVE_HTTP_PORT", str(free_port()))

    assert probe.main() == 1
    assert "no answer from /healthz" in capsys.readouterr().out
