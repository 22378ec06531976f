"""`cdc-sieve test`: a user's YAML cases, run against a rules file."""

import argparse
import sys
from difflib import unified_diff
from pathlib import Path
from typing import Final

import msgspec

from cdc_sieve.api import Filter, HaltError, Message
from cdc_sieve.cli.cases import Case, Described, read_cases
from cdc_sieve.cli.offline import assumed_topic, load_sieve
from cdc_sieve.events.decoding import value_of
from cdc_sieve.events.errors import UnreadableRecordError
from cdc_sieve.rules.diagnostics import RulesError, printable

_ENVELOPE_FIELDS: Final = ("before", "after", "source", "payload", "isDdl")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", type=Path, help="the rules file")
    parser.add_argument("tests", metavar="TESTS", type=Path, help="a YAML list of cases")


def execute(arguments: argparse.Namespace) -> int:
    sieve = load_sieve(arguments.rules)
    try:
        cases = read_cases(arguments.tests, assumed_topic(sieve.rules))
    except RulesError as error:
        print(error, file=sys.stderr)
        return 2
    failed = 0
    for case in cases:
        fresh = sieve.renewed()
        fresh.input_topics = {message.topic for message in case.inputs}.copy
        faults = _faults(case, Filter(fresh))
        place = f" ({arguments.tests}:{case.line})" if faults else ""
        print(printable(f"{'FAIL' if faults else 'ok  '} {case.name}{place}"))
        for line in faults:
            print(printable(f"     {line}"))
        failed += bool(faults)
    print(f"{len(cases) - failed} passed, {failed} failed")
    return 1 if failed else 0


def _faults(case: Case, rules: Filter) -> list[str]:
    written: list[Message] = []
    faults = [] if case.halts is None else [f"expected a halt that says: {case.halts}"]
    try:
        for message in case.inputs:
            written += rules.apply(message)
    except HaltError as halt:
        as_expected = case.halts is not None and case.halts in str(halt)
        faults = [] if as_expected else [*faults, f"halted: {halt}"]
    actual = [_described(message) for message in written]
    for index, expected in enumerate(case.expected[: len(actual)]):
        actual[index] = _as_far_as(expected, actual[index])
    if not _same(actual, case.expected):
        faults += unified_diff(
            _lines(case.expected), _lines(actual), "expected", "written", lineterm="", n=8
        )
    return faults


def _described(message: Message) -> Described:
    return {
        "topic": message.topic,
        "key": _json_or_text(message.key),
        "value": _json_or_text(message.value),
        "headers": {name: value and value.decode() for name, value in message.headers},
    }


def _json_or_text(data: bytes | None) -> object:
    try:
        return None if data is None else value_of(data)
    except UnreadableRecordError:
        return (data or b"").decode()


def _as_far_as(expected: Described, actual: Described) -> Described:
    """Leave out what the case does not mention, but for the columns of a row."""
    shown = {part: actual[part] for part in expected}
    for part in ("value", "headers"):
        wanted, got = expected.get(part), shown.get(part)
        if isinstance(wanted, dict) and isinstance(got, dict):
            is_row = part == "value" and got.keys().isdisjoint(_ENVELOPE_FIELDS)
            shown[part] = got if is_row else {name: got[name] for name in wanted if name in got}
    return shown


def _same(left: object, right: object) -> bool:
    """As `==`, for which 1.50 is 1.5, except that true is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_same, left, right, strict=False))
    return left == right and isinstance(left, bool) == isinstance(right, bool)


def _lines(records: list[Described]) -> list[str]:
    ordered = msgspec.json.Encoder(order="sorted", decimal_format="number").encode(records)
    return msgspec.json.format(ordered).decode().splitlines()
