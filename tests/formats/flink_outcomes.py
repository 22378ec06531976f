"""One of Flink's recorded format cases, run here and put in the terms of Flink's answer.

The case's message goes through the sieve under the case's columns and options. Each column of
the output is then read as `where` would read it, since the sieve itself decodes only decimals
and times.
"""

import json
import math
from base64 import b64encode
from decimal import Decimal

from cdc_sieve.events.columns.declared import parse_type
from cdc_sieve.events.columns.encodings import Encodings, in_stream
from cdc_sieve.events.columns.extended_json import replace_wrappers, unwrap
from cdc_sieve.events.columns.reading import UnavailableValueError, reader
from cdc_sieve.events.columns.temporal import date_text, time_text, timestamp_text
from cdc_sieve.events.columns.types import TEMPORAL_KINDS, Kind
from cdc_sieve.events.errors import FieldError
from cdc_sieve.events.formats import Format
from cdc_sieve.events.producers import CANAL, UNKNOWN_PRODUCER
from cdc_sieve.events.record import record_of
from cdc_sieve.rules.diagnostics import RulesError
from tests.formats.outputs import decode, sieve_for, written
from tests.recorded import as_bytes

FAILS = "fails"
NOTHING = "nothing"
PASSED_ON = "passed on"

# What Flink does with no option set. Here an unset option leaves values as they came.
FLINK_DEFAULTS = {
    "timestamp-format.standard": "SQL",
    "encode.decimal-as-plain-number": "false",
    "decimal.handling.mode": "string",
}
KINDS = {"c": "+I", "r": "+I", "INSERT": "+I", "d": "-D", "DELETE": "-D"}


def columns_of(case):
    return dict(parse_type(f"ROW<{case['columns']}>").fields)


def sift(case, options):
    """The values written, or None if the rules are refused or the record halts."""
    options = FLINK_DEFAULTS | options
    if case["format"] == "json":
        options.pop("decode.json-parser.enabled", None)  # It picks one of Flink's two parsers.
    types = {name: str(column) for name, column in columns_of(case).items()}
    rules = {"topics": {"in": {"format": case["format"], "columns": types, **options}}}
    try:
        sieve = sieve_for(json.dumps(rules, ensure_ascii=False))
    except RulesError:
        return None
    records = [record_of(b'{"id":41}', as_bytes(case["input"]))]
    sifted = sieve.sift("in", 0, records)
    return None if sifted.halt else [record.value for record in written(records, sifted)]


def changes_in(format, values, decode=decode):
    """Flink's row kinds, each with its row."""
    messages = [decode(value.decode("utf-8-sig")) for value in values if value]
    return [change for message in messages for change in _changes_in(format, message)]


def _changes_in(format, message):
    if message is None:
        return []
    if format == "json":
        return [("+I", message)]
    message = message.get("payload", message) or {}
    if format == "debezium-json":
        op, before, after = message.get("op"), message.get("before"), message.get("after")
        if op == "u":
            return [("-U", before), ("+U", after)]
        return [(KINDS[op], before if op == "d" else after)] if op in KINDS else []
    rows = message.get("data") or []
    if message["type"] != "UPDATE":
        return [(KINDS[message["type"]], row) for row in rows]
    olds = message.get("old") or [None] * len(rows)
    return [
        change
        for row, old in zip(rows, olds, strict=True)
        for change in (("-U", None if old is None else row | old), ("+U", row))
    ]


def our_outcome(case):
    values = sift(case, case["options"])
    if values is None:
        return FAILS
    changes = changes_in(case["format"], values)
    if not changes:
        return PASSED_ON if values else NOTHING
    try:
        return _summary([(kind, _read_row(case, row)) for kind, row in changes])
    except FieldError:
        return FAILS


def flink_outcome(case):
    if "error" in case["flink"]:
        return FAILS
    names = columns_of(case)
    rows = case["flink"]["rows"]
    return (
        _summary([(row["kind"], {n: row["values"][n] for n in names}) for row in rows]) or NOTHING
    )


def _summary(changes):
    return " ".join(
        kind + json.dumps(row and list(row.values()), sort_keys=True, separators=(",", ":"))
        for kind, row in changes
    )


def _read_row(case, row):
    if row is None:
        return None
    if isinstance(row, str):
        row = replace_wrappers(decode(row), unwrap)  # A MongoDB document.
    return {name: _read(case, column, row.get(name)) for name, column in columns_of(case).items()}


def _read(case, column, value):
    producer = CANAL if case["format"] == Format.CANAL else UNKNOWN_PRODUCER
    try:
        return _printed(column, reader(in_stream(column, producer, Encodings(True)))(value))
    except UnavailableValueError:
        return "unavailable"
    except FieldError:
        if case["options"].get("ignore-parse-errors", "").lower() == "true":
            return "not decoded"
        raise


def _printed(column, value):
    """As the recorded answers print values."""
    if value is None:
        return None
    if column.kind is Kind.ARRAY:
        return [_printed(column.element, element) for element in value]
    if column.kind is Kind.MAP:
        return {str(key): _printed(column.element, member) for key, member in value.items()}
    if column.kind is Kind.ROW:
        return {name: _printed(member, value[name]) for name, member in column.fields}
    if column.kind in TEMPORAL_KINDS:
        return _printed_time(column.kind, value)
    if isinstance(value, float):
        return _printed_float(column.kind, value)
    if isinstance(value, Decimal):
        return format(value, "f")
    return b64encode(value).decode() if isinstance(value, bytes) else value


def _printed_time(kind, value):
    if kind is Kind.DATE:
        return date_text(value)
    text = time_text(value) if kind is Kind.TIME else timestamp_text(value, "T")
    if "infinity" in text:
        return text
    whole, _, fraction = text.partition(".")
    padded = f"{whole}.{fraction.ljust(3 if kind is Kind.TIME else 9, '0')}"
    return f"{padded}Z" if kind is Kind.TIMESTAMP_LTZ else padded


def _printed_float(kind, value):
    if not math.isfinite(value):
        return json.dumps(value)
    return float(f"{value:.8g}") if kind is Kind.FLOAT else value
