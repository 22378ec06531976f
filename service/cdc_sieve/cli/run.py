"""`cdc-sieve run`: the service."""

import argparse
import os
import signal
import sys

lazy import uvloop

lazy from cdc_sieve.rules.diagnostics import RulesError
lazy from cdc_sieve.worker.app import serve
lazy from cdc_sieve.worker.environment import read_settings
lazy from cdc_sieve.worker.logs import configure_logs
lazy from cdc_sieve.worker.settings import SettingsError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "SIGHUP reloads the rules. SIGTERM and SIGINT drain, commit and exit 0."


def execute(arguments: argparse.Namespace) -> int:
    # The lazy imports take a second, and a signal may come before the worker has its own handlers.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    for stop in signal.SIGTERM, signal.SIGINT:
        signal.signal(stop, lambda *_: sys.exit(0))

    try:
        settings = read_settings(os.environ)
        rules = settings.load_rules()
        connection = settings.connection()
    except (SettingsError, RulesError) as error:
        print(error, file=sys.stderr)
        return 2
    configure_logs(settings.log_level, settings.log_format)
    return uvloop.run(serve(settings, connection, rules))
