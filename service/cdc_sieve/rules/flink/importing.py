"""Writes the rules for a Flink SQL script, with comments on what did not carry over."""

import json
import re
import textwrap
from collections.abc import Iterator
from typing import Final

from cdc_sieve.rules.diagnostics import Problem, Report, RulesError, printable
from cdc_sieve.rules.flink.arranging import Tree, arrange
from cdc_sieve.rules.flink.script import Script, read_script
from cdc_sieve.rules.flink.sources import NotASourceError, Source, as_source
from cdc_sieve.rules.flink.tokens import ScriptError
from cdc_sieve.rules.loading import load_rules

_PLAIN_YAML: Final = re.compile(r"[A-Za-z_][\w.,()<>{} -]*(?<! )", re.ASCII)
# Words that some YAML reader takes for a null or a boolean.
_YAML_WORDS: Final = frozenset({"null", "yes", "no", "on", "off", "y", "n", "true", "false"})
_COMMENT_WIDTH: Final = 98


def import_flink(text: str, origin: str) -> str:
    """Rules that pass `check`; RulesError if the script is unreadable or has no source."""
    try:
        script = read_script(Report(text, origin).text)
    except ScriptError as error:
        raise RulesError([Problem(origin, error.line, 0, "error", str(error))]) from None
    lines, notes = _sources(script)
    if not lines:
        message = "no CREATE TABLE for a mysql-cdc, postgres-cdc or kafka source"
        reasons = (Problem(origin, line, 0, "warning", note) for line, note in notes)
        raise RulesError([*reasons, Problem(origin, 0, 0, "error", message)])
    tree, crowded_out = arrange(list(lines))
    for source, line in lines.items():
        if source in crowded_out:
            why = "another table reads its topic; import it alone, to run under another group id"
            notes.append((line, f"all of {source.name}, because {why}"))
        elif source.left_out:
            notes.append((line, f"in {source.name}: {'; '.join(dict.fromkeys(source.left_out))}"))
    rules = "\n".join((*_comments(list(lines), sorted(notes)), "", *_yaml(tree, ""), ""))
    load_rules(rules, f"the rules made from {origin}")
    return rules


def _sources(script: Script) -> tuple[dict[Source, int], list[tuple[int, str]]]:
    """Each source with its line, and notes on everything else."""
    sources: dict[Source, int] = {}
    notes = []
    for line, verbs in script.others:
        is_query = re.search("INSERT|SELECT|VIEW|WITH|STATEMENT", verbs)
        advice = "; write its WHERE as `where` and its sink as `to`" if is_query else ""
        notes.append((line, f"the {verbs} statement{advice}"))
    for table in script.tables:
        try:
            if table.name in script.written and table.name not in script.read:
                raise NotASourceError("it is a sink")
            sources[as_source(table)] = table.line
        except NotASourceError as reason:
            notes.append((table.line, f"all of {table.name}, because {reason}"))
    return sources, notes


def _comments(sources: list[Source], notes: list[tuple[int, str]]) -> Iterator[str]:
    yield from _comment(
        "Made by cdc-sieve import-flink. Unlike in Flink, columns that are not declared pass too; "
        "column.include.list removes them."
    )
    if captured := [source for source in sources if not source.from_kafka]:
        yield from _comment(
            "Debezium must capture the tables that Flink read from a database. Their topics are "
            "matched under any topic.prefix; put yours in place of the leading wildcard."
        )
    if any(re.search(r"(?i)\b(TIME|DEC|NUMERIC)", t) for s in captured for t in s.columns.values()):
        yield from _comment(
            "In events with no schema, a time's precision and a decimal's scale give the unit of "
            "its number. Make them those of the database's column."
        )
    if notes:
        yield "#\n# Not carried over:"
    for line, note in notes:
        yield from _comment(f"- line {line}, {note}", indent="  ")


def _comment(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        _COMMENT_WIDTH,
        initial_indent="# ",
        subsequent_indent=f"# {indent}",
        break_on_hyphens=False,
    )


def _yaml(tree: Tree, indent: str) -> Iterator[str]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield f"{indent}{_scalar(key)}:"
            yield from _yaml(value, indent + "  ")
        else:
            text = value if value in ("true", "false") else _scalar(value)
            yield f"{indent}{_scalar(key)}: {text}"


def _scalar(text: str) -> str:
    if _PLAIN_YAML.fullmatch(text) and text.lower() not in _YAML_WORDS:
        return text
    return "'" + text.replace("'", "''") + "'" if text.isprintable() else json.dumps(text)
