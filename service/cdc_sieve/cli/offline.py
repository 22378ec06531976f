"""What the commands that need no broker share."""

import os
import sys
from pathlib import Path

from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.rules.diagnostics import RulesError
from cdc_sieve.rules.loading import read_rules
from cdc_sieve.rules.ruleset import Rules
from cdc_sieve.sieve.sifting import Sieve
from cdc_sieve.worker.secrets import SecretError, read_secret


def load_sieve(path: Path) -> Sieve:
    """Exits with 2 if the rules cannot be used."""
    try:
        rules = read_rules(path)
        mask_key = read_secret("SIEVE_MASK_KEY", os.environ)
        return Sieve(rules, None if mask_key is None else mask_key.encode())
    except (RulesError, RulesMismatchError, SecretError) as error:
        print(error, file=sys.stderr)
        raise SystemExit(2) from None


def assumed_topic(rules: Rules) -> str:
    """The topic of events that name none: the rules' only one, so that its options apply."""
    entries = [entry for entry in rules.topic_entries if not entry.startswith("/")]
    if len(entries) == len(rules.topic_entries) == 1:
        return entries[0].replace("*", "events").replace("?", "_")
    return "events"
