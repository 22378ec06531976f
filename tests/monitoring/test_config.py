"""The files under `config/` that other tools read."""

import re
from pathlib import Path

import kubernetes_validate
import pytest
from ruamel.yaml import YAML

from cdc_sieve.rules.loading import load_rules
from cdc_sieve.worker.environment import read_settings
from cdc_sieve.worker.metrics import Metrics
from tests.recorded import ROOT
from tests.servers.processes import require, run

CONFIG = ROOT / "config"
ALERT_TESTS = Path(__file__).with_name("alerts.test.yml")
ALERTS = YAML(typ="safe").load(CONFIG / "alerts.yml")["groups"][0]["rules"]
KUBERNETES = {each["kind"]: each for each in YAML(typ="safe").load_all(CONFIG / "kubernetes.yaml")}


def test_alerts_fire_when_they_should():
    assert "SUCCESS" in run([require("promtool"), "test", "rules", ALERT_TESTS])


def test_prometheus_accepts_its_configuration():
    checked = run([require("promtool"), "check", "config", CONFIG / "prometheus.yml"])
    assert f"{len(ALERTS)} rules found" in checked


@pytest.mark.parametrize("alert", ALERTS, ids=lambda alert: alert["alert"])
def test_an_alert_is_tested_documented_and_reads_declared_metrics(alert):
    assert f"alertname: {alert['alert']}\n" in ALERT_TESTS.read_text("utf-8")
    assert f"`{alert['alert']}`" in (ROOT / "docs" / "operations.md").read_text("utf-8")
    declared = {family.name for family in Metrics().families}
    assert set(re.findall(r"sieve_\w+", alert["expr"])) <= declared


@pytest.mark.parametrize("kind", KUBERNETES)
def test_the_kubernetes_example_fits_the_api_schema(kind):
    assert kubernetes_validate.validate(KUBERNETES[kind], "1.34", strict=True) == "1.34"


def test_the_kubernetes_example_mounts_valid_rules_where_its_settings_look():
    (container,) = KUBERNETES["Deployment"]["spec"]["template"]["spec"]["containers"]
    settings = read_settings({each["name"]: each["value"] for each in container["env"]})
    assert str(settings.rules_file.parent) == container["volumeMounts"][0]["mountPath"]
    assert settings.http_port == container["ports"][0]["containerPort"]
    rules = load_rules(KUBERNETES["ConfigMap"]["data"][settings.rules_file.name])
    assert rules.reads("shop.public.orders")
