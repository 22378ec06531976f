"""The Dockerfile, built and run by buildah, which needs no engine and no image registry.

The base is a stand-in for `python:*-slim`, made from this machine's own Debian release and
conda-forge's build of the Python that the Dockerfile names.
"""

import json
import os
import platform
import re
import shutil
import signal
import ssl
import tempfile
from pathlib import Path

import pytest

from tests.recorded import ROOT
from tests.servers.ports import HOST, free_port
from tests.servers.processes import require, run
from tests.shipping import smoke

pytestmark = [pytest.mark.image, pytest.mark.timeout(1800)]

BASE, IMAGE = "localhost/python-stand-in", "localhost/cdc-sieve"
PYTHON, CERTIFICATES = "/usr/local/python", "/etc/ssl/certs/ca-certificates.crt"


@pytest.fixture(scope="module")
def scratch():
    # Not pytest's folder, which is kept after the run and which the image's user cannot enter.
    with tempfile.TemporaryDirectory(prefix="image-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(scope="module")
def buildah(scratch):
    storage = ["--root", scratch / "storage", "--runroot", scratch / "run"]
    return [require("buildah"), *storage, "--storage-driver", "vfs"]


@pytest.fixture(scope="module")
def base(buildah, scratch):
    release, rootfs = platform.freedesktop_os_release()["VERSION_CODENAME"], scratch / "rootfs"
    mirrors = run(["apt-get", "indextargets", "--format", "$(REPO_URI)", f"Release: {release}"])
    packages = "--include=ca-certificates"
    run(
        [require("debootstrap"), "--variant=minbase", packages, release, rootfs, mirrors.split()[0]]
    )
    shutil.rmtree(rootfs / "var/cache/apt/archives")
    python = re.search(r"BASE_IMAGE=python:([\d.]+)", (ROOT / "Dockerfile").read_text())[1]
    create = [require("micromamba"), "create", "--quiet", "--yes", "--always-copy"]
    where = ["--prefix", rootfs / PYTHON.lstrip("/"), "--relocate-prefix", PYTHON]
    run([*create, *where, "--channel", "conda-forge", f"python={python}"])
    # So that pip in the build trusts whatever this machine does.
    trusted = ssl.get_default_verify_paths().cafile or CERTIFICATES
    shutil.copy(trusted, rootfs / CERTIFICATES.lstrip("/"))
    container = run([*buildah, "from", "scratch"]).strip()
    run([*buildah, "add", container, rootfs, "/"])
    path = f"PATH={PYTHON}/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    run([*buildah, "config", "--env", path, "--env", f"PIP_CERT={CERTIFICATES}", container])
    run([*buildah, "commit", "--rm", container, BASE])
    return BASE


@pytest.fixture(scope="module")
def config(buildah, base):
    # In buildah's default format, an image has no health check.
    options = ["--format", "docker", "--isolation", "chroot", "--pull-never", "--tag", IMAGE]
    run([*buildah, "build", *options, "--build-arg", f"BASE_IMAGE={base}", ROOT], timeout=1500)
    return json.loads(run([*buildah, "inspect", "--type", "image", IMAGE]))["Docker"]["config"]


@pytest.fixture(scope="module")
def inside(buildah, config):
    """Makes the command that runs another in a container of the image."""
    container = run([*buildah, "from", "--pull-never", IMAGE]).strip()

    def command(*words, env=None):
        variables = [f"--env={name}={value}" for name, value in (env or {}).items()]
        return [*buildah, "run", "--isolation", "chroot", *variables, container, "--", *words]

    return command


def test_it_runs_the_service_on_all_interfaces_by_default(config):
    assert config["Entrypoint"] + config["Cmd"] == ["cdc-sieve", "run"]
    assert "SIEVE_HTTP_HOST=0.0.0.0" in config["Env"]


def test_its_user_is_not_root_and_cannot_change_the_code(inside):
    assert run(inside("id", "-u")) == "10001\n"
    assert run(inside("find", "/opt", "-writable")) == ""


def test_the_per_record_modules_are_compiled(inside):
    script = "import cdc_sieve.sieve.sifting as module; print(module.__file__)"

    assert run(inside("python3", "-c", script)).endswith(".so\n")


def test_the_build_tools_stay_behind(inside):
    left = "command -v gcc; ls -d /src /opt/build /opt/cdc-sieve/bin/pip 2>/dev/null; true"

    assert run(inside("sh", "-c", left)) == ""


def test_it_filters_is_healthy_meanwhile_and_stops_cleanly(
    config, inside, kafka, prefix, start_service
):
    variables = {
        "SIEVE_BROKERS": kafka.bootstrap,
        "SIEVE_GROUP_ID": prefix,
        "SIEVE_RULES": smoke.rules(prefix),
        # The container shares this machine's network.
        "SIEVE_HTTP_HOST": HOST,
        "SIEVE_HTTP_PORT": free_port(),
    }
    health_check = inside(*config["Healthcheck"]["Test"][1:], env=variables)
    # Buildah does not pass SIGTERM on, so the service's process says who it is.
    command = inside("sh", "-c", 'echo $$; exec "$@"', "sh", *config["Entrypoint"], env=variables)
    service = start_service(kafka, env=variables, wait=False, command=command)

    smoke.assert_filters(service, kafka, prefix)
    assert json.loads(run(health_check))["healthy"]

    os.kill(int(service.log().split()[0]), signal.SIGTERM)
    assert service.wait() == 0
    with pytest.raises(RuntimeError, match="no answer from /healthz"):
        run(health_check)
