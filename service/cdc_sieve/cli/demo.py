"""`cdc-sieve demo`: `run`, with a broker and sample traffic of its own."""

import argparse
import math
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

from cdc_sieve.cli import run
lazy from cdc_sieve.demo.director import Director
lazy from cdc_sieve.worker.environment import read_settings
lazy from cdc_sieve.worker.settings import SettingsError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "SIEVE_HTTP_PORT sets the status page's port. Other settings are ignored."
    parser.add_argument(
        "--seconds",
        metavar="N",
        type=_seconds,
        default=math.inf,
        help="end N seconds after the first event; by default it runs until Ctrl-C",
    )


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise argparse.ArgumentTypeError("expected a number of seconds, such as 10")
    return float(text)


def _chosen_port() -> int | None:
    text = os.environ.get("SIEVE_HTTP_PORT", "").strip()
    return read_settings({"SIEVE_HTTP_PORT": text}).http_port if text else None


def execute(arguments: argparse.Namespace) -> int:
    if not (find_spec("confluent_kafka") and find_spec("rich")):
        print(
            "The demo needs the `demo` extra. In a clone of cdc-sieve: pip install '.[demo]'",
            file=sys.stderr,
        )
        return 2
    try:
        port = _chosen_port()
    except SettingsError as error:
        print(error, file=sys.stderr)
        return 2
    director = Director(port)
    # Settings left in the shell must never point the demo at a real cluster.
    for name in [name for name in os.environ if name.upper().startswith("SIEVE_")]:
        del os.environ[name]
    os.environ.update(director.environment)
    with ThreadPoolExecutor(max_workers=1) as pool:
        directing = pool.submit(director.direct, arguments.seconds)
        try:
            exit_code = run.execute(arguments)
        finally:
            director.service_ended.set()
    directing.result()
    return exit_code
