"""The SQL text that some producers repeat in a change event, with the values that it wrote."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Final

from cdc_sieve.events.keys import header_text
from cdc_sieve.events.record import Header, Record, decode_headers

STATEMENT_FIELDS: Final = ("query", "redo_sql")
"""In `source`, from MySQL and from Oracle."""

_ADDED_NAMES: Final = frozenset(
    f"{prefix}{name}" for prefix in ("__", "__source_", "source_") for name in STATEMENT_FIELDS
)
_STATEMENT: Final = re.compile(
    r"(?:[\s(]|/\*.*?\*/|(?:--|#)[^\n]*+\n|begin\b;?)*+"
    r"(?:insert|update|delete|replace|merge|load|call|with)\s+\S+[\s(]",
    re.IGNORECASE | re.DOTALL,
)
_IN_SOURCE: Final = re.compile(rf'"(?:{"|".join(STATEMENT_FIELDS)})"\s*:\s*"')


def is_statement(name: str, text: str, beside: Collection[str]) -> bool:
    """Of a flat row's field or a header. `add.fields` can give the statement any name."""
    if name in _ADDED_NAMES:
        return True
    for field in STATEMENT_FIELDS:
        # Under another `add.fields.prefix`, the fields beside it have that prefix too.
        prefix = name.removesuffix(field).removesuffix("source_")
        if (
            prefix
            and name.endswith(field)
            and not {f"{prefix}op", f"{prefix}table"}.isdisjoint(beside)
        ):
            return bool(_STATEMENT.match(text[:2000]))
    if not name.startswith("__"):
        return False
    return bool(_IN_SOURCE.search(text) if text.startswith("{") else _STATEMENT.match(text[:2000]))


def without_statement_headers(record: Record) -> Record:
    kept = _headers_but_statements(record.headers)
    return record if kept is None else record.with_headers(kept)


@lru_cache(64)
def _headers_but_statements(encoded: bytes) -> list[Header] | None:
    """None if there is no statement among them."""
    headers = decode_headers(encoded)
    names = [name.decode(errors="replace") for name, _ in headers]
    kept = [
        (encoded_name, value)
        for name, (encoded_name, value) in zip(names, headers, strict=True)
        if value is None or not is_statement(name, header_text(value), names)
    ]
    return None if len(kept) == len(headers) else kept
