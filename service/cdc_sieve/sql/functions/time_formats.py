"""Java's date patterns, such as `yyyy-MM-dd HH:mm:ss`, in English and UTC."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Final

from cdc_sieve.events.columns.temporal import days_from_civil
from cdc_sieve.events.columns.values import NS_PER_DAY, NS_PER_SECOND, Timestamp
from cdc_sieve.events.errors import FieldError
from cdc_sieve.sql.calendar import CLOCK_FIELDS, DATE_FIELDS, last_day
from cdc_sieve.sql.casts import on_calendar
from cdc_sieve.sql.errors import BadValueError
from cdc_sieve.sql.limits import check_length

MAX_FORMAT_LENGTH: Final = 1000

_MONTHS: Final = (
    "January February March April May June July August September October November December"
)
_WEEKDAYS: Final = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_TOKEN: Final = r"(?s)'(?:[^']|'')*+'|([A-Za-z])\1*|."
_ZONE: Final = "Z|[-+][0-9]{2}(?::?[0-9]{2})?+"
_UTC: Final = {"X": "Z", "Z": "+0000", "z": "UTC"}


def _hour(nanos: int) -> int:
    return CLOCK_FIELDS["HOUR"](nanos % NS_PER_DAY)


_FIELDS: Final[dict[str, Callable[[int], int]]] = {
    "y": DATE_FIELDS["YEAR"],
    "u": DATE_FIELDS["YEAR"],
    "Q": DATE_FIELDS["QUARTER"],
    "M": DATE_FIELDS["MONTH"],
    "d": DATE_FIELDS["DAY"],
    "D": DATE_FIELDS["DOY"],
    "E": DATE_FIELDS["ISODOW"],
    "a": lambda nanos: _hour(nanos) // 12 + 1,
    "H": _hour,
    "h": lambda nanos: _hour(nanos) % 12 or 12,
    "m": CLOCK_FIELDS["MINUTE"],
    "s": CLOCK_FIELDS["SECOND"],
    "S": CLOCK_FIELDS["NANOSECOND"],
}


def _names(letters: str) -> list[str]:
    """The words for a field's values from 1 on; none if it is written as a number."""
    if letters[0] == "a":
        return ["AM", "PM"]
    if letters[0] != "E" and not letters.startswith("MMM"):
        return []
    names = (_WEEKDAYS if letters[0] == "E" else _MONTHS).split()
    return names if len(letters) > 3 else [name[:3] for name in names]


def _written(letters: str, nanos: int) -> str:
    if letters[0] in _UTC:
        return _UTC[letters[0]]
    value = _FIELDS[letters[0]](nanos)
    if names := _names(letters):
        return names[value - 1]
    if letters[0] == "S":
        return f"{value:09}"[: len(letters)]
    return f"{value % 100 if letters in ('yy', 'uu') else value:0{len(letters)}}"


def _shape(letters: str) -> str:
    if letters[0] in _UTC:
        return _ZONE
    widest = {"y": 4, "u": 4, "D": 3, "S": 9}.get(letters[0], 2)
    return "|".join(_names(letters)) or f"[0-9]{{1,{2 if letters == 'yy' else widest}}}+"


def _read(letters: str, text: str) -> int:
    if letters[0] in _UTC:
        digits = text[1:].replace(":", "").ljust(4, "0")
        return (int(digits[:2]) * 60 + int(digits[2:])) * (-60 if text[0] == "-" else 60)
    if names := _names(letters):
        return names.index(text) + 1
    if letters[0] == "S":
        return int(text.ljust(9, "0"))
    return int(text) + (2000 if letters in ("yy", "uu") else 0)


class TimeFormat:
    def __init__(self, pattern: str) -> None:
        check_length(pattern, "format", MAX_FORMAT_LENGTH)
        # Each piece is a run of pattern letters, or else fixed text.
        self._pieces: list[tuple[str, str]] = []
        for token in re.finditer(_TOKEN, pattern):
            text = token[0]
            if text in "'[]{}#" or (token[1] and token[1] not in _FIELDS and token[1] not in _UTC):
                letters = " ".join([*_FIELDS, *_UTC])
                raise BadValueError(f"a format may use the letters {letters}, and 'quoted text'")
            if text[0] == "'":
                text = text[1:-1].replace("''", "'") or "'"
            self._pieces.append((text, "") if token[1] else ("", text))
        shapes = (f"({_shape(run)})" if run else re.escape(fixed) for run, fixed in self._pieces)
        self._shape = re.compile("".join(shapes))

    def write(self, nanos: int) -> str:
        on_calendar(nanos)
        return "".join(_written(run, nanos) if run else fixed for run, fixed in self._pieces)

    def read(self, text: str, is_lenient: bool = False) -> Timestamp | None:
        """Lenient is SimpleDateFormat's way: text may follow, and 30 February rolls over."""
        found = self._shape.match(text) if is_lenient else self._shape.fullmatch(text)
        if found is None:
            return None
        runs = [run for run, _ in self._pieces if run]
        fields = {run[0]: _read(run, part) for run, part in zip(runs, found.groups(), strict=True)}
        try:
            return _assembled(fields, is_lenient)
        except FieldError:
            return None


def _assembled(fields: dict[str, int], is_lenient: bool) -> Timestamp | None:
    year, month, day = (
        fields.get("y", fields.get("u", 1970)),
        fields.get("M", 1),
        fields.get("d", 1),
    )
    hour = fields.get("H", fields.get("h", 0) % 12 + 12 * (fields.get("a") == 2))
    minute, second = fields.get("m", 0), fields.get("s", 0)
    if is_lenient:
        year, month = year + (month - 1) // 12, (month - 1) % 12 + 1
    elif not 1 <= day <= 31 or hour > 23 or minute > 59 or second > 59:
        return None
    first = days_from_civil(year, month, 1) * NS_PER_DAY
    start = first + (day - 1) * NS_PER_DAY
    start = start if is_lenient else min(start, last_day(first))
    offset = sum(fields.get(letter, 0) for letter in _UTC)
    seconds = (((fields.get("D", 1) - 1) * 24 + hour) * 60 + minute) * 60 + second - offset
    return Timestamp(start + seconds * NS_PER_SECOND + fields.get("S", 0))


@lru_cache(64)
def time_format(pattern: str) -> TimeFormat:
    return TimeFormat(pattern)
