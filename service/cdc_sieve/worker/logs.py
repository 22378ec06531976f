"""One line per event on standard error, for our loggers and the libraries' alike."""

import logging
import sys
import time
import traceback
from collections.abc import Callable, Hashable
from typing import TextIO

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from cdc_sieve.worker.log_stream import LogStream

log: structlog.stdlib.BoundLogger = structlog.stdlib.get_logger("cdc_sieve")

_MAX_KEYS = 10_000
_SAFE_MESSAGES = ("aiokafka.", "cdc_sieve.", "faust.", "mode.")


class RateLimiter:
    """Lets one line per event and key through in each interval, with a count of those held back."""

    def __init__(
        self, interval_seconds: float = 10, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._interval_seconds = interval_seconds
        self._clock = clock
        self._windows: dict[Hashable, tuple[float, int]] = {}

    def log(
        self, write: Callable[..., object], event: str, key: Hashable, **fields: object
    ) -> None:
        """As in `limiter.log(log.warning, "record_skipped", table, offset=7)`."""
        extra = self.admit((event, key))
        if extra is not None:
            write(event, **fields, **extra)

    def admit(self, key: Hashable) -> dict[str, int] | None:
        """None to hold the line back; else the fields to add to it."""
        now = self._clock()
        quiet_until, suppressed = self._windows.get(key, (now, 0))
        if now < quiet_until:
            self._windows[key] = quiet_until, suppressed + 1
            return None
        if len(self._windows) >= _MAX_KEYS:
            self._windows.clear()
        self._windows[key] = now + self._interval_seconds, 0
        return {"suppressed": suppressed} if suppressed else {}


def describe_error(error: BaseException) -> str:
    """The error's type, and its message only where that cannot quote a row."""
    kind = type(error)
    if isinstance(error, OSError) or kind.__module__.startswith(_SAFE_MESSAGES):
        message = str(error)
        return message if kind.__name__ in message else f"{kind.__name__}: {message}".rstrip(": ")
    return kind.__name__


def configure_logs(level: str, format: str | None, stream: TextIO | None = None) -> None:
    """A `stream` is written to at once. Standard error is not, as its reader may have stopped."""
    target = stream or LogStream(sys.stderr, _report_dropped)
    stream = stream or sys.stderr
    renderer: Processor = structlog.processors.JSONRenderer()
    if format == "text" or (format is None and stream.isatty()):
        renderer = structlog.dev.ConsoleRenderer(colors=stream.isatty(), repr_native_str=True)
    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[_name_library_event],
        processors=[
            structlog.processors.TimeStamper(fmt="iso", utc=True),
            structlog.stdlib.add_log_level,
            _describe_exception,
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            _lead_with_event,
            renderer,
        ],
    )
    handler = logging.StreamHandler(target)
    handler.setFormatter(formatter)
    handler.addFilter(_LibraryFilter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    handler.setLevel(level.upper())
    logging.getLogger("cdc_sieve").setLevel(level.upper())
    logging.captureWarnings(True)
    structlog.configure(
        processors=[
            structlog.stdlib.filter_by_level,
            structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
        ],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )


def _report_dropped(lines: int) -> None:
    log.error("log_lines_dropped", lines=lines, cause="nothing was reading standard error")


class _LibraryFilter(logging.Filter):
    """Keeps libraries to rate-limited warnings and errors.

    aiokafka's debug lines hold whole requests, rows and passwords included, and it repeats an
    error ten times a second while a broker is down.
    """

    def __init__(self) -> None:
        super().__init__()
        self._limiter = RateLimiter()

    def filter(self, record: logging.LogRecord) -> bool:
        # Not by name: Faust's services log under the module of whoever subclasses them.
        if isinstance(record.msg, dict):
            return True
        if record.levelno < logging.WARNING:
            return False
        if isinstance(record.args, tuple):
            record.args = tuple(
                describe_error(arg) if isinstance(arg, BaseException) else arg
                for arg in record.args
            )
        record.fields = self._limiter.admit((record.name, record.pathname, record.lineno))
        return vars(record)["fields"] is not None


def _name_library_event(_: WrappedLogger, __: str, line: EventDict) -> EventDict:
    record = line["_record"]
    # asyncio goes on to print the task, and with it the exception's message.
    text = line["event"].partition("\n")[0]
    fields = getattr(record, "fields", {})
    return {**line, "event": "library_message", "logger": record.name, "text": text, **fields}


def _describe_exception(_: WrappedLogger, __: str, line: EventDict) -> EventDict:
    error = line.pop("exc_info", None)
    if error is True:
        error = sys.exception()
    elif isinstance(error, tuple):
        error = error[1]
    if isinstance(error, BaseException):
        line["error"] = describe_error(error)
        if error.__cause__ is not None:
            line["caused_by"] = describe_error(error.__cause__)
        frames = traceback.extract_tb(error.__traceback__)
        line["traceback"] = [f"{at.filename}:{at.lineno} in {at.name}" for at in frames]
    return line


def _lead_with_event(_: WrappedLogger, __: str, line: EventDict) -> EventDict:
    return {"timestamp": None, "level": None, "event": None, **line}
