"""What all the tables of one sieve share."""

import hmac
from collections.abc import Callable

from cdc_sieve.events.keys import KeyReader
from cdc_sieve.rules.lookalikes import Lookalikes
from cdc_sieve.rules.ruleset import Rules
from cdc_sieve.sieve.budget import Budget


class Context:
    """`entries_seen` holds the table entries that events have matched."""

    def __init__(
        self, rules: Rules, lookalikes: Lookalikes, mask_key: bytes, now_ms: Callable[[], int]
    ) -> None:
        self.rules = rules
        self.lookalikes = lookalikes
        self.keyed_hash = hmac.new(mask_key, digestmod="sha256")
        self.now_ms = now_ms
        self.keys = KeyReader()
        self.budget = Budget()
        self.entries_seen: set[str] = set()
