"""Receives each of Kafka's length-prefixed responses straight into the bytes that hold it."""

import asyncio
from collections.abc import Callable
from io import BytesIO

_SIZE_BYTES = 4
_MAX_FRAME_BYTES = 256 * 1024 * 1024


class Frames(asyncio.BufferedProtocol):
    """A BytesIO is the one buffer that can be written to and then become `bytes` with no copy."""

    def __init__(
        self,
        on_frame: Callable[[BytesIO], None],
        on_lost: Callable[[BaseException | None], None],
    ) -> None:
        self._on_frame = on_frame
        self._on_lost = on_lost
        self._size = memoryview(bytearray(_SIZE_BYTES))
        self._frame: BytesIO | None = None
        self._unfilled = self._size

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._unfilled

    def buffer_updated(self, nbytes: int) -> None:
        self._unfilled = self._unfilled[nbytes:]
        if self._unfilled:
            return
        self._unfilled = self._size
        if self._frame is not None:
            # Later, because the transport still holds the buffer, and that would force a copy.
            asyncio.get_running_loop().call_soon(self._on_frame, self._frame)
            self._frame = None
        elif 0 < (size := int.from_bytes(self._size)) <= _MAX_FRAME_BYTES:
            self._frame = BytesIO(bytes(size))
            self._unfilled = self._frame.getbuffer()
        else:
            self._on_lost(ConnectionError("the answer is not Kafka's protocol"))

    def connection_lost(self, exc: Exception | None) -> None:
        self._on_lost(exc)
