"""The project installed outside its checkout, from nothing but what git would hand a user."""

import json
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from tests.recorded import ROOT
from tests.servers.processes import Process, require, run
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


def assert_shows_every_table(shown):
    for table in "users", "products", "orders":
        assert re.search(rf"public\.{table} .* [1-9]\d* (insert|update) .* [1-9]\d* delete", shown)


def test_demo_shows_what_it_kept_and_dropped(installed):
    command = [installed / "bin/cdc-sieve", "demo", "--seconds", "3"]

    assert_shows_every_table(run(command, cwd=installed, env=USERS))


def test_make_demo_needs_no_compiler(repository, tmp_path):
    clone, programs = tmp_path / "clone", tmp_path / "bin"
    run(["git", "clone", repository, clone])
    programs.mkdir()
    (programs / "python3").symlink_to(Path(sys.executable).resolve())
    for name in "echo", "make", "touch":
        (programs / name).symlink_to(require(name))
    # Nor may a wheel that this machine once built stand in for one that the index lacks.
    wheels_only = {"PIP_ONLY_BINARY": ":all:", "PIP_FIND_LINKS": str(programs)}
    # The rest are what an outer `make test` would hand down.
    unset = ("CC", "CXX", "MAKEFLAGS", "MAKELEVEL", "PYTHON", "VENV")
    env = {name: value for name, value in USERS.items() if name not in unset}
    env |= wheels_only | {"PATH": str(programs)}

    assert_shows_every_table(run(["make", "demo", "ARGS=--seconds 3"], cwd=clone, env=env))


@pytest.fixture(scope="module")
def with_older_aiokafka(wheel, tmp_path_factory):
    """The environment of a user's own Faust app. aiokafka 0.14 is built from its source."""
    venv = tmp_path_factory.mktemp("faust-app")
    run([*UV, "venv", "--python", sys.executable, venv])
    install = [*UV, "pip", "install", "--python", venv]
    run([*install, "--require-hashes", "--requirements", ROOT / "requirements/faust-app.txt"])
    # With its dependencies, so that aiokafka would be replaced if the wheel did not accept it.
    run([*install, wheel])
    script = "import aiokafka; print(aiokafka.__version__)"
    assert run([venv / "bin/python", "-c", script], env=USERS).startswith("0.14.")
    return venv


def test_a_faust_app_on_fausts_own_driver_calls_the_api(
    with_older_aiokafka, kafka, prefix, tmp_path
):
    topic = f"{prefix}.public.orders"
    expected = smoke.kept(kafka.load_capture("postgres-schema", prefix)[topic])
    kafka.create_topic(f"filtered.{topic}")
    (tmp_path / "rules.yaml").write_text(smoke.rules(prefix))
    shutil.copy(Path(__file__).with_name("faust_app.py"), tmp_path)
    command = [with_older_aiokafka / "bin/faust", "-A", "faust_app", "worker", "--without-web"]
    env = USERS | {"APP": json.dumps({"id": prefix, "broker": kafka.bootstrap, "topic": topic})}

    with Process(command, tmp_path / "app.log", env=env, cwd=tmp_path) as app:
        app.wait_for(lambda: kafka.caught_up(prefix, topic), "the app's commits")

    # Faust gives a record the time of sending.
    written = [message.content[:3] for message in kafka.read(f"filtered.{topic}")]
    assert written == [message.content[:3] for message in expected]


@pytest.mark.parametrize("codec", ["none", "lz4"])
def test_run_works_on_the_older_aiokafka_too(
    with_older_aiokafka, kafka, prefix, start_service, codec
):
    env = {"PYTHONPATH": "", "SIEVE_COMPRESSION": codec}
    command = [with_older_aiokafka / "bin/cdc-sieve"]
    service = start_service(kafka, smoke.rules(prefix), env, wait=False, command=command)

    smoke.assert_filters(service, kafka, prefix, {"compression.type": codec})
    assert service.stop() == 0
