"""A loopback proxy in front of a broker, which loses or holds back the broker's answers."""

import socket
import threading
from contextlib import suppress

from tests.servers.ports import HOST

PRODUCE, FIND_COORDINATOR, HEARTBEAT = 0, 10, 12


class KafkaProxy:
    """A request gets through, unless `withhold(request)`, which leaves the client waiting.

    `lose_answer(api_key)` is asked for each answer; if it says so, the connection is cut instead.
    """

    def __init__(self):
        self._server = socket.create_server((HOST, 0))
        self.address = f"{HOST}:{self._server.getsockname()[1]}"
        self.broker_port = None
        self._changed = threading.Condition()
        self.reset()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.reset()
        _cut(self._server)

    def reset(self):
        self.withhold = lambda request: False
        self.lose_answer = lambda api_key: False
        self.lost_answers = self.held_answers = 0
        self.hold(lambda api_key: False)

    def hold(self, is_held):
        """Keeps back the answers for which `is_held(api_key)`, until another call lets them go."""
        with self._changed:
            self._is_held = is_held
            self._changed.notify_all()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._server.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        # A broker takes one request of a connection at a time, so the proxy can as well.
        with suppress(OSError), client, self._connect() as broker:
            while request := _read_frame(client):
                if self.withhold(request):
                    continue
                broker.sendall(request)
                answer, api_key = _read_frame(broker), int.from_bytes(request[4:6])
                if self.lose_answer(api_key):
                    self.lost_answers += 1
                    return
                with self._changed:
                    self.held_answers += self._is_held(api_key)
                    while self._is_held(api_key):
                        self._changed.wait()
                if not answer:
                    return
                client.sendall(answer)

    def _connect(self):
        return socket.create_connection((HOST, self.broker_port))


def _read_frame(connection):
    size = connection.recv(4, socket.MSG_WAITALL)
    frame = size + connection.recv(int.from_bytes(size), socket.MSG_WAITALL) if size else b""
    return frame if len(frame) == 4 + int.from_bytes(size) else b""


def _cut(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
