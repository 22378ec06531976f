"""Every command on a standard output that is narrow, or that nobody reads."""

import os
import subprocess

import pytest

from tests.servers.service import CDC_SIEVE, clean_environment

FILES = {
    "rules.yaml": "tables:\n  販売.注文:\n    skipped.operations: d\n",
    "faulty.yaml": "tables:\n  販売.注文:\n    skipped.operations: 削除\n",
    "events.jsonl": '{"after":{"id":1},"op":"c","source":{"db":"販売","table":"注文"}}\n',
    "script.sql": "CREATE TABLE `注文` (id INT) WITH "
    "('connector' = 'kafka', 'topic' = 'orders', 'format' = 'debezium-json');",
}
CASE = """
- name: 注文
  input: {value: {op: c, after: {id: 1}}}
  expect: %s
"""
COMMANDS = {
    "check rules.yaml": 0,
    "check faulty.yaml": 2,
    "apply rules.yaml events.jsonl --explain": 0,
    "test rules.yaml failing.yaml": 1,
    "import-flink script.sql": 0,
    "check --help": 0,
}


@pytest.fixture
def run_command(tmp_path):
    for name, text in {**FILES, "failing.yaml": CASE % "[]"}.items():
        (tmp_path / name).write_text(text, encoding="utf-8")

    def run(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **variables):
        env = {**clean_environment(), **variables}
        words = [*CDC_SIEVE, *command.split()]
        return subprocess.run(words, stdout=stdout, stderr=stderr, env=env, cwd=tmp_path)

    return run


@pytest.fixture
def unread_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize("command", COMMANDS)
def test_what_the_encoding_cannot_hold_changes_no_exit_code(run_command, command):
    ended = run_command(command, PYTHONIOENCODING="cp437")
    assert b"Traceback" not in ended.stderr
    assert ended.returncode == COMMANDS[command]


def test_what_the_encoding_cannot_hold_is_escaped(run_command):
    report = run_command("check rules.yaml", PYTHONIOENCODING="cp437").stdout
    assert rb"\u8ca9\u58f2.\u6ce8\u6587" in report


@pytest.mark.parametrize("command", COMMANDS)
def test_a_reader_that_has_left_changes_no_exit_code(run_command, unread_pipe, command):
    ended = run_command(command, unread_pipe)
    assert b"BrokenPipe" not in ended.stderr
    assert ended.returncode == COMMANDS[command]


def test_nor_does_one_that_has_left_standard_error(run_command, unread_pipe):
    assert run_command("check faulty.yaml", stderr=unread_pipe).returncode == 2


def test_the_demo_ends_with_its_reader(run_command, unread_pipe):
    ended = run_command("demo", unread_pipe, SIEVE_HTTP_PORT="0")
    assert (ended.returncode, ended.stderr) == (0, b"")
