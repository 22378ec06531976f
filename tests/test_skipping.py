"""A missing server must never make CI green."""

import os
import sys

import pytest

from tests.recorded import ROOT
from tests.servers.processes import Process

WAYS_TO_SKIP = {
    "program": "from tests.servers.processes import require\ndef test_it(): require('absent')",
    "module": "import pytest\npytest.importorskip('absent')",
}


@pytest.mark.parametrize("way", WAYS_TO_SKIP)
@pytest.mark.parametrize(("ci", "passes"), [("", True), ("true", False)])
def test_a_skip_says_why_and_fails_only_in_ci(tmp_path, way, ci, passes):
    (tmp_path / "test_skipped.py").write_text(WAYS_TO_SKIP[way])
    (tmp_path / "test_passing.py").write_text("def test_it(): pass")
    variables = {"CI": ci, "PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "-ra"]

    with Process(command, tmp_path / "log", cwd=tmp_path, env=os.environ | variables) as run:
        assert (run.wait() == 0) is passes, run.log()
        assert "absent" in run.log()
