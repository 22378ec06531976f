"""Random rules, and changes to a table whose rows hold secrets. No product code is used here.

`ssn` is the column to hide. `memo` is a secret only in rows that `where: tenant = 1` leaves out.
"""

import json
import random
import re
from typing import NamedTuple

from tests.servers.client import Message

HIDDEN = re.compile(rb"hidden\d+|770077007\d+")
FILTERED = re.compile(rb"filtered\d+")
VISIBLE = re.compile(rb"visible\d+")

HIDING_OPTIONS = ("column.exclude.list", "column.include.list", "null", "stars", "hash")
_CONNECT_TYPES = {bool: "boolean", int: "int64", str: "string", type(None): "string"}


class Change(NamedTuple):
    op: str
    before: dict | None
    after: dict | None

    @property
    def row(self):
        return self.after or self.before

    @property
    def changed(self):
        """The names of the columns that an update changed."""
        return [name for name in self.after if self.after[name] != self.before[name]]


class Case:
    """What one seed chose. `option` is one of HIDING_OPTIONS, or None for `where` alone."""

    def __init__(self, seed, option, prefix="shop", table="people"):
        self.rng = rng = random.Random(f"{seed} {option}")
        self.option, self.prefix, self.table = option, prefix, table
        self.topic, self.side_output = f"{prefix}.public.{table}", f"{prefix}-side"
        self.filters = option is None or rng.random() < 0.4
        self.has_schema = rng.random() < 0.5
        self.ssn = rng.choice(["ssn", "ssn", "SSN", "Ssn"])
        self._is_escaped = rng.random() < 0.15
        self._is_number = rng.random() < 0.25
        # For the rules. A place may replace them, as one with nested fields does.
        self.predicate = "tenant = 1"
        self.hidden, self.shown = ["ssn"], ["id", "tenant", "memo"]
        self.skipped, self.other_tables = [], []

    def secret(self):
        number = self.rng.randrange(10**6, 10**7)
        return int(f"770077007{number}") if self._is_number else f"hidden{number}"

    def row(self, id, tenant):
        memo = f"{'visible' if tenant == 1 else 'filtered'}{self.rng.randrange(10**6)}"
        return {"id": id, "tenant": tenant, self.ssn: self.secret(), "memo": memo}

    def changes(self):
        """They begin with a row that passes; then rows come, change, cross the filter and go."""
        rng, rows = self.rng, {1: self.row(1, 1)}
        changes = [Change(rng.choice("cr"), None, rows[1])]
        for _ in range(rng.randrange(4, 9)):
            id = rng.randrange(1, 4)
            old, new = rows.pop(id, None), self.row(id, rng.choice([1, 2]))
            if old and rng.random() < 0.3:
                changes.append(Change("d", old, None))
                continue
            if old and rng.random() < 0.3:
                new[self.ssn] = old[self.ssn]
            rows[id] = new
            changes.append(Change("u" if old else "c", old, new))
        return changes

    def text(self, value):
        """JSON, in which the hidden column's name may be spelt with an escape."""
        text = json.dumps(value, separators=self.rng.choice([(",", ":"), (", ", ": ")]))
        escaped = f'"{self.ssn[:2]}\\u{ord(self.ssn[2]):04x}":'
        return text.replace(f'"{self.ssn}":', escaped) if self._is_escaped else text

    def converted(self, value, schema=None):
        """As JsonConverter writes it."""
        if self.has_schema:
            value = {"schema": schema or schema_of(value), "payload": value}
        return self.text(value).encode()

    def message(self, key, value, headers=None):
        pairs = tuple((name, text.encode()) for name, text in (headers or {}).items())
        return Message(key, value, pairs)

    def rules(self, format, layers=("defaults", "topic", "entry", "pattern", "route")):
        rng = self.rng
        topic, entry = {"format": format}, {}
        defaults = {"to": "out.{topic}"}
        name, layer = f"public.{self.table}", rng.choice(layers)
        options = self._hiding() | ({"where": self.predicate} if self.filters else {})
        match layer:
            case "defaults":
                defaults |= options
            case "topic":
                topic |= options
            case "route":
                entry["routes"] = {"only": options}
            case _:
                entry |= options
                name += "*" * (layer == "pattern")
        entry |= self._other_options(format)
        if self.skipped:
            defaults["skipped.operations"] = entry["skipped.operations"] = self.skipped
            entry.pop("side-output", None)
        if self.option and layer != "defaults" and rng.random() < 0.5:
            # Dead letters are not masked, so a layer that hides must not inherit their topic.
            defaults["dead-letter-topic"] = f"{self.prefix}-dead"
        tables = {name: entry} | {other: {} for other in self.other_tables}
        return {"topics": {self.topic: topic}, "defaults": defaults, "tables": tables}

    def _hiding(self):
        def quoted(names):
            return [f"`{name}`" if "." in name else name for name in names]

        match self.option:
            case None:
                return {}
            case "column.exclude.list":
                return {self.option: quoted(self.hidden)}
            case "column.include.list":
                return {self.option: quoted(self.shown)}
            case mask:
                return {"column.mask": dict.fromkeys(quoted(self.hidden), mask)}

    def _other_options(self, format):
        """Each sends an event down another path."""
        skipped = self.rng.choice(["u", "d", "u,d", "ddl"])
        chances = {
            "side-output": (0.5, self.side_output),
            "skipped.operations": (0.25, skipped),
            "ignore-changes": (0.2, ["memo"]),
            "before-image": (0.3, self.rng.choice(["full", "key-only"])),
            "output.format": (0.2 if format != "canal-json" else 0, "json"),
            "schema-include": (0.15, False),
            "encode.ignore-null-fields": (0.15, True),
            "timestamp-format.standard": (0.15, "SQL"),
        }
        return {name: value for name, (odds, value) in chances.items() if self.rng.random() < odds}

    def leaks(self, topic, data):
        """The secrets in something that was written to a topic, or elsewhere if that is None."""
        found = HIDDEN.findall(data) if self.option or topic is None else []
        # A side output is there to hold the rows that `where` leaves out.
        if topic is None or (self.filters and topic != self.side_output):
            found += FILTERED.findall(data)
        return found


def schema_of(value):
    if isinstance(value, dict):
        fields = [schema_of(each) | {"field": name} for name, each in value.items()]
        return {"type": "struct", "optional": True, "fields": fields}
    if isinstance(value, list):
        return {"type": "array", "optional": True, "items": schema_of(value[0] if value else "")}
    return {"type": _CONNECT_TYPES[type(value)], "optional": True}
