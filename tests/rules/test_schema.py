import json

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from cdc_sieve.rules.options import OPTIONS, Level
from tests.recorded import ROOT
from tests.rules.loaded import errors, rules

SCHEMA = json.loads((ROOT / "config" / "rules.schema.json").read_text("utf-8"))
SAMPLES = {
    "where": "a > 1",
    "side-output": "side.{table}",
    "dead-letter-topic": "dead",
    "before-image": "FULL",
    "column.mask": {"a": None, "b": "hash"},
    "columns": {"a": "INT"},
    "output.format": "json",
    "schema-include": False,
    "timestamp-format.standard": "iso-8601",
    "encode.decimal-as-plain-number": "TRUE",
    "map-null-key.mode": "DROP",
    "where.inherited": "and",
    "time.precision.mode": "connect",
}


def passes_schema(text):
    return Draft7Validator(SCHEMA).is_valid(YAML(typ="safe").load(text))


def test_the_schema_is_itself_valid():
    Draft7Validator.check_schema(SCHEMA)


@pytest.mark.parametrize("level", Level, ids=lambda level: level.name)
@pytest.mark.parametrize("option", OPTIONS, ids=lambda option: option.name)
def test_schema_and_loader_agree_on_where_an_option_may_stand(option, level):
    layer = {list(option.spellings())[-1]: SAMPLES.get(option.name, option.default or "a")}
    document = [
        {"defaults": layer},
        {"topics": {"a": layer}},
        {"tables": {"a": layer}},
        {"tables": {"a": {"routes": {"r": layer}}}},
    ][level]
    text, is_allowed = json.dumps(document), level <= option.deepest
    assert passes_schema(text) is is_allowed
    assert rules(text) if is_allowed else "cannot be set on" in errors(text)[0].message


@pytest.mark.parametrize(
    "text",
    [
        (ROOT / "config" / "rules.yaml").read_text("utf-8"),
        "topics: a, b",
        "topics: [a, {b: {format: json}}]",
        "topics:\ndefaults:\ntables:\nfunctions:",
        "defaults: {skipped.operations: [U, ' delete, t']}",
        "defaults: {ignore-changes: [], to: '{db}_{table}'}",
        "functions: {f: 'os.path:isabs'}",
    ],
)
def test_good_files_pass_both(text):
    assert passes_schema(text)
    assert rules(text)


@pytest.mark.parametrize(
    "text",
    [
        "table: {}",
        "tables: [a]",
        "tables: {a: {skiped.operations: d}}",
        "tables: {a: {routes: {}}}",
        "defaults: {routes: {a: }}",
        "defaults: {skipped.operations: 'u,x'}",
        "defaults: {skipped.operations: [ud]}",
        "defaults: {skipped.operations: }",
        "defaults: {to: 'a.{tabel}'}",
        "defaults: {to: '{topic}'}",
        "defaults: {to: a b}",
        "defaults: {format: avro}",
        "defaults: {schema-include: maybe}",
        "defaults: {column.mask: {a: md5}}",
        "defaults: {column.include.list: []}",
        "defaults: {where: [a]}",
        "functions: {f: a.b}",
        "functions: {f-g: 'os.path:isabs'}",
    ],
)
def test_bad_files_fail_both(text):
    assert not passes_schema(text)
    assert errors(text)


def test_the_manuals_examples_pass_both():
    page = (ROOT / "docs" / "rules.md").read_text("utf-8")
    examples = [block.split("```")[0] for block in page.split("```yaml\n")[1:]]
    assert len(examples) > 1
    for text in examples:
        assert passes_schema(text)
        assert rules(text, ROOT / "config" / "functions")
