import sys

import pytest

from tests.recorded import ROOT
from tests.servers.ports import HOST, free_port, is_listening
from tests.servers.processes import Process
from tests.servers.waiting import wait_for

PARENT = """
import signal, sys
from tests.servers.processes import Process
Process([sys.executable, "-m", "http.server", *sys.argv[2:]], sys.argv[1]).start()
signal.pause()
"""


def test_a_server_dies_with_a_test_run_that_is_killed(tmp_path):
    port = free_port()
    server = [tmp_path / "server.log", port, "--bind", HOST, "--directory", tmp_path]

    with Process([sys.executable, "-c", PARENT, *server], tmp_path / "log", cwd=ROOT) as parent:
        parent.wait_for(lambda: is_listening(port), "the server")
        parent.kill()

    assert wait_for(lambda: not is_listening(port), "the server to die")


def test_waiting_on_a_process_that_has_ended_fails_at_once_with_its_log(tmp_path):
    with (
        Process(["sh", "-c", "echo no such file; exit 3"], tmp_path / "log") as process,
        pytest.raises(RuntimeError, match=r"(?s)exit 3 before the port.*no such file"),
    ):
        process.wait_for(lambda: False, "the port")
