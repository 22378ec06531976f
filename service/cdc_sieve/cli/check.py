"""`cdc-sieve check`: the errors in a rules file, or else what passes on each route."""

import argparse
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from cdc_sieve.rules.description import RouteDescription
from cdc_sieve.rules.diagnostics import RulesError, printable
from cdc_sieve.rules.loading import read_rules
from cdc_sieve.rules.ruleset import Rules


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", type=Path, help="the rules file")
    parser.add_argument(
        "--live",
        action="store_true",
        help="also try the rules on recent records of the cluster that SIEVE_* variables name; "
        "nothing is written or committed",
    )


def execute(arguments: argparse.Namespace) -> int:
    try:
        rules = read_rules(arguments.rules)
        if arguments.live:
            rules.require_topics()
    except RulesError as error:
        print(error, file=sys.stderr)
        return 2
    for warning in rules.warnings:
        print(warning, file=sys.stderr)
    print("\n".join(map(printable, _summary(rules))), flush=True)
    if not arguments.live:
        return 0
    from cdc_sieve.cli.check_live import report

    print()
    return report(rules)


def _summary(rules: Rules) -> Iterator[str]:
    yield f"{rules.origin} is valid."
    if rules.topic_entries:
        yield f"It reads {', '.join(rules.topic_entries)}"
    else:
        yield "It names no topics, so it suits `apply` and `test` but not `run`."
    if rules.needs_mask_key:
        yield "Its hash masks need SIEVE_MASK_KEY."
    others = "everything else" if rules.written.tables else "everything"
    for (table, topics), routes in groupby(rules.describe(), lambda r: (r.table, r.topics)):
        yield ""
        yield (table or others) + (f" on {', '.join(topics)}" if topics else "")
        for route in routes:
            yield from _route_lines(route)


def _route_lines(route: RouteDescription) -> Iterator[str]:
    yield f"  {route.route} -> {route.to}"
    yield f"    {'passes':<12} {', '.join(route.passes) or 'nothing'}"
    if route.passes and route.skips:
        yield f"    {'skips':<12} {', '.join(route.skips)}"
    for label, text in route.details:
        yield f"    {label:<12} {text}"
