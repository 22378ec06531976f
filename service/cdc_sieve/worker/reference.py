"""The tables in docs/settings.md and docs/metrics.md, made from the declarations."""

import re
from collections.abc import Iterable, Sequence

from pydantic.fields import FieldInfo

from cdc_sieve.worker.environment import SECRETS, VARIABLES
from cdc_sieve.worker.metrics import Metrics


def settings_table() -> str:
    rows = (
        (f"`{name}`", _default(field), _meaning(name, field)) for name, field in VARIABLES.items()
    )
    return _table(("Variable", "Default", "Meaning"), rows)


def metrics_table() -> str:
    rows = (
        (f"`{family.name}`", family.kind, _codes(family.labels), family.help)
        for family in Metrics().families
    )
    return _table(("Metric", "Type", "Labels", "Meaning"), rows)


def _default(field: FieldInfo) -> str:
    if field.default is None:
        return ""
    return f"`{str(field.default).lower() if isinstance(field.default, bool) else field.default}`"


def _meaning(name: str, field: FieldInfo) -> str:
    sentences = [field.description or ""]
    if choices := re.findall(r"'([\w-]+)'[,\]]", str(field.annotation)):
        sentences.append(f"One of {_codes(choices)}.")
    if name in SECRETS:
        sentences.append("A secret.")
    return " ".join(sentences)


def _codes(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (headings, ["---"] * len(headings), *rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
