"""The tables that a Flink SQL script declares."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Final

from cdc_sieve.rules.flink.tokens import (
    ScriptError,
    Token,
    bracketed,
    dotted_name,
    keywords,
    statements,
)

_CREATE_TABLE: Final = re.compile(r"CREATE (OR REPLACE )?(TEMPORARY )?TABLE (IF NOT EXISTS )?")
_AFTER_TYPE: Final = frozenset({"METADATA", "COMMENT", "PRIMARY", "CONSTRAINT", "UNIQUE"})
_VERB: Final = re.compile(
    "ADD|ALTER|BEGIN|CALL|CREATE|DESCRIBE|DROP|EXECUTE|EXPLAIN|INSERT|LOAD|RESET|SELECT|SET|SHOW|"
    "USE|WITH|CATALOG|DATABASE|FUNCTION|JAR|STATEMENT|TABLE|TEMPORARY|VIEW"
)


@dataclass
class FlinkTable:
    """`columns` maps each physical column to its type; `left_out` names the rest of the body."""

    name: str
    line: int
    columns: dict[str, str] = field(default_factory=dict)
    options: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)


@dataclass
class Script:
    """`others` has the line and first keywords of each statement that declares no table."""

    tables: list[FlinkTable] = field(default_factory=list)
    others: list[tuple[int, str]] = field(default_factory=list)
    written: set[str] = field(default_factory=set)
    read: set[str] = field(default_factory=set)


def read_script(text: str) -> Script:
    """Raises ScriptError for a `CREATE TABLE` that cannot be read."""
    script = Script()
    by_name: dict[str, FlinkTable] = {}
    for tokens in statements(text):
        if head := _CREATE_TABLE.match(keywords(tokens, 0, 8) + " "):
            table = _read_table(tokens, len(head[0].split()), by_name, script)
            by_name[table.name] = table
            script.tables.append(table)
        elif keywords(tokens) != "END":
            verbs = [token.keyword for token in tokens[:3] if _VERB.fullmatch(token.keyword)]
            script.others.append((tokens[0].line, " ".join(verbs) or "unknown"))
        _note_uses(tokens, script)
    return script


def _note_uses(tokens: list[Token], script: Script) -> None:
    for at, token in enumerate(tokens):
        writes = keywords(tokens, at - 1, 2) in ("INSERT INTO", "INSERT OVERWRITE")
        if writes or token.keyword in ("FROM", "JOIN"):
            with suppress(ScriptError):  # A subquery stands there.
                (script.written if writes else script.read).add(dotted_name(tokens, at + 1)[0])


def _read_table(
    tokens: list[Token], at: int, earlier: dict[str, FlinkTable], script: Script
) -> FlinkTable:
    name, at = dotted_name(tokens, at)
    table = FlinkTable(name, tokens[0].line)
    if keywords(tokens, at) == "(":
        body, at = bracketed(tokens, at)
        for item in body:
            _read_body_item(item, table)
    while at < len(tokens):
        if keywords(tokens, at, 2) == "WITH (":
            pairs, at = bracketed(tokens, at + 1)
            table.options |= dict(map(_read_option, pairs))
        elif keywords(tokens, at) == "LIKE":
            base, at = dotted_name(tokens, at + 1)
            _inherit(table, earlier.get(base), keywords(tokens, at, 40))
        elif keywords(tokens, at) in ("AS", "INSERT"):
            script.written |= {name} if keywords(tokens, at) == "AS" else set()
            script.others.append((tokens[at].line, "SELECT"))
            break
        else:
            at += 1
    return table


def _read_option(pair: list[Token]) -> tuple[str, str]:
    if len(pair) != 3 or pair[1].keyword != "=" or pair[0].kind not in ("string", "quoted"):
        message = "expected 'key' = 'value' and then a comma or a closing bracket"
        raise ScriptError(pair[0].line, message)
    return pair[0].value.strip().lower(), pair[2].value.strip()


def _inherit(table: FlinkTable, base: FlinkTable | None, clause: str) -> None:
    if base is None:
        table.left_out.append("LIKE, whose table is not declared above")
        return
    table.columns = base.columns | table.columns
    excluded = "EXCLUDING OPTIONS" in clause or "EXCLUDING ALL" in clause
    if not excluded or "INCLUDING OPTIONS" in clause or "OVERWRITING OPTIONS" in clause:
        table.options = base.options | table.options


def _read_body_item(item: list[Token], table: FlinkTable) -> None:
    name, rest = item[0].value, item[1:]
    if keywords(item, 0, 2) == "WATERMARK FOR":
        table.left_out.append("the watermark")
    elif keywords(item, 0, 2) in ("PRIMARY KEY", "UNIQUE (") or keywords(item) == "CONSTRAINT":
        pass  # The key comes with each record.
    elif item[0].kind not in ("word", "quoted"):
        raise ScriptError(item[0].line, "expected a column's name, bare or in backticks")
    elif keywords(rest) == "AS":
        table.left_out.append(f"the computed column {name}")
    else:
        type_text, end = _read_type(rest)
        if keywords(rest, end) == "METADATA":
            table.left_out.append(f"the metadata column {name}")
        else:
            table.columns[name] = type_text


def _read_type(tokens: list[Token]) -> tuple[str, int]:
    """The type's text without the descriptions of its fields, and the place after it."""
    words: list[str] = []
    depth, end = 0, len(tokens)
    for at, token in enumerate(tokens):
        if depth == 0 and token.keyword in _AFTER_TYPE:
            end = at
            break
        depth += (token.keyword in ("(", "<")) - (token.keyword in (")", ">"))
        is_description = token.kind == "string" or (
            token.keyword == "COMMENT" and at + 1 < len(tokens) and tokens[at + 1].kind == "string"
        )
        if not is_description:
            is_glued = not words or token.kind == "sign" or words[-1] in ("(", "<")
            is_glued = is_glued or (words[-1] == "," and token.text.isdigit())
            words += [token.text] if is_glued else [" ", token.text]
    return "".join(words), end
