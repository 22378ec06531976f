"""Setting a client's quotas, which librdkafka cannot do."""

import socket
import struct

ALTER_CLIENT_QUOTAS = 49


def exchange(address, request):
    """Sends one framed request on a connection of its own, and returns the answer's body."""
    host, port = address.rsplit(":", 1)
    with socket.create_connection((host, int(port))) as connection:
        connection.sendall(request)
        size = int.from_bytes(connection.recv(4, socket.MSG_WAITALL))
        return connection.recv(size, socket.MSG_WAITALL)[4:]


def set_quotas(kafka, client_id="cdc-sieve", **rates):
    """Each is one of Kafka's, such as `producer_byte_rate`. The broker applies it soon after."""
    request = struct.pack(">hhi", ALTER_CLIENT_QUOTAS, 0, 1) + _text("tests")
    request += struct.pack(">ii", 1, 1) + _text("client-id") + _text(client_id)
    request += struct.pack(">i", len(rates))
    request += b"".join(_text(name) + struct.pack(">d?", rates[name], False) for name in rates)
    request += struct.pack(">?", False)
    answer = exchange(kafka.bootstrap, len(request).to_bytes(4) + request)
    assert struct.unpack_from(">iih", answer)[1:] == (1, 0), answer


def _text(text):
    return struct.pack(">h", len(text)) + text.encode()
