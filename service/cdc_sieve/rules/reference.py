"""The options as Markdown tables, for the manual."""

from collections.abc import Iterable
from typing import Any

from cdc_sieve.rules.options import OPTIONS, Level, Option


def options_table() -> str:
    return _table(option for option in OPTIONS if not option.side)


def format_options_table() -> str:
    return _table(option for option in OPTIONS if option.side)


def _table(options: Iterable[Option[Any]]) -> str:
    rows = ["| Option | Takes | Default | Meaning |", "|---|---|---|---|"]
    for option in options:
        default = f"`{option.default}`" if option.default else option.if_unset
        notes = [f"Also written `{alias}`." for alias in option.aliases]
        if deeper := [level.name.lower() for level in Level if level > option.deepest]:
            notes.append(f"Not on a {' or '.join(deeper)}.")
        meaning = " ".join((option.help, *notes))
        rows.append(f"| `{option.name}` | {option.kind.takes} | {default} | {meaning} |")
    return "\n".join(rows)
