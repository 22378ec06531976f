"""Real changes to one table, and `check --live` on them."""

import subprocess

from tests.recorded import capture
from tests.servers.client import as_message
from tests.servers.service import CDC_SIEVE, clean_environment
from tests.servers.waiting import PATIENCE_SECONDS

ORDERS = [as_message(at) for at in capture("postgres-plain") if at["topic"].endswith(".orders")]


def contents(messages):
    return [message.content for message in messages]


def check_live(folder, address, topic, **settings):
    rules = folder / "live.yaml"
    rules.write_text(f"topics: [{topic}]")
    env = {**clean_environment(), "SIEVE_BROKERS": address, **settings}
    command = [*CDC_SIEVE, "check", rules, "--live"]
    return subprocess.run(
        command, env=env, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False
    )
