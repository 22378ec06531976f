"""Each recorded answer of Flink's JSON formats is ours too, or differs for a listed reason."""

import json
from collections import namedtuple

import pytest
from ruamel.yaml import YAML

from cdc_sieve.events.columns.types import TEMPORAL_KINDS, Kind
from tests.formats.flink_outcomes import changes_in, columns_of, flink_outcome, our_outcome, sift
from tests.recorded import ROOT, flink_cases

CASES = {case["id"]: case for case in flink_cases("flink-format")}
REASONS = YAML(typ="safe").load(ROOT / "tests" / "formats" / "flink_differences.yaml")
DIFFERENCES = {name: ours for cases in REASONS.values() for name, ours in cases.items()}

Number = namedtuple("Number", "text")


@pytest.mark.parametrize("name", CASES)
def test_we_read_what_flink_reads(name):
    ours, flinks = our_outcome(CASES[name]), flink_outcome(CASES[name])
    assert ours == DIFFERENCES.get(name, flinks)
    assert (ours != flinks) == (name in DIFFERENCES)


def written_by_flink():
    """The cases on whose rows we agree, under each set of options that Flink wrote them with."""
    for name, case in CASES.items():
        for setting, messages in case.get("encoded", {}).items():
            format, *options = setting.split(";")
            # Flink's runner put in a null map key, which JSON input cannot hold.
            comparable = name not in DIFFERENCES and "null_map_key" not in case
            if comparable and format == case["format"] and isinstance(messages, list):
                options = dict(option.split("=") for option in options)
                yield pytest.param(case, options, messages, id=f"{name} {setting}")


def rewritten_parts(case, values, ignore_nulls):
    """The very text of each decimal and time and, if null fields are left out, all of the row."""
    kinds = TEMPORAL_KINDS | {Kind.DECIMAL}
    names = [name for name, column in columns_of(case).items() if column.kind in kinds]
    changes = changes_in(
        case["format"], values, lambda text: json.loads(text, parse_float=Number, parse_int=Number)
    )
    return [row if ignore_nulls else [row.get(name) for name in names] for _, row in changes]


@pytest.mark.parametrize(("case", "options", "messages"), list(written_by_flink()))
def test_we_write_decimals_times_and_nulls_as_flink_writes_them(case, options, messages):
    ours = sift(case, case["options"] | {"timestamp-format.standard": "SQL"} | options)
    flinks = [message.encode() for message in messages]
    ignore_nulls = "encode.ignore-null-fields" in options
    assert rewritten_parts(case, ours, ignore_nulls) == rewritten_parts(case, flinks, ignore_nulls)


def test_the_docs_give_every_reason_and_the_counts():
    page = (ROOT / "docs" / "formats.md").read_text()
    for reason, cases in REASONS.items():
        assert cases.keys() <= CASES.keys()
        assert f"| {reason} | {len(cases)} |" in page
    agreeing = len(CASES) - len(DIFFERENCES)
    assert f"{len(CASES)} cases, {agreeing} agree and {len(DIFFERENCES)} differ" in page
