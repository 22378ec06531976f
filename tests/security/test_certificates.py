"""Which certificates the client's TLS settings take, as openssl's usual commands make them."""

import ssl
from contextlib import suppress

import pytest

from cdc_sieve.worker.environment import read_settings
from tests.servers.processes import require, run

NEW_KEY = "-newkey rsa:2048 -nodes"
ROOT = f"req -x509 {NEW_KEY} -subj /CN=root -keyout ca.key -out ca.pem"
REQUEST = f"req {NEW_KEY} -subj /CN=kafka -keyout kafka.key -out kafka.csr"
SIGN = "x509 -req -in kafka.csr -CA ca.pem -CAkey ca.key -out kafka.pem"
SELF_SIGNED = f"req -x509 {NEW_KEY} -subj /CN=kafka -keyout kafka.key -out kafka.pem"
INTERMEDIATE = (
    f"req {NEW_KEY} -subj /CN=team -CA ca.pem -CAkey ca.key -keyout team.key -out team.pem "
    "-addext basicConstraints=critical,CA:TRUE"
)


def verdict(folder, commands, trusted, host):
    """None if a broker with kafka.pem passes as `host`, and otherwise the cause."""
    for command in commands:
        run([require("openssl"), *command.split()], cwd=folder)
    env = {"SIEVE_SECURITY_PROTOCOL": "SSL", "SIEVE_SSL_CA_FILE": str(folder / trusted)}
    connection = read_settings(env).connection()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    context.load_cert_chain(folder / "kafka.pem", folder / "kafka.key")
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = connection.ssl_context.wrap_bio(down, up, server_hostname=host)
    for side in client, context.wrap_bio(up, down, server_side=True):
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    try:
        client.do_handshake()
    except ssl.SSLCertVerificationError as error:
        return connection.explain(error).cause
    return None


@pytest.mark.parametrize(
    ("commands", "trusted"),
    [
        pytest.param([ROOT, REQUEST, SIGN], "ca.pem", id="a common name alone"),
        pytest.param([SELF_SIGNED], "kafka.pem", id="self-signed"),
        pytest.param([ROOT, REQUEST, SIGN], "kafka.pem", id="the broker's own"),
        pytest.param(
            [ROOT, INTERMEDIATE, REQUEST, SIGN.replace("ca.", "team.")],
            "team.pem",
            id="an intermediate",
        ),
    ],
)
def test_any_certificate_in_the_file_is_trusted_for_its_own_host(tmp_path, commands, trusted):
    assert verdict(tmp_path, commands, trusted, "kafka") is None
    assert "another host name" in verdict(tmp_path, [], trusted, "other")


@pytest.mark.parametrize(
    "commands",
    [[ROOT.replace("2048", "1024"), REQUEST, SIGN], [ROOT, REQUEST, f"{SIGN} -sha1"]],
    ids=["short key", "SHA-1"],
)
def test_a_weak_certificate_is_refused_as_that(tmp_path, commands):
    assert "too weak to trust" in verdict(tmp_path, commands, "ca.pem", "kafka")
