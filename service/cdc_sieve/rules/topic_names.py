"""Reads output templates, and says which character a topic name cannot hold."""

from typing import Final

from cdc_sieve.events.tables import as_spelt_in_topics
from cdc_sieve.rules import templates
from cdc_sieve.rules.diagnostics import Report, quoted, unknown
from cdc_sieve.rules.nodes import Node, Scalar
from cdc_sieve.rules.values import Reading, ValueKind, any_case, as_scalar


def report_illegal_in_topic(report: Report, name: Scalar, masked: str, advice: str = "") -> bool:
    """`masked` is `name.text` with its placeholders or wildcards overwritten by letters."""
    spelt = as_spelt_in_topics(masked)
    if spelt == masked:
        return False
    at = next(at for at, character in enumerate(masked) if character != spelt[at])
    message = f"a topic name cannot hold {masked[at]!r}, only letters, digits, '.', '_' and '-'"
    report.error(name.span_of(at, at + 1), message + advice)
    return True


def _read_template(node: Node, reading: Reading) -> str | None:
    report = reading.report
    if not (scalar := as_scalar(node, report, "a topic name")):
        return None
    template = templates.PLACEHOLDER.sub(lambda at: _tidy(at[0]), scalar.text.strip())
    for found in templates.PLACEHOLDER.finditer(scalar.text):
        if _tidy(found[0]) not in templates.PLACEHOLDERS:
            message = unknown("placeholder", found[0], templates.PLACEHOLDERS)
            report.error(scalar.span_of(*found.span()), message)
    masked = templates.PLACEHOLDER.sub(lambda at: "x" * len(at[0]), scalar.text)
    masked = masked.lstrip().rjust(len(masked), "x").rstrip()
    if report_illegal_in_topic(report, scalar, masked):
        return None
    if not templates.PLACEHOLDER.sub("", template):
        message = "has no fixed text, so its topics could not be told from the input"
        report.error(
            scalar.span, f"{quoted(template)} {message}; add some, as in filtered.{{topic}}"
        )
        return None
    if fault := templates.topic_fault(templates.as_glob(template)):
        report.error(scalar.span, f"this topic name {fault}")
    return template


def _tidy(placeholder: str) -> str:
    return placeholder.lower().replace(" ", "")


_ANY_PLACEHOLDER: Final = (
    rf"\{{ *({'|'.join(any_case(p[1:-1]) for p in templates.PLACEHOLDERS)}) *\}}"
)
TEMPLATE: Final = ValueKind(
    _read_template,
    "topic template",
    {
        "type": "string",
        "pattern": rf"^\s*({_ANY_PLACEHOLDER})*([A-Za-z0-9._-]({_ANY_PLACEHOLDER})*)+\s*$",
    },
)
