"""What a rules file makes of a capture, through the public API, which every release has."""

import hashlib
import json

from cdc_sieve.api import Filter, HaltError, Message
from tests.recorded import capture
from tests.servers.client import as_message

MASK_KEY = b"pepper"


def sifted(rules_file, name):
    """The messages written, and the offset at which each halted partition did."""
    rules, written, halts = Filter.from_file(rules_file, MASK_KEY), [], {}
    for line in capture(name):
        partition = f"{line['topic']}/{line['partition']}"
        if partition not in halts:
            try:
                written += rules.apply(
                    Message(line["topic"], *as_message(line)[:5], line["offset"])
                )
            except HaltError:
                halts[partition] = line["offset"]
    return written, halts


def summary(rules_file, name):
    written, halts = sifted(rules_file, name)
    content = repr([(each.topic, each.key, _comparable(each.value)) for each in written])
    digest = hashlib.sha256(content.encode()).hexdigest()[:16]
    return {"records": len(written), "digest": digest, "halts": halts}


def _comparable(value):
    """Of a delete only its place and key count, as key-only deletes have changed their filler."""
    event = json.loads(value or "null") or {}
    event = event.get("payload", event) or {}
    return "d" if "d" in (event.get("op"), event.get("__op")) else value
