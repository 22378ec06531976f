"""Loopback ports that stay ours while a server starts or restarts."""

import socket
import sys

HOST = "127.0.0.1"

_reservations = []


def free_port():
    """A port for a server that sets SO_REUSEADDR, as the JVM, asyncio, Go and PostgreSQL do."""
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind((HOST, 0))
    port = reservation.getsockname()[1]
    if sys.platform == "linux":
        # Linux hands a bound port to nobody else, yet lets a server that names it listen there.
        _reservations.append(reservation)
    else:
        reservation.close()
    return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
