"""The recorded Debezium streams and Flink answers under `tests/data`."""

import json
import lzma
from functools import cache
from pathlib import Path

from cdc_sieve.events.record import encode_headers, record_of

DATA = Path(__file__).parent / "data"
ROOT = Path(__file__).parent.parent


@cache
def _lines(path):
    with lzma.open(path) as lines:
        return [json.loads(line) for line in lines]


def capture(name):
    """The records of one stream, each as `kcat -J` prints it. Shared: do not change them."""
    return _lines(DATA / "captures" / f"{name}.jsonl.xz")


def database_answers(name):
    return json.loads((DATA / "captures" / f"{name}.json").read_text(encoding="utf-8"))


def flink_cases(name):
    return _lines(DATA / "cases" / f"{name}.jsonl.xz")


def field_cases():
    return {case["id"]: case for case in _lines(DATA / "cases" / "field.jsonl.xz")}


def as_bytes(text):
    return None if text is None else text.encode()


def as_record(line):
    flat = [as_bytes(part) for part in line.get("headers", [])]
    headers = encode_headers(list(zip(flat[::2], flat[1::2], strict=True)))
    key, value = as_bytes(line["key"]), as_bytes(line["payload"])
    return record_of(key, value, headers, line.get("ts", -1), line["offset"])
