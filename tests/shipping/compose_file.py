"""What `docker-compose.yml` says, for tests that run its parts without containers."""

from pathlib import PurePosixPath

from ruamel.yaml import YAML

from tests.recorded import ROOT

COMPOSE_FILE = ROOT / "docker-compose.yml"
SERVICES = YAML(typ="safe").load(COMPOSE_FILE)["services"]


def environment(service):
    return {name: str(value) for name, value in SERVICES[service]["environment"].items()}


def mounted(service, path):
    """The file in the checkout that a service sees at `path`."""
    for volume in SERVICES[service]["volumes"]:
        source, target, _ = volume.split(":")
        if PurePosixPath(path).is_relative_to(target):
            return ROOT / source / PurePosixPath(path).relative_to(target)
    raise LookupError(f"{service} mounts nothing at {path}")
