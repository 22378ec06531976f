"""Faust's web driver, with bounds on how many connections it holds and for how long.

aiohttp has no limit on their number, and no timeout for a reply that is never read. It does not
even see a connection until its TLS handshake is done. So they are accepted here.
"""

import asyncio
import logging
import socket
import ssl
from collections import deque
from contextlib import suppress
from typing import Final

import faust
from aiohttp.web import AppRunner, Server
from faust.web.drivers.aiohttp import Web

MAX_CONNECTIONS: Final = 256
CONNECTION_SECONDS: Final = 15
_ACCEPT_PAUSE_SECONDS: Final = 0.1


class BoundedWeb(Web):
    """The oldest connection makes way for a new one, so idle ones cannot shut out a probe."""

    logger = logging.getLogger("faust.web")

    def __init__(self, app: faust.App, host: str, port: int, tls: ssl.SSLContext | None) -> None:
        super().__init__(app)
        self.port = port
        self._host = host
        self._tls = tls
        self._requests = AppRunner(self.web_app, access_log=None, shutdown_timeout=1)
        self._listeners: dict[socket.socket, asyncio.Task[None]] = {}
        self._connections: deque[asyncio.Task[None]] = deque()

    async def start_server(self) -> None:
        """Afterwards `port` is the one that was bound, even if it was 0."""
        await self._requests.setup()
        server = self._requests.server
        assert server is not None
        found = socket.getaddrinfo(self._host, None, type=socket.SOCK_STREAM)
        for family, (host, _, *scope) in dict.fromkeys((each[0], each[4]) for each in found):
            listener = socket.create_server((host, self.port, *scope), family=family)
            listener.setblocking(False)
            self.port = listener.getsockname()[1]
            self._listeners[listener] = asyncio.create_task(self._accept(listener, server))

    async def stop_server(self) -> None:
        tasks = [*self._listeners.values(), *self._connections]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for listener in self._listeners:
            listener.close()
        await self._requests.cleanup()

    async def _accept(self, listener: socket.socket, server: Server) -> None:
        while True:
            try:
                connection, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:  # The client has given up already, or the process has no file left.
                await asyncio.sleep(_ACCEPT_PAUSE_SECONDS)
                continue
            self._connections.append(asyncio.create_task(self._hold(connection, server)))
            if len(self._connections) > MAX_CONNECTIONS:
                self._connections.popleft().cancel()

    async def _hold(self, connection: socket.socket, server: Server) -> None:
        loop = asyncio.get_running_loop()
        with suppress(OSError):
            async with asyncio.timeout(CONNECTION_SECONDS):
                transport, _ = await loop.connect_accepted_socket(server, connection, ssl=self._tls)
                try:
                    await loop.create_future()
                finally:
                    transport.abort()
