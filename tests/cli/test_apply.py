import json
import os
import subprocess
import sys

import pytest

from tests.recorded import ROOT, capture

RULES = ROOT / "config" / "rules.yaml"
RECORDS = (ROOT / "config" / "events.jsonl").read_bytes().splitlines()
EVENTS = [json.loads(line)["payload"].encode() for line in RECORDS]
APPLY = [sys.executable, "-m", "cdc_sieve", "apply"]


def apply(*arguments, input=b"", env=None):
    environment = os.environ | (env or {})
    return subprocess.run([*APPLY, *arguments], input=input, capture_output=True, env=environment)


@pytest.fixture
def rules(tmp_path):
    def write(text):
        (tmp_path / "rules.yaml").write_text(text)
        return tmp_path / "rules.yaml"

    return write


def test_a_file_as_windows_saves_it_reads_like_a_clean_one(tmp_path):
    (tmp_path / "events").write_bytes(b"\xef\xbb\xbf" + b"\r\n\r\n".join(EVENTS))
    done = apply(RULES, "--topic", "shop.all", tmp_path / "events")
    assert (done.returncode, done.stdout.splitlines()) == (0, [EVENTS[0], EVENTS[2]])


def test_kcat_records_keep_all_but_their_topic(rules):
    lines = capture("postgres-3-partitions")
    text = "\n".join(map(json.dumps, lines)).encode()
    done = apply(rules("defaults: {to: 'copy.{topic}'}"), "--kcat", input=text)
    assert [json.loads(line) for line in done.stdout.splitlines()] == [
        line | {"topic": "copy." + line["topic"]} for line in lines
    ]


def test_a_halt_keeps_what_came_before_and_names_the_line():
    done = apply(RULES, input=b"\n".join([EVENTS[0], b"", b'{"secret', EVENTS[2]]))
    assert (done.returncode, done.stdout.splitlines()) == (1, [EVENTS[0]])
    assert done.stderr.startswith(b"line 3: would halt") and b"secret" not in done.stderr


def test_a_line_that_is_not_kcats_is_named():
    done = apply(RULES, "--kcat", input=EVENTS[0])
    assert done.returncode == 1 and b"line 1: not a record as `kcat -J` prints it" in done.stderr


def test_dead_letters_are_reported_but_not_mixed_into_the_values(rules):
    done = apply(rules("defaults: {dead-letter-topic: dead}"), input=b"oops\n" + EVENTS[0])
    assert (done.returncode, done.stdout.splitlines()) == (0, [EVENTS[0]])
    assert b"line 1: events: record dead lettered" in done.stderr


def test_the_topic_supplies_the_format(rules):
    path = rules("topics: {flat.*: {format: json}, other: {}}")
    assert apply(path, "--topic", "flat.a", input=b'{"id":1}').stdout == b'{"id":1}\n'
    assert apply(path, input=b'{"id":1}').returncode == 1


def test_a_hash_needs_its_key_which_may_come_from_a_file(rules, tmp_path):
    path = rules("defaults: {column.mask: {name: hash}}")
    assert apply(path).returncode == 2
    (tmp_path / "key").write_text("pepper\n")
    keys = {"SIEVE_MASK_KEY": "pepper", "SIEVE_MASK_KEY_FILE": str(tmp_path / "key")}
    (output,) = {apply(path, input=EVENTS[0], env={name: keys[name]}).stdout for name in keys}
    assert len(json.loads(output)["after"]["name"]) == 64


@pytest.mark.parametrize("arguments", [(RULES, "missing.jsonl"), ("missing.yaml",)])
def test_a_missing_file_exits_2(arguments):
    done = apply(*arguments)
    assert done.returncode == 2 and done.stderr.startswith(b"missing.")


def test_a_pipe_is_answered_before_it_ends():
    with subprocess.Popen([*APPLY, RULES], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdin.write(EVENTS[0] + b"\n")
        child.stdin.flush()
        assert child.stdout.readline() == EVENTS[0] + b"\n"


def test_apply_imports_nothing_that_only_the_service_or_where_needs():
    imported = apply(RULES, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.decode()
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in imported.splitlines()}
    assert "msgspec" in packages
    assert not packages & {"faust", "aiokafka", "pydantic", "prometheus_client", "lark", "re2"}
