import asyncio
import gc
import io
import json
import logging

import pytest
import structlog

from cdc_sieve.events.errors import RecordError
from cdc_sieve.worker.logs import RateLimiter, configure_logs, log


@pytest.fixture
def stream(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    stream = io.StringIO()
    configure_logs("debug", None, stream)
    yield stream
    logging.captureWarnings(False)
    structlog.reset_defaults()


def lines(stream):
    return [json.loads(line) for line in stream.getvalue().splitlines()]


def test_our_lines_and_the_libraries_are_json(stream):
    log.debug("started", topic="a")
    logging.getLogger("aiokafka.client").warning("node %s is gone", 3)
    ours, theirs = lines(stream)
    assert ours.pop("timestamp").endswith("Z")
    assert ours == {"event": "started", "level": "debug", "topic": "a"}
    assert (theirs["event"], theirs["text"]) == ("library_message", "node 3 is gone")


def test_lines_below_the_level_are_left_out(stream):
    configure_logs("error", "json", stream)
    log.warning("minor")
    logging.getLogger("faust").warning("minor")
    log.error("major")
    assert [line["event"] for line in lines(stream)] == ["major"]


def test_a_librarys_debug_lines_never_pass(stream):
    library = logging.getLogger("talkative")
    library.setLevel(logging.DEBUG)
    library.debug("request: %s", b"password")
    assert lines(stream) == []


def test_a_library_that_repeats_itself_is_logged_once(stream):
    for attempt in range(50):
        logging.getLogger("aiokafka").error("cannot connect, attempt %d", attempt)
    assert len(lines(stream)) == 1


def test_foreign_errors_lose_their_messages_but_keep_their_places(stream):
    async def crash():
        raise KeyError("ann@example.com")

    async def abandon_a_task():
        await asyncio.wait([asyncio.create_task(crash())])

    try:
        asyncio.run(crash())
    except KeyError as error:
        log.error("crashed", exc_info=error)
        logging.getLogger("faust").exception("Crashed reason=%r", error)
    asyncio.run(abandon_a_task())
    gc.collect()
    assert "ann@" not in stream.getvalue()
    assert [line["error"] for line in lines(stream)] == ["KeyError"] * 3
    assert all(line["traceback"][-1].endswith("in crash") for line in lines(stream))


def test_our_own_errors_keep_their_messages(stream):
    log.error("failed", exc_info=RecordError("not JSON"))
    assert lines(stream)[0]["error"] == "RecordError: not JSON"


@pytest.mark.parametrize("format", ["json", "text"])
def test_a_name_cannot_forge_a_line_or_drive_the_terminal(stream, format):
    configure_logs("info", format, stream)
    log.info("halted", table="a\nb\x1b[2J")
    assert stream.getvalue().removesuffix("\n").isprintable()


def test_the_limiter_says_how_many_lines_it_held_back(stream):
    times = iter([0, 1, 2, 3, 10])
    limiter = RateLimiter(10, clock=lambda: next(times))
    for table in "aaaba":
        limiter.log(log.warning, "skipped", table, table=table)
    logged = [(line["table"], line.get("suppressed")) for line in lines(stream)]
    assert logged == [("a", None), ("b", None), ("a", 2)]
