"""The JSON Schema with which editors complete and check a rules file."""

import json

from cdc_sieve.rules.functions import FUNCTION_NAME, FUNCTION_TARGET
from cdc_sieve.rules.options import OPTIONS, ROUTES, SECTIONS, Level
from cdc_sieve.rules.values import Schema


def schema_text() -> str:
    return json.dumps(rules_schema(), indent=2) + "\n"


def rules_schema() -> Schema:
    """Draft 7, the newest that common YAML editors all read."""
    topics = _names_with(_reference(Level.TOPIC.name.lower()))
    name = {"type": "string", "minLength": 1}
    sections = {
        "topics": {"anyOf": [topics, name, {"type": "array", "items": {"anyOf": [name, topics]}}]},
        "defaults": {"allOf": [_reference(Level.DEFAULTS.name.lower())]},
        "tables": _names_with(_reference(Level.TABLE.name.lower())),
        "functions": {
            **_names_with({"type": "string", "pattern": f"^{FUNCTION_TARGET}$"}),
            "propertyNames": {"pattern": f"^{FUNCTION_NAME}$"},
        },
    }
    options = {
        option.name: {
            "description": option.help,
            **({"default": option.default} if option.default else {}),
            **option.kind.schema,
        }
        for option in OPTIONS
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "cdc-sieve rules",
        "type": "object",
        "properties": {key: {"description": SECTIONS[key], **sections[key]} for key in SECTIONS},
        "additionalProperties": False,
        "definitions": {**{level.name.lower(): _layer(level) for level in Level}, **options},
    }


def _reference(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _names_with(value: Schema) -> Schema:
    return {"type": ["object", "null"], "additionalProperties": value}


def _layer(level: Level) -> Schema:
    properties = {
        key: _reference(option.name)
        for option in OPTIONS
        if level <= option.deepest
        for key in option.spellings()
    }
    if level is Level.TABLE:
        properties[ROUTES] = {
            "description": "Several outputs for this table, each with its own options.",
            "type": "object",
            "minProperties": 1,
            "additionalProperties": _reference(Level.ROUTE.name.lower()),
        }
    return {"type": ["object", "null"], "properties": properties, "additionalProperties": False}
