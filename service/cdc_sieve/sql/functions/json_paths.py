"""JSON paths, such as `lax $.items[0].sku`."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Final

from cdc_sieve.events.columns.values import Json
from cdc_sieve.sql.errors import BadValueError
from cdc_sieve.sql.limits import check_length

MAX_PATH_LENGTH: Final = 1000

_START: Final = r"(?i)\s*(?:(lax|strict)\s+)?\$"
_STEP: Final = (
    r"""\.\*|\.?\[\*\]|\.([^.\[\]()*\s]+)|\.?\[(?:'([^']*)'|"([^"]*)"|(-?[0-9]{1,9}))\]"""
)


@dataclass(frozen=True)
class JsonPath:
    """A step is a key, an index, or None for every member."""

    is_lax: bool
    steps: tuple[str | int | None, ...]

    def find(self, document: Json) -> Json:
        """What is there, or None. A path with a wildcard gives a list."""
        found = [document]
        is_many = False
        for step in self.steps:
            found = [member for value in found for member in _members(value, step)]
            is_many = is_many or step is None
            if not found and not is_many:
                return None
        return found if is_many else found[0]


def _members(value: Json, step: str | int | None) -> list[Json]:
    if isinstance(value, dict):
        return list(value.values()) if step is None else [value[step]] if step in value else []
    if not isinstance(value, list) or isinstance(step, str):
        return []
    return value if step is None else [value[step]] if -len(value) <= step < len(value) else []


@lru_cache(64)
def json_path(text: str) -> JsonPath:
    check_length(text, "path", MAX_PATH_LENGTH)
    start = re.match(_START, text)
    rest = text[start.end() :].rstrip() if start else ""
    found = list(re.finditer(_STEP, rest))
    if start is None or sum(len(step[0]) for step in found) != len(rest):
        raise BadValueError("expected a path of $, .key, ['key'], [0] and [*], such as $.a[0].b")
    steps = (
        int(step[4]) if step[4] else step[step.lastindex] if step.lastindex else None
        for step in found
    )
    return JsonPath((start[1] or "").lower() == "lax", tuple(steps))
