"""Turns a rules file, its text or three environment variables into `Rules`."""

import json
from pathlib import Path

from cdc_sieve.rules import options
from cdc_sieve.rules.diagnostics import Report
from cdc_sieve.rules.document import read_document, read_text
from cdc_sieve.rules.review import review
from cdc_sieve.rules.ruleset import Rules
from cdc_sieve.rules.sections import read_sections


def load_rules(text: str, origin: str = "rules", base_dir: Path | None = None) -> Rules:
    """Raises RulesError with every problem found.

    `origin` names the text in messages; `functions` are also looked for in `base_dir`.
    """
    report = Report(text, origin)
    document = read_document(report)
    if document is None:
        raise report.fatal(None, "the file holds no rules; start with 'topics:' or 'tables:'")
    rules = Rules(read_sections(document, report, base_dir), text, origin)
    review(rules, report)
    report.raise_errors()
    rules.warnings = report.warnings
    return rules


def read_rules(path: Path) -> Rules:
    return load_rules(read_text(path), str(path), path.parent)


def simple_rules(topics: str | None, skipped_operations: str | None, to: str | None) -> Rules:
    """Rules for running with no file. Each line names its variable, so that errors do."""
    lines = [
        ("topics", topics, "SIEVE_TOPICS"),
        (f"  {options.SKIPPED.name}", skipped_operations, "SIEVE_SKIPPED_OPERATIONS"),
        (f"  {options.TO.name}", to, "SIEVE_TO"),
    ]
    first, *defaults = (
        "" if value is None else f"{key}: {json.dumps(value)}  # {variable}\n"
        for key, value, variable in lines
    )
    return load_rules(f"{first}defaults:\n{''.join(defaults)}", "environment")
