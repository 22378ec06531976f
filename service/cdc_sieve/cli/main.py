"""Picks the subcommand and imports only that one, so that `apply` never pays for Faust.

A subcommand's module has `configure(parser)` and `execute(arguments) -> exit code`.
"""

import argparse
import atexit
import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module

from cdc_sieve.cli.streams import tolerant_streams

COMMANDS = {
    "run": "run the service, configured by SIEVE_* variables",
    "demo": "run the service on an embedded broker with sample traffic",
    "apply": "apply rules to events from a file or standard input, with no broker",
    "check": "report errors in a rules file, or what passes on each route",
    "test": "run your YAML cases against a rules file",
    "import-flink": "print rules made from Flink CREATE TABLE statements",
}
# The service imports everything at its start, so that no record waits for an import.
_SHORT_LIVED = ("apply", "test", "import-flink")
_LAZY_IMPORTERS = ("cdc_sieve", "msgspec", "ruamel", "lark")


def main(argv: Sequence[str] | None = None) -> int:
    atexit.register(gc.freeze)  # Or a short run ends by collecting all that it has imported.
    with tolerant_streams():
        try:
            return _execute(list(sys.argv[1:] if argv is None else argv))
        except BrokenPipeError:  # From a command that writes bytes, or would never end.
            return 0


def _execute(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="cdc-sieve", description="Filter Debezium topics by per-table rules."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary, description=summary)
    name = parser.parse_args(words[:1]).command
    with _lazy_imports() if name in _SHORT_LIVED else nullcontext():
        module = import_module(f"cdc_sieve.cli.{name.replace('-', '_')}")
        module.configure(commands.choices[name])
        # Intermixed, or an option between RULES and an optional FILE would leave FILE unrecognised.
        exit_code: int = module.execute(commands.choices[name].parse_intermixed_args(words[1:]))
    return exit_code


@contextmanager
def _lazy_imports() -> Iterator[None]:
    """Not in the user's functions, whose faulty imports must show when the rules are loaded."""
    mode, earlier = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(lambda importer, *_: importer.partition(".")[0] in _LAZY_IMPORTERS)
    sys.set_lazy_imports("all")
    try:
        yield
    finally:
        sys.set_lazy_imports(mode)
        sys.set_lazy_imports_filter(earlier)
