"""Runs records through the sieve, and builds small ones in Debezium's shape."""

import json
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import groupby, pairwise

from cdc_sieve.events.record import Record, decode_headers, encode_headers, record_of
from cdc_sieve.rules.loading import load_rules
from cdc_sieve.sieve.carry import carry_from_notes
from cdc_sieve.sieve.sifting import Sieve
from tests.recorded import as_record, capture

TOPIC = "shop.public.orders"
MASK_KEY = b"pepper"
NOW_MS = 1_800_000_000_000


def parsed(data):
    return None if data is None else json.loads(data, parse_float=Decimal)


def unwrapped(data):
    value = parsed(data)
    return value["payload"] if isinstance(value, dict) and "payload" in value else value


@dataclass
class Written:
    topic: str
    record: Record

    @property
    def value(self):
        return unwrapped(self.record.value)

    @property
    def headers(self):
        return {name.decode(): value for name, value in decode_headers(self.record.headers)}


@dataclass
class Result:
    written: list = field(default_factory=list)
    outcomes: list = field(default_factory=list)
    notices: list = field(default_factory=list)
    halt: object = None

    def on(self, topic):
        return [written for written in self.written if written.topic == topic]

    @property
    def values(self):
        return [written.value for written in self.written]

    @property
    def ops(self):
        return [value and value["op"] for value in self.values]

    @property
    def fates(self):
        return [fate.value for outcome in self.outcomes for _, fate in outcome.fates]

    @property
    def tables(self):
        return Counter(outcome.table for outcome in self.outcomes)

    @property
    def said(self):
        """The halt's cause and fix."""
        return f"{self.halt.cause}. Fix: {self.halt.fix}"

    def add(self, records, sifted):
        for record, decision in zip(records, sifted.decisions, strict=False):
            self.outcomes += decision.outcomes
            self.written += [Written(w.topic, w.record or record) for w in decision.writes]
        self.notices += sifted.notices
        self.halt = self.halt or sifted.halt


def sieve_for(rules):
    text = rules if isinstance(rules, str) else json.dumps(rules)
    return Sieve(load_rules(text, "rules.yaml"), MASK_KEY, lambda: NOW_MS)


def sift(rules, records, topic=TOPIC, cuts=(), restarts=False, refused=None):
    """`cuts` end a fetch before those records; with `restarts`, they also end the process."""
    for offset, record in enumerate(records):
        record.offset = offset
    sieve, result, carry = sieve_for(rules), Result(), None
    edges = [0, *sorted(cuts), len(records)]
    for start, end in pairwise(edges):
        if restarts and start:
            sieve = sieve.renewed()
            carry = carry_from_notes(carry.columns_note if carry else "", ())
            carry = sieve.sift(topic, 0, records[start - 1 : start], carry).carry
        sifted = sieve.sift(topic, 0, records[start:end], carry, refused)
        result.add(records[start:end], sifted)
        carry = sifted.carry
        if sifted.halt:
            break
    return result


def sift_capture(rules, name, only=lambda topic: True):
    sieve, result = sieve_for(rules), Result()
    for (topic, partition), lines in groupby(capture(name), lambda x: (x["topic"], x["partition"])):
        records = [as_record(line) for line in lines if only(topic)]
        result.add(records, sieve.sift(topic, partition, records))
    return result


def orders(options, format="debezium-json"):
    return {"topics": {TOPIC: {"format": format}}, "tables": {"orders": options}}


def record(value, key=None, headers=None):
    def encoded(part):
        as_is = part is None or isinstance(part, bytes)
        return part if as_is else json.dumps(part, separators=(",", ":")).encode()

    pairs = [(name.encode(), text.encode()) for name, text in (headers or {}).items()]
    return record_of(encoded(key), encoded(value), encode_headers(pairs), 1000)


def change(op, before=None, after=None, connector="postgresql", keyed=True, headers=None, **source):
    source = {"connector": connector, "db": "shop", "schema": "public", "table": "orders"} | source
    value = {"before": before, "after": after, "source": source, "op": op}
    return record(value, {"id": (after or before or {"id": 1})["id"]} if keyed else None, headers)


def tombstone(id, headers=None):
    return record(None, {"id": id}, headers)


def canal(type, data, old=None, **fields):
    message = {"data": data, "database": "shop", "isDdl": data is None, "old": old}
    return record(message | {"pkNames": ["id"], "table": "orders", "type": type} | fields)


def damaged(data, rng):
    at = rng.randrange(len(data))
    junk = rng.choice(
        [b'"', b"\\", b"{", b"}", b"[", b",", b"null", b"\xff", b"1e999999", b"\0", b"-"]
    )
    kind = rng.randrange(5)
    if kind < 3:
        return [data[:at], data[:at] + junk + data[at:], data[:at] + junk + data[at + 1 :]][kind]
    # Still JSON, but with one value of another kind.
    at = data.find(b'":', at) + 2
    end = min(found for stop in (b",", b"}") if (found := data.find(stop, at) % len(data)) >= 0)
    other = [b"null", b"[]", b"{}", b'""', b"-1", b"1e400", b"true", b'"\\ud800"', b"9" * 5000]
    return data[:at] + rng.choice(other) + data[end:]
