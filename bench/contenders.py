"""Who takes part, and how each is built and started."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from bench.checking import Fidelity
from bench.environments import CACHE, digest, stock_faust
from tests.servers.jvm import (
    FLINK_VERSION,
    JAVA_VERSION,
    KAFKA_VERSION,
    SLF4J_SIMPLE,
    classpath,
    jars,
    java,
    require_version,
)
from tests.servers.processes import run

_FLINK = [
    *(
        f"org.apache.flink:flink-{name}:{FLINK_VERSION}"
        for name in (
            "clients",
            "json",
            "table-planner-loader",
            "table-runtime",
            "table-api-java-bridge",
            "connector-base",
        )
    ),
    "org.apache.flink:flink-sql-connector-kafka:5.0.0-2.2",
    "com.fasterxml.jackson.core:jackson-databind:2.23.0",
]
# Fetched records then die young, and the collector does not copy them.
_TUNED_HEAP = ("-Xms1g", "-Xmn700m")
_JVM_WARM_UP = 0.65
_STREAMS = [f"org.apache.kafka:kafka-streams:{KAFKA_VERSION}"]
# Compiler threads that never end keep their CPU time, so it can be left out.
_JVM_FLAGS = (
    "-XX:-UseDynamicNumberOfCompilerThreads",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
)


@cache
def _java_peer(main: str, *arguments: str) -> list[str]:
    flink = main == "FlinkPeer"
    libraries = jars(*(_FLINK if flink else _STREAMS), SLF4J_SIMPLE)
    sources = Path(__file__).parent / "peers"
    classes = CACHE / f"{main}-{digest(sorted(sources.glob('*.java')))}"
    if not (classes / f"{main}.class").exists():
        options = ["-proc:none", "-cp", classpath(libraries), "-sourcepath", sources, "-d", classes]
        run([require_version("javac", JAVA_VERSION), *options, sources / f"{main}.java"])
    flags = _JVM_FLAGS + (() if "defaults" in arguments else _TUNED_HEAP)
    return java([classes, libraries], main, *arguments, heap="1g", flags=flags)


def _confluent_peer() -> list[str]:
    return [sys.executable, "-m", "bench.peers.confluent_loop"]


def _faust_peer() -> list[str]:
    return [str(stock_faust() / "bin" / "python"), "-m", "bench.peers.faust_agent"]


@dataclass(frozen=True)
class Contender:
    """A peer has a `command`, and its own sizes of run: without schema, and with.

    `warm_up` is the share of a run that comes before the timed laps. With a `commit`, it is
    cdc-sieve as it was then.
    """

    title: str
    command: Callable[[], list[str]] | None = None
    events: tuple[int, int] | None = None
    warm_up: float = 0.2
    fidelity: Fidelity = Fidelity.RECORDS
    commit: str | None = None


CONTENDERS = {
    "cdc-sieve": Contender("cdc-sieve"),
    "streams": Contender(
        "Kafka Streams, defaults",
        partial(_java_peer, "StreamsPeer", "defaults"),
        (2_500_000, 700_000),
        _JVM_WARM_UP,
    ),
    "streams-tuned": Contender(
        "Kafka Streams, tuned",
        partial(_java_peer, "StreamsPeer", "tuned"),
        (7_000_000, 1_700_000),
        _JVM_WARM_UP,
    ),
    "flink": Contender(
        "Flink SQL",
        partial(_java_peer, "FlinkPeer", "json"),
        (3_000_000, 1_200_000),
        _JVM_WARM_UP,
        Fidelity.ROWS,
    ),
    "flink-tuned": Contender(
        "Flink SQL, tuned",
        partial(_java_peer, "FlinkPeer", "raw"),
        (7_000_000, 1_700_000),
        _JVM_WARM_UP,
        Fidelity.VALUES,
    ),
    "confluent": Contender("confluent-kafka loop", _confluent_peer, (1_000_000, 400_000)),
    "faust": Contender("Stock Faust agent", _faust_peer, (33_000, 33_000)),
    "cdc-sieve-again": Contender("cdc-sieve, again"),
}
