"""`cdc-sieve import-flink`: prints the rules for a Flink SQL script."""

import argparse
import sys
from pathlib import Path

from cdc_sieve.rules.diagnostics import RulesError
from cdc_sieve.rules.document import read_text
from cdc_sieve.rules.flink.importing import import_flink


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("script", metavar="FILE.sql", type=Path, help="the Flink SQL script")


def execute(arguments: argparse.Namespace) -> int:
    try:
        rules = import_flink(read_text(arguments.script), str(arguments.script))
    except RulesError as error:
        print(error, file=sys.stderr)
        return 2
    # A rules file is UTF-8, whatever the terminal is.
    sys.stdout.buffer.write(rules.encode())
    return 0
