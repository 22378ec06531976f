"""`cdc-sieve run`: the service."""

import argparse
import os
import signal
import sys


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "SIGHUP reloads the rules. SIGTERM and SIGINT drain, commit and exit 0."


def execute(arguments: argparse.Namespace) -> int:
    # The imports take a second, and a signal may come before the worker has its own handlers.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    for stop in signal.SIGTERM, signal.SIGINT:
        signal.signal(stop, lambda *_: sys.exit(0))

    from cdc_sieve.rules.diagnostics import RulesError
    from cdc_sieve.worker.environment import read_settings
    from cdc_sieve.worker.logs import configure_logs
    from cdc_sieve.worker.settings import SettingsError

    try:
        settings = read_settings(os.environ)
        rules = settings.load_rules()
        connection = settings.connection()
    except (SettingsError, RulesError) as error:
        print(error, file=sys.stderr)
        return 2
    configure_logs(settings.log_level, settings.log_format)

    import uvloop

    from cdc_sieve.worker.app import Worker

    async def serve() -> int:
        return await Worker(settings, connection, rules).serve()

    return uvloop.run(serve())
