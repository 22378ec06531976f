"""`requirements/` must follow `pyproject.toml`; `make lock` brings it in line."""

import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.recorded import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
RUNTIME, EXTRAS = (
    PYPROJECT["project"]["dependencies"],
    PYPROJECT["project"]["optional-dependencies"],
)
DECLARED = {
    "build": PYPROJECT["build-system"]["requires"],
    "runtime": RUNTIME,
    "faust-app": [*RUNTIME, "aiokafka<0.15"],
    "demo": RUNTIME + EXTRAS["demo"],
    "dev": RUNTIME + EXTRAS["demo"] + EXTRAS["dev"],
}


def pins(lock):
    text = (ROOT / "requirements" / f"{lock}.txt").read_text()
    return set(re.findall(r"^([\w.-]+)==(\S+).*\\\n +--hash=sha256:", text, re.MULTILINE))


@pytest.mark.parametrize("lock", DECLARED)
def test_each_declared_dependency_has_a_hashed_pin_that_fits(lock):
    versions = dict(pins(lock))

    for requirement in map(Requirement, DECLARED[lock]):
        name = canonicalize_name(requirement.name)
        assert name in versions, f"run `make lock`: {name} is not in requirements/{lock}.txt"
        assert versions[name] in requirement.specifier


def test_what_ships_is_pinned_to_the_versions_that_are_tested():
    assert pins("runtime") < pins("demo") < pins("dev")


def test_a_faust_app_gets_the_same_versions_but_for_aiokafka():
    assert {name for name, _ in pins("runtime") - pins("faust-app")} == {"aiokafka"}


def test_every_file_names_the_same_python():
    version = (ROOT / ".python-version").read_text().strip()

    assert PYPROJECT["project"]["requires-python"] == f">={version}"
    assert f"BASE_IMAGE=python:{version}-slim" in (ROOT / "Dockerfile").read_text()
    assert f"--python-version {version} " in (ROOT / "Makefile").read_text()
