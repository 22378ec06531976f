"""Who takes part, and how each is built and started."""

import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from bench.checking import Fidelity
from tests.recorded import ROOT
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

CACHE = ROOT / ".cache" / "bench"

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


def _digest(files: list[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


@cache
def installed_sieve() -> Path:
    """The environment that holds a wheel of the checkout, built again when a source changes."""
    # The peers in Python run on this interpreter, so an environment made from another will not do.
    environment = CACHE / f"venv-{hashlib.sha256(sys.version.encode()).hexdigest()[:12]}"
    stamp = environment / "sources"
    ignored = shutil.ignore_patterns("__pycache__", "*.egg-info", "*.so")
    # Built from a copy, so that no compiled module is left in the checkout.
    with tempfile.TemporaryDirectory() as name:
        copy = Path(name)
        shutil.copytree(ROOT / "service", copy / "service", ignore=ignored)
        for file in filter(Path.is_file, ROOT.glob("[!.]*")):
            shutil.copy(file, copy)
        sources = (file for file in copy.rglob("*") if file.is_file() and file.suffix != ".md")
        digest = _digest(sorted(sources))
        if not stamp.exists() or stamp.read_text() != digest:
            print("Building and installing the wheel", file=sys.stderr)
            if not environment.exists():
                run([sys.executable, "-m", "venv", environment])
            install = [environment / "bin" / "pip", "install", "--quiet", copy]
            # A failure to compile must not pass for a slow product.
            run(install, timeout=1200, env={"CDC_SIEVE_COMPILE": "1", **os.environ})
            stamp.write_text(digest)
    return environment


@cache
def _java_peer(main: str, *arguments: str) -> list[str]:
    flink = main == "FlinkPeer"
    libraries = jars(*(_FLINK if flink else _STREAMS), SLF4J_SIMPLE)
    sources = Path(__file__).parent / "peers"
    classes = CACHE / f"{main}-{_digest(sorted(sources.glob('*.java')))}"
    if not (classes / f"{main}.class").exists():
        options = ["-proc:none", "-cp", classpath(libraries), "-sourcepath", sources, "-d", classes]
        run([require_version("javac", JAVA_VERSION), *options, sources / f"{main}.java"])
    flags = _JVM_FLAGS + (() if "defaults" in arguments else _TUNED_HEAP)
    return java([classes, libraries], main, *arguments, heap="1g", flags=flags)


def _python_peer(module: str) -> list[str]:
    return [sys.executable, "-m", f"bench.peers.{module}"]


@dataclass(frozen=True)
class Contender:
    """A peer has a `command`, and its own sizes of run: without schema, and with.

    `warm_up` is the share of a run that comes before the timed laps.
    """

    title: str
    command: Callable[[], list[str]] | None = None
    events: tuple[int, int] | None = None
    warm_up: float = 0.2
    fidelity: Fidelity = Fidelity.RECORDS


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
    "confluent": Contender(
        "confluent-kafka loop", partial(_python_peer, "confluent_loop"), (1_000_000, 400_000)
    ),
    "faust": Contender("Stock Faust agent", partial(_python_peer, "faust_agent"), (33_000, 33_000)),
    "cdc-sieve-again": Contender("cdc-sieve, again"),
}
