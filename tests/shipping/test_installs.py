"""The project installed outside its checkout, from nothing but what git would hand a user."""

import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from tests.recorded import ROOT
from tests.servers.processes import require, run
from tests.servers.service import clean_environment
from tests.shipping import smoke

UV = (sys.executable, "-m", "uv", "--quiet")
# `make test` and CI set these two, and a user does not.
USERS = clean_environment() | {"PYTHONPATH": "", "CDC_SIEVE_COMPILE": ""}
WHEEL, GIT_URL = "wheel", "git URL with no compiler"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, less what git ignores, committed to a repository of its own."""
    git, copy = require("git"), tmp_path_factory.mktemp("repository")
    listed = run([git, "ls-files", "--cached", "--others", "--exclude-standard"], cwd=ROOT)
    for name in listed.splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "Copy"]):
        run([git, *author, *step], cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built by way of a source distribution, so that one is complete too."""
    require("cc")
    dist = tmp_path_factory.mktemp("dist")
    run(
        [sys.executable, "-m", "build", "--installer", "uv", "--outdir", dist, repository],
        env=USERS,
    )
    (built,) = dist.glob("*.whl")
    return built


@pytest.fixture(scope="module", params=[WHEEL, GIT_URL])
def installed(request, repository, tmp_path_factory):
    """A new virtual environment: at the locked versions for the wheel, the newest for the URL."""
    venv = tmp_path_factory.mktemp("venv")
    run([*UV, "venv", "--python", sys.executable, venv])
    install = [*UV, "pip", "install", "--python", venv]
    if request.param == WHEEL:
        locked = ["--constraints", ROOT / "requirements/demo.txt"]
        run([*install, *locked, f"{request.getfixturevalue('wheel')}[demo]"])
    else:
        url = f"cdc-sieve[demo] @ git+{repository.as_uri()}"
        run([*install, url], env=USERS | {"CC": str(venv / "absent")})
    return venv


def test_the_wheel_holds_every_file_of_the_package(repository, wheel):
    source = repository / "service"
    files = {path for path in (source / "cdc_sieve").rglob("*") if path.is_file()}

    with zipfile.ZipFile(wheel) as archive:
        assert files - {source / name for name in archive.namelist()} == set()


def test_it_is_compiled_if_there_was_a_compiler(request, installed):
    script = "import cdc_sieve.sieve.sifting as module; print(module.__file__)"

    module = Path(run([installed / "bin/python", "-c", script], cwd=installed, env=USERS).strip())

    assert module.is_relative_to(installed)
    assert (
        module.suffix == {WHEEL: ".so", GIT_URL: ".py"}[request.node.callspec.params["installed"]]
    )


def test_run_filters_a_topic(installed, kafka, prefix, start_service):
    service = start_service(
        kafka,
        smoke.rules(prefix),
        {"PYTHONPATH": ""},
        wait=False,
        command=[installed / "bin/cdc-sieve"],
    )

    smoke.assert_filters(service, kafka, prefix)
    assert service.stop() == 0


def test_demo_shows_what_it_kept_and_dropped(installed):
    command = [installed / "bin/cdc-sieve", "demo", "--seconds", "3"]

    shown = run(command, cwd=installed, env=USERS)

    for table in "users", "products", "orders":
        assert re.search(rf"public\.{table} .* [1-9]\d* (insert|update) .* [1-9]\d* delete", shown)
