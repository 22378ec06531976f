"""Turns one Flink table into topics, a table entry and options.

Values are copied only from the options named here, and only if they pass as what they should
be. Every other option is named without its value, so no secret can reach the result.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Final

from cdc_sieve.events.columns.declared import parse_type
from cdc_sieve.events.formats import Format
from cdc_sieve.events.tables import as_spelt_in_topics
from cdc_sieve.rules.diagnostics import RulesError
from cdc_sieve.rules.flink.script import FlinkTable
from cdc_sieve.rules.loading import load_rules
from cdc_sieve.rules.operation_lists import OPERATION_SPELLINGS
from cdc_sieve.rules.options import (
    DECIMALS_AS_STRINGS,
    FAIL_ON_MISSING_FIELD,
    IGNORE_PARSE_ERRORS,
    MAP_NULL_KEY_LITERAL,
    MAP_NULL_KEY_MODE,
    SKIPPED,
    SPELLINGS,
    TIMESTAMP_FORMAT,
)
from cdc_sieve.rules.patterns import without_anchors

# The options that name the table. The last two of them end its topic.
_CDC_NAMES: Final = {
    "mysql-cdc": ("database-name", "table-name"),
    "postgres-cdc": ("database-name", "schema-name", "table-name"),
}
_PARTS_IN_TOPIC: Final = 2
_PLAIN_WORD: Final = re.compile(r"[\w.-]{1,100}")
_REGEX_SIGNS: Final = re.compile(r"[\\.*+?()\[\]{}|^]|\$$")
_NO_NAME: Final = re.compile(r"\$\{|\{\{|://|@")
_IDLE: Final = (MAP_NULL_KEY_MODE, MAP_NULL_KEY_LITERAL)


class NotASourceError(Exception):
    """Why a whole table cannot be carried over."""


@dataclass(eq=False)
class Source:
    """`table` is a `tables` entry's name, or None where the source is all of its topics."""

    name: str
    topics: list[str]
    table: str | None
    format: Format = Format.DEBEZIUM
    from_kafka: bool = False
    options: dict[str, str] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)


def as_source(table: FlinkTable) -> Source:
    unused = dict(table.options)
    connector = unused.pop("connector", "").lower()
    if connector in _CDC_NAMES:
        source = _cdc_source(table, _CDC_NAMES[connector], unused)
    elif connector == "kafka":
        source = _kafka_source(table, unused)
    else:
        which = f"the connector {connector}" if _PLAIN_WORD.fullmatch(connector) else "it"
        raise NotASourceError(f"{which} is not mysql-cdc, postgres-cdc or kafka")
    _carry_columns(source)
    _carry_options(source, unused)
    source.left_out += table.left_out
    source.left_out += (key if _PLAIN_WORD.fullmatch(key) else "an option" for key in unused)
    return source


def _is_accepted(sections: dict[str, object]) -> bool:
    """The loader is the judge, so that the result is sure to pass `check`."""
    try:
        load_rules(json.dumps({"defaults": {"to": "-"}, **sections}))
    except RulesError:
        return False
    return True


def _cdc_source(table: FlinkTable, keys: tuple[str, ...], unused: dict[str, str]) -> Source:
    if len(keys) > _PARTS_IN_TOPIC and _NO_NAME.search(unused.get(keys[0], "@")):
        keys = keys[1:]
    if missing := [key for key in keys if not unused.get(key) or _NO_NAME.search(unused[key])]:
        raise NotASourceError(f"its {missing[0]} is missing, or is no name")
    parts = [unused.pop(key) for key in keys]
    in_topic = parts[-_PARTS_IN_TOPIC:]
    if any(map(_REGEX_SIGNS.search, in_topic)):
        spelt = (p if _REGEX_SIGNS.search(p) else as_spelt_in_topics(p) for p in in_topic)
        topic = _regex([".+", *map(_regex_part, spelt)])
    else:
        topic = ".".join(["*", *map(as_spelt_in_topics, in_topic)])
    entry = _entry_name(parts)
    if not _is_accepted({"topics": {topic: None}, "tables": {entry: None}}):
        raise NotASourceError("its database or table is neither a name nor a regex that RE2 takes")
    return Source(table.name, [topic], entry, columns=dict(table.columns))


