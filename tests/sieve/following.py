"""Reads the YAML that a halt offers, as a user who copies it would."""

import re

from ruamel.yaml import YAML


def offered(halt):
    """Each `key: value` line of the fix, in order."""
    lines = [text for text in re.findall(r"`([^`]+)`", halt.fix) if ": " in text]
    return [YAML(typ="safe").load(line) for line in lines]


def option_lines(halt, *names):
    merged = {name: value for line in offered(halt) for name, value in line.items()}
    return {name: merged[name] for name in names or merged}


def everything_in(result):
    return repr([(w.record.key, w.record.value, w.record.headers) for w in result.written])
