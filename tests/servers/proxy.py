"""A loopback proxy in front of a broker, which loses, holds back or changes its answers."""

import socket
import struct
import threading
from contextlib import suppress

from tests.servers.ports import HOST

PRODUCE, FETCH, METADATA, FIND_COORDINATOR, HEARTBEAT, API_VERSIONS = 0, 1, 3, 10, 12, 18


class KafkaProxy:
    """A request gets through, unless `withhold(request)`, which leaves the client waiting.

    `lose_answer(api_key)` is asked for each answer; if it says so, the connection is cut instead.
    So it is if `refuse(request)`, before the broker sees that. `rewrite(request, answer)` gives the
    answer to send. Requests and answers are whole frames.

    With `offered`, which is {API key: (lowest, highest version)}, it poses as another kind of
    broker. A request outside that is refused, and noted in `unoffered` as (API key, version).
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
        self.offered, self.unoffered = None, []
        self.refuse = lambda request: False
        self.rewrite = lambda request, answer: answer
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
                if not self._is_offered(request) or self.refuse(request):
                    return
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
                if api_key == API_VERSIONS and self.offered is not None:
                    answer = _versions_answer(request, self.offered)
                client.sendall(self.rewrite(request, answer))

    def _is_offered(self, request):
        api_key, version = key_and_version(request)
        if (offered := self.offered) is None:
            return True
        if api_key in offered and offered[api_key][0] <= version <= offered[api_key][1]:
            return True
        self.unoffered.append((api_key, version))
        return False

    def _connect(self):
        return socket.create_connection((HOST, self.broker_port))


def key_and_version(request):
    return struct.unpack_from(">hh", request, 4)


def answer_to(request, body):
    """The frame for a request whose header has no tagged fields."""
    return (4 + len(body)).to_bytes(4) + request[8:12] + body


def _versions_answer(request, offered):
    """In versions 0 to 2."""
    throttle_time = bytes(4 if key_and_version(request)[1] else 0)
    entries = b"".join(struct.pack(">hhh", key, *span) for key, span in offered.items())
    return answer_to(request, struct.pack(">hi", 0, len(offered)) + entries + throttle_time)


def _read_frame(connection):
    size = connection.recv(4, socket.MSG_WAITALL)
    frame = size + connection.recv(int.from_bytes(size), socket.MSG_WAITALL) if size else b""
    return frame if len(frame) == 4 + int.from_bytes(size) else b""


def _cut(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