def _entry_name(parts: list[str]) -> str:
    is_regex = any(map(_REGEX_SIGNS.search, parts))
    return _regex(list(map(_regex_part, parts))) if is_regex else ".".join(parts)


def _regex_part(part: str) -> str:
    if not _REGEX_SIGNS.search(part):
        return part.replace("$", r"\$")
    bare = without_anchors(part)
    return f"({bare})" if "|" in bare else bare


def _regex(parts: list[str]) -> str:
    return "/" + r"\.".join(parts) + "/"


def _kafka_source(table: FlinkTable, unused: dict[str, str]) -> Source:
    written = (unused.pop("value.format", "") or unused.pop("format", "")).lower()
    if written not in list(Format):
        which = f"the format {written}" if _PLAIN_WORD.fullmatch(written) else "its format"
        raise NotASourceError(f"{which} is not {', '.join(Format)}")
    if "topic-pattern" in unused:
        topics = [f"/{unused.pop('topic-pattern')}/"]
    else:
        topics = list(dict.fromkeys(re.findall(r"[^;\s]+", unused.pop("topic", ""))))
    is_named = topics and not any(map(_NO_NAME.search, topics))
    if not is_named or not _is_accepted({"topics": dict.fromkeys(topics)}):
        raise NotASourceError(
            "its topic is missing, or is neither a name nor a regex that RE2 takes"
        )
    source = Source(table.name, topics, None, Format(written), True, columns=dict(table.columns))
    if source.format is Format.CANAL:
        source.table = _canal_table(unused)
    elif source.format is Format.FLAT and {"op", "after"} <= set(table.columns):
        source.format, source.columns = Format.DEBEZIUM, {}
        source.left_out.append(
            "the format json and the columns, which spell out Debezium's envelope"
        )
    return source


def _canal_table(unused: dict[str, str]) -> str | None:
    database, table = (
        unused.pop(f"canal-json.{key}", "") or unused.pop(f"value.canal-json.{key}", "")
        for key in ("database.include", "table.include")
    )
    if not (database or table):
        return None
    entry = _entry_name([database, table or ".*"] if database else [table])
    if _NO_NAME.search(entry) or not _is_accepted({"tables": {entry: None}}):
        raise NotASourceError("its database.include or table.include is no regex that RE2 takes")
    return entry


def _carry_columns(source: Source) -> None:
    for name, text in list(source.columns.items()):
        try:
            parse_type(text)
        except ValueError:
            del source.columns[name]
            source.left_out.append(f"the type of {name}")
    # Flink's debezium-json takes a decimal's text as digits, so this topic cannot hold base64.
    has_decimals = re.search(r"(?i)\b(DEC|DECIMAL|NUMERIC)\b", " ".join(source.columns.values()))
    if source.from_kafka and source.format is Format.DEBEZIUM and has_decimals:
        source.options[DECIMALS_AS_STRINGS.name] = "string"


def _carry_options(source: Source, unused: dict[str, str]) -> None:
    for key, value in list(unused.items()):
        name = key.removeprefix("value.").removeprefix("debezium.")
        option, prefix = SPELLINGS.get(name, (None, None))
        if option is SKIPPED:
            value = _known_operations(source, key, value)
        elif option is not DECIMALS_AS_STRINGS and (
            option is None
            or not option.side
            or option in _IDLE
            or prefix not in (None, source.format)
        ):
            continue
        if _is_accepted({"defaults": {name: value}}):
            source.options[name] = value.upper() if option is TIMESTAMP_FORMAT else value.lower()
        else:
            source.left_out.append(f"{key}, whose value is not valid")
        del unused[key]
    true = {SPELLINGS[key][0]: key for key, value in source.options.items() if value == "true"}
    if IGNORE_PARSE_ERRORS in true and FAIL_ON_MISSING_FIELD in true:
        del source.options[true[FAIL_ON_MISSING_FIELD]]
        source.left_out.append("fail-on-missing-field, which ignore-parse-errors rules out")


def _known_operations(source: Source, key: str, value: str) -> str:
    """Flink passes over a misspelt operation in silence, and applies the others."""
    words = list(dict.fromkeys(word.strip() for word in value.split(",") if word.strip()))
    known = [word for word in words if word.lower() in OPERATION_SPELLINGS]
    if known and known != words:
        source.left_out.append(f"an unknown operation in {key}")
    return ",".join(known)
