"""Compose's own validation, and the mistakes that it lets through."""

import json
import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.servers.processes import require, run
from tests.shipping.compose_file import COMPOSE_FILE, mounted


@pytest.fixture(scope="module")
def services():
    """As Compose resolves them, which it does only for a valid file."""
    standalone = shutil.which("docker-compose")
    compose = [standalone] if standalone else [require("docker"), "compose"]
    return json.loads(run([*compose, "-f", COMPOSE_FILE, "config", "--format", "json"]))["services"]


def test_ports_are_published_on_loopback_only(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]

    assert {port.get("host_ip") for port in ports} == {"127.0.0.1"}
    assert not any("network_mode" in service for service in services.values())


def test_every_mounted_file_exists_and_is_read_only(services):
    mounts = [mount for service in services.values() for mount in service.get("volumes", [])]

    assert [mount["source"] for mount in mounts if not Path(mount["source"]).exists()] == []
    assert {mount.get("read_only") for mount in mounts} == {True}


def test_the_service_is_built_from_a_dockerfile_that_exists(services):
    build = services["cdc-sieve"]["build"]

    assert Path(build["context"], build["dockerfile"]).is_file()


def test_every_other_image_names_a_version(services):
    tags = [
        service["image"].partition(":")[2] for service in services.values() if "image" in service
    ]

    assert len(tags) == len(services) - 1
    assert [tag for tag in tags if not tag.removeprefix("v")[:1].isdigit()] == []


def test_prometheus_scrapes_the_service_and_finds_its_rule_files(services):
    config = YAML(typ="safe").load(mounted("prometheus", "/etc/prometheus/prometheus.yml"))
    (port,) = services["cdc-sieve"]["ports"]

    static = [each for job in config["scrape_configs"] for each in job["static_configs"]]
    assert [each["targets"] for each in static] == [[f"cdc-sieve:{port['target']}"]]
    (rule_file,) = config["rule_files"]
    assert mounted("prometheus", Path("/etc/prometheus", rule_file)).is_file()


def test_grafana_finds_prometheus_and_the_dashboard(services):
    provisioning = mounted("grafana", "/etc/grafana/provisioning")
    (sources,), (dashboards,) = (
        [YAML(typ="safe").load(path) for path in (provisioning / kind).iterdir()]
        for kind in ("datasources", "dashboards")
    )
    (port,) = services["prometheus"]["ports"]

    assert [each["url"] for each in sources["datasources"]] == [
        f"http://prometheus:{port['target']}"
    ]
    (provider,) = dashboards["providers"]
    assert list(mounted("grafana", provider["options"]["path"]).glob("*.json"))
