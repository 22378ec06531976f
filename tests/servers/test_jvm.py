import os
from unittest import SkipTest

import pytest

from tests.servers.jvm import require_version


@pytest.mark.parametrize(
    ("banner", "least", "found"),
    [
        ("openjdk 21.0.5 2024-10-15 LTS", "25", "21.0.5"),
        ("Apache Maven 3.9.11 (3e54c93a)", "3.10", "3.9.11"),
    ],
)
def test_an_older_program_is_refused_by_its_version(banner, least, found, tmp_path, monkeypatch):
    program = tmp_path / f"older-than-{least}"
    program.write_text(f"#!/bin/sh\necho '{banner}'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    with pytest.raises(SkipTest, match=f"{least} or later is needed, and {program} is {found}"):
        require_version(program.name, least)
    assert require_version(program.name, found) == str(program)
