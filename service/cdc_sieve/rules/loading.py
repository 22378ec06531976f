"""Turns a rules file, its text or three environment variables into `Rules`."""

import json
from pathlib import Path

from cdc_sieve.rules import options
from cdc_sieve.rules.diagnostics import Problem, Report, RulesError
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
    """Rules for running with no file. An error names the variable at fault."""
    lines = [
        ("SIEVE_TOPICS", "topics:", topics),
        ("", "defaults:", ""),
        ("SIEVE_SKIPPED_OPERATIONS", f"  {options.SKIPPED.name}:", skipped_operations),
        ("SIEVE_TO", f"  {options.TO.name}:", to),
    ]
    given = [
        (variable, f"{key} {json.dumps(value)}\n" if variable else f"{key}\n")
        for variable, key, value in lines
        if value is not None
    ]
    try:
        return load_rules("".join(line for _, line in given), "the environment")
    except RulesError as error:
        raise RulesError(
            [Problem(given[p.line - 1][0], 0, 0, p.severity, p.message) for p in error.problems]
        ) from None
