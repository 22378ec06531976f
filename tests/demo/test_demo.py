import json
import os
import pty
import re
import signal
import subprocess
import sys
from itertools import islice, pairwise

import pytest

from cdc_sieve.cli.main import main
from cdc_sieve.demo.shop import changes
from cdc_sieve.rules.loading import read_rules
from tests.recorded import ROOT
from tests.servers.http import request
from tests.servers.ports import HOST, free_port
from tests.servers.processes import Process, run
from tests.servers.service import CDC_SIEVE, clean_environment


def last_table(output):
    """For each table, the operations that were kept and those that were dropped."""
    shown = {}
    for line in output[output.rindex("╭") :].splitlines()[3:]:
        if line.startswith("│"):
            _, table, _, *cells, _ = line.split("│")
            if table.strip():
                columns = shown[table.strip()] = set(), set()
            for column, cell in zip(columns, cells, strict=True):
                column.update(re.findall(r"[1-9][\d,]* (\w+)", cell))
    return shown


def test_the_table_shows_what_each_rule_keeps_and_drops(tmp_path):
    # The demo must pay no heed to these.
    env = {**clean_environment(), "SIEVE_BROKERS": "127.0.0.1:1", "SIEVE_TOPICS": "other"}
    output = run([*CDC_SIEVE, "demo", "--seconds", "2"], env=env, cwd=tmp_path)
    assert last_table(output) == {
        "public.users": ({"insert"}, {"update", "delete", "tombstone"}),
        "public.products": ({"update"}, {"insert", "delete", "tombstone"}),
        "public.orders": ({"insert", "update"}, {"delete", "tombstone"}),
    }
    assert "\x1b" not in output
    assert list(tmp_path.iterdir()) == []


def test_a_terminal_is_redrawn_and_ctrl_c_gives_its_cursor_back():
    screen, terminal = pty.openpty()
    env = {**clean_environment(), "TERM": "xterm"}
    with subprocess.Popen([*CDC_SIEVE, "demo", "--seconds=60"], stdout=terminal, env=env) as demo:
        os.close(terminal)
        seen = b""
        while not re.search(rb"\d tombstone", seen):
            seen += os.read(screen, 65536)
        demo.send_signal(signal.SIGINT)
        while b"\x1b[?25h" not in seen:
            seen += os.read(screen, 65536)
    os.close(screen)
    assert demo.returncode == 0
    assert b"\x1b[1A" in seen


def test_the_status_page_is_on_the_chosen_port(tmp_path):
    port = free_port()
    env = {**clean_environment(), "SIEVE_HTTP_PORT": str(port)}
    with Process([*CDC_SIEVE, "demo"], tmp_path / "log", env=env) as demo:
        url = f"http://{HOST}:{port}/"
        demo.wait_for(lambda: "public.orders" in request(f"{url}status.json").text, "counts")
        assert url in demo.log()
        assert demo.stop() == 0


def test_a_port_that_is_no_number_is_refused(monkeypatch, capsys):
    monkeypatch.setenv("SIEVE_HTTP_PORT", "web")
    assert main(["demo"]) == 2
    assert "SIEVE_HTTP_PORT" in capsys.readouterr().err


def test_a_missing_extra_is_named(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "confluent_kafka", None)
    assert main(["demo"]) == 2
    assert "pip install '.[demo]'" in capsys.readouterr().err


@pytest.mark.parametrize("seconds", ["-1", "nan", "soon"])
def test_seconds_must_be_a_duration(seconds, capsys):
    with pytest.raises(SystemExit):
        main(["demo", f"--seconds={seconds}"])
    assert "expected a number of seconds" in capsys.readouterr().err


def test_the_demo_has_the_rules_of_the_example_file():
    packaged = read_rules(ROOT / "service" / "cdc_sieve" / "demo" / "rules.yaml")
    assert packaged.describe() == read_rules(ROOT / "config" / "rules.yaml").describe()


def test_the_sample_traffic_is_a_history_that_could_have_happened():
    rows = {}
    for change, following in pairwise(islice(changes(), 5000)):
        if change.value is not None:
            event = json.loads(change.value)
            assert event["before"] == rows.get(change[:2])
            rows[change[:2]] = event["after"]
            assert (event["op"] == "d") == (following == (*change[:2], None))
