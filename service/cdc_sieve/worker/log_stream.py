"""A stream for the log that never makes the event loop wait for its reader."""

import atexit
import os
import select
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Final, TextIO

MAX_WAITING_BYTES: Final = 4 << 20
_LAST_LINES_SECONDS: Final = 2


class LogStream:
    """A thread does the writing. Lines for which there is no room are dropped and counted.

    It writes to the descriptor, as Python aborts at exit if a thread holds the stream's lock.
    """

    def __init__(self, stream: TextIO, report_dropped: Callable[[int], None]) -> None:
        self._descriptor = stream.fileno()
        self._encoding = stream.encoding
        self._report_dropped = report_dropped
        self._waiting: deque[bytes] = deque()
        self._waiting_bytes = self._dropped = 0
        self._changed = threading.Condition()
        threading.Thread(target=self._run, name="log", daemon=True).start()
        atexit.register(self._wait_until_written)

    def write(self, line: str) -> None:
        data = line.encode(self._encoding, "backslashreplace")
        with self._changed:
            if self._waiting_bytes >= MAX_WAITING_BYTES:
                self._dropped += 1
                return
            self._waiting.append(data)
            self._waiting_bytes += len(data)
            self._changed.notify_all()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                line = self._waiting.popleft()
            self._write_whole(line)
            with self._changed:
                self._waiting_bytes -= len(line)
                dropped = 0 if self._waiting else self._dropped
                self._dropped -= dropped
                self._changed.notify_all()
            if dropped:
                self._report_dropped(dropped)

    def _write_whole(self, line: bytes) -> None:
        with suppress(OSError):  # There is nowhere left to say so.
            while line:
                try:
                    line = line[os.write(self._descriptor, line) :]
                except BlockingIOError:  # Whoever shares the descriptor has made it non-blocking.
                    select.select([], [self._descriptor], [])

    def _wait_until_written(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting_bytes, _LAST_LINES_SECONDS)
