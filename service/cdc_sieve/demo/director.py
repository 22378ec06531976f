"""Runs beside the service: feeds its broker, and shows what its status page would."""

import math
import os
import signal
import socket
import sys
import threading
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from importlib.resources import files
from itertools import islice

import msgspec
from rich.console import Console
from rich.live import Live

from cdc_sieve.demo import shop
from cdc_sieve.demo.broker import EmbeddedBroker
from cdc_sieve.demo.display import counts_table
from cdc_sieve.rules.loading import load_rules
from cdc_sieve.worker.overview import RouteCounts

_HOST = "127.0.0.1"
_USUAL_PORT = 6066
_TICK_SECONDS = 0.25
_RECORDS_PER_TICK = 50
_PRINT_EVERY_SECONDS = 5


class _Overview(msgspec.Struct):
    routes: list[RouteCounts]


class _Console(Console):
    def on_broken_pipe(self) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())
        raise BrokenPipeError


class Director:
    """Starts the broker. Run the service with `environment` while `direct` runs in a thread."""

    def __init__(self, port: int | None) -> None:
        """With no `port` it takes the usual one, or any if that is in use. 0 is any, too."""
        text = (files("cdc_sieve.demo") / "rules.yaml").read_text(encoding="utf-8")
        self._rules = load_rules(text)
        inputs = shop.TOPICS.values()
        self._broker = EmbeddedBroker([*inputs, *(f"filtered.{topic}" for topic in inputs)])
        self._port = port or _free_port(_USUAL_PORT if port is None else 0)
        self._routes: list[RouteCounts] = []
        self.service_ended = threading.Event()
        self.environment = {
            "SIEVE_BROKERS": self._broker.address,
            "SIEVE_RULES": text,
            "SIEVE_HTTP_HOST": _HOST,
            "SIEVE_HTTP_PORT": str(self._port),
            "SIEVE_LOG_LEVEL": "warning",
        }

    def direct(self, seconds: float) -> None:
        """Stops the service `seconds` after its first event, or when this fails."""
        try:
            # Not `sys.stdout`, which would hide that the reader has left.
            console = _Console(file=sys.__stdout__, highlight=False, markup=False)
            console.print(f"Sample changes flow through a broker on {self._broker.address}.")
            console.print(f"Status page: http://{_HOST}:{self._port}/  (Ctrl-C ends the demo)")
            with Live(console=console, auto_refresh=False) as live:
                self._play(live, seconds)
            console.line()
        finally:
            if not self.service_ended.is_set():
                os.kill(os.getpid(), signal.SIGTERM)

    def _play(self, live: Live, seconds: float) -> None:
        changes = shop.changes()
        end_at = print_at = math.inf
        while time.monotonic() < end_at and not self.service_ended.wait(_TICK_SECONDS):
            self._broker.write(islice(changes, _RECORDS_PER_TICK))
            was_idle = not self._routes
            self._read_counts()
            table = counts_table(self._rules, self._routes)
            live.update(table, refresh=True)
            now = time.monotonic()
            if was_idle and self._routes:
                end_at, print_at = now + seconds, now + _PRINT_EVERY_SECONDS
            # A pipe cannot be redrawn: Live gives it only the last table.
            if print_at <= now < end_at and not live.console.is_terminal:
                live.console.print(table)
                print_at = now + _PRINT_EVERY_SECONDS

    def _read_counts(self) -> None:
        try:
            with closing(HTTPConnection(_HOST, self._port, timeout=5)) as connection:
                connection.request("GET", "/status.json")
                answer = connection.getresponse().read()
        except OSError, HTTPException:
            return  # The service is starting or stopping.
        self._routes = msgspec.json.decode(answer, type=_Overview).routes


def _free_port(preferred: int) -> int:
    try:
        listener = socket.create_server((_HOST, preferred))
    except OSError:
        listener = socket.create_server((_HOST, 0))
    with listener:
        port: int = listener.getsockname()[1]
    return port
