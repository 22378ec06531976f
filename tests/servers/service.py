"""`cdc-sieve run` in a process of its own, watched as an operator would watch it."""

import json
import os
import sys
from pathlib import Path
from uuid import uuid4

from prometheus_client.parser import text_string_to_metric_families

from tests.servers.http import request
from tests.servers.ports import HOST, free_port
from tests.servers.processes import Process

CDC_SIEVE = (sys.executable, "-m", "cdc_sieve")


def clean_environment():
    """Ours, less any settings that the developer has exported."""
    return {name: value for name, value in os.environ.items() if not name.startswith("SIEVE_")}


class Service(Process):
    """`rules` is YAML text, written to `rules_file`; `env` adds variables or replaces them.

    Replicas share a `group` and each have their own `directory`.
    """

    def __init__(
        self, bootstrap, directory, rules=None, env=None, group=None, command=CDC_SIEVE, core=None
    ):
        directory = Path(directory)
        directory.mkdir(parents=True, exist_ok=True)
        self.rules_file = directory / "rules.yaml"
        self.env = {
            **clean_environment(),
            "SIEVE_BROKERS": bootstrap,
            "SIEVE_GROUP_ID": group or f"sieve-{uuid4().hex[:8]}",
            "SIEVE_HTTP_PORT": str(free_port()),
        }
        if rules is not None:
            self.rules_file.write_text(rules, encoding="utf-8")
            self.env["SIEVE_RULES_FILE"] = str(self.rules_file)
        self.env.update({name: str(value) for name, value in (env or {}).items()})
        self.group = self.env["SIEVE_GROUP_ID"]
        self.port = int(self.env["SIEVE_HTTP_PORT"])
        self.url = f"http://{HOST}:{self.port}"
        log_path = directory / "service.log"
        super().__init__([*command, "run"], log_path, core, env=self.env, cwd=directory)

    def get(self, path, timeout=10):
        """The status and text of a page; the status is None if nothing answers."""
        return request(self.url + path, timeout=timeout)

    def wait_until_ready(self):
        self.wait_for(lambda: self.get("/readyz").status == 200, "the service to be ready")
        return self

    def wait_until_caught_up(self, kafka, *topics):
        self.wait_for(lambda: kafka.caught_up(self.group, *topics), f"commits on {topics}")

    def samples(self):
        """One scrape: objects with `name`, `labels` and `value`."""
        status, text = self.get("/metrics")
        assert status == 200, f"/metrics answered {status}: {text}\n{self.log_tail()}"
        return [each for family in text_string_to_metric_families(text) for each in family.samples]

    def metric(self, name, **labels):
        """The sum of the samples that have these labels; 0 if there are none."""
        wanted = {label: str(value) for label, value in labels.items()}.items()
        return sum(s.value for s in self.samples() if s.name == name and wanted <= s.labels.items())

    def logged(self, **fields):
        """The JSON log lines that have these fields, such as `event="..."` or `level="error"`."""
        finished_lines = self.log().split("\n")[:-1]
        entries = [json.loads(line) for line in finished_lines if line.startswith("{")]
        return [entry for entry in entries if fields.items() <= entry.items()]
