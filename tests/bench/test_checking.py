"""The benchmark's figures count only if its checker tells right output from wrong."""

from dataclasses import replace
from decimal import Decimal

import pytest

from bench import expected, streams
from bench.checking import Checker, Fidelity, Output, WrongOutputError
from bench.events import parse
from bench.jobs import RACE
from bench.peers.tasks import TASKS

PLAIN = streams.plain(1500)
WITH_SCHEMA = streams.with_schema(1500)


def written(job, stream, partition=0, partitions=4):
    """By a peer, which shares no code with the expectation."""
    name, wrapping = job.peer_task
    task = TASKS[name](wrapping == "schema")
    return [
        Output(entry.key, value, entry.headers)
        for entry in stream
        if streams.java_partition(entry.key, partitions) == partition
        for value in task(entry.value)
    ]


def check(job, stream, outputs, tail=False, fidelity=Fidelity.RECORDS):
    checker = Checker(job, stream, "", "", fidelity)
    checker.check_records((f"kept.{stream[0].topic}", 0), outputs, tail)


def with_first(outputs, **changes):
    return [outputs[0]._replace(**changes), *outputs[1:]]


@pytest.mark.parametrize("name", RACE)
def test_right_output_passes_from_either_end(name):
    job = RACE[name]
    stream = WITH_SCHEMA if job.peer_task[1] == "schema" else PLAIN
    outputs = written(job, stream) * 2
    assert len(outputs) > 10
    check(job, stream, outputs[:-3])
    check(job, stream, outputs[3:], tail=True)


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda good: good[:5] + good[6:], id="lost"),
        pytest.param(lambda good: good[:6] + good[5:], id="doubled"),
        pytest.param(lambda good: [good[1], good[0], *good[2:]], id="reordered"),
        pytest.param(lambda good: with_first(good, key=b"{}"), id="key"),
        pytest.param(lambda good: with_first(good, headers=()), id="headers"),
        pytest.param(lambda good: with_first(good, value=None), id="tombstone"),
        pytest.param(lambda good: with_first(good, value=good[0].value + b" "), id="respelt"),
    ],
)
@pytest.mark.parametrize("tail", [False, True])
def test_wrong_records_are_rejected(spoil, tail):
    job = RACE["skip-plain"]
    with pytest.raises(WrongOutputError):
        check(job, PLAIN, spoil(written(job, PLAIN)), tail)


@pytest.mark.parametrize("fidelity", Fidelity)
def test_a_decimal_left_in_base64_is_rejected(fidelity):
    job = RACE["readable"]
    good = written(job, WITH_SCHEMA)[:1]
    check(job, WITH_SCHEMA, good, fidelity=fidelity)
    total = str(parse(good[0].value)["after"]["total"]).encode()
    spoilt = with_first(good, value=good[0].value.replace(b":" + total, b':"Pbc="'))
    with pytest.raises(WrongOutputError):
        check(job, WITH_SCHEMA, spoilt, fidelity=fidelity)


def test_a_filter_that_loses_the_rows_leaving_it_is_rejected():
    job = RACE["where-plain"]
    untouched = {entry.value for entry in PLAIN}
    with pytest.raises(WrongOutputError):
        check(job, PLAIN, [each for each in written(job, PLAIN) if each.value in untouched])


def test_merged_partitions_may_interleave_but_not_reorder():
    job = replace(RACE["skip-plain"], output_partitions=6)
    outputs = written(job, PLAIN, partitions=6)
    check(job, PLAIN, sorted(outputs, key=lambda each: streams.java_partition(each.key)))
    with pytest.raises(WrongOutputError):
        check(job, PLAIN, outputs[::-1])


@pytest.mark.parametrize("excess", [-1, 1])
@pytest.mark.parametrize("partition", [0, 9])
def test_a_wrong_count_is_rejected(excess, partition):
    checker = Checker(RACE["skip-plain"], PLAIN, "", "")
    counts, at = checker.counts(3), (f"kept.{PLAIN[0].topic}", partition)
    checker.check_counts(counts, 3)
    with pytest.raises(WrongOutputError):
        checker.check_counts(counts | {at: counts.get(at, 0) + excess}, 3)


def test_the_expectation_spells_decimals_and_times_as_sql_text():
    (event,) = expected.readable(WITH_SCHEMA[100].value)
    assert event["after"]["total"] == Decimal("537.29")
    assert event["after"]["created_at"] == "2026-03-01 00:02:00.155635"
    assert event["after"]["updated_at"] == "2026-03-01 00:04:09.642608Z"
