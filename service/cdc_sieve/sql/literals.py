"""The values that a predicate spells out."""

import math
import re
from decimal import Decimal
from typing import Final

from cdc_sieve.events.columns.decimals import MAX_DIGITS
from cdc_sieve.events.columns.types import INTEGER_BITS, UNTYPED, ColumnType, Kind
from cdc_sieve.events.columns.values import NS_PER_DAY, NS_PER_MS, NS_PER_SECOND
from cdc_sieve.events.errors import FieldError
from cdc_sieve.sql.casts import converter
from cdc_sieve.sql.errors import suggestion
from cdc_sieve.sql.expressions import Expression, constant
from cdc_sieve.sql.syntax import Node, unquoted
from cdc_sieve.sql.types import BIGINT, BOOLEAN, BYTES, DOUBLE, STRING

TRUTHS: Final = {"TRUE": True, "FALSE": False, "NULL": None}

_TEMPORAL_WORDS: Final = ("DATE", "TIME", "TIMESTAMP")
# An interval is a number of months or of nanoseconds. Each field follows its separator.
_MONTH_FIELDS: Final = {"YEAR": ("", 12), "MONTH": ("-", 1)}
_NANOSECOND_FIELDS: Final = {
    "DAY": ("", NS_PER_DAY),
    "HOUR": (" ", 3600 * NS_PER_SECOND),
    "MINUTE": (":", 60 * NS_PER_SECOND),
    "SECOND": (":", NS_PER_SECOND),
}
_MULTIPLES: Final = {"QUARTER": ("MONTH", 3), "WEEK": ("DAY", 7)}


def literal(node: Node) -> Expression:
    first, last = node.words[0], node.words[-1]
    if len(node.words) == 2:
        return _prefixed(node, first.upper(), unquoted(last))
    if first[0] == "'":
        return constant(node, STRING, unquoted(first))
    if first[-1] == "'":
        return constant(node, STRING, _unicode(node, unquoted(first[2:])))
    if first.upper() in TRUTHS:
        truth = TRUTHS[first.upper()]
        return constant(node, UNTYPED if truth is None else BOOLEAN, truth)
    return _number(node, first)


def _number(node: Node, text: str) -> Expression:
    if len(text) > 2 * MAX_DIGITS or ("E" in text.upper() and math.isinf(float(text))):
        raise node.error("the number is out of range")
    if "E" in text.upper():
        return constant(node, DOUBLE, float(text))
    whole, _, fraction = text.partition(".")
    for kind in () if fraction else (Kind.INT, Kind.BIGINT):
        if int(whole).bit_length() < INTEGER_BITS[kind]:
            return constant(node, ColumnType(kind), int(whole))
    precision = max(len(whole.lstrip("0")), 1) + len(fraction)
    return constant(node, ColumnType(Kind.DECIMAL, precision, len(fraction)), Decimal(text))


def _unicode(node: Node, text: str) -> str:
    escapes = r"\\(?:\\|([0-9A-Fa-f]{4})|\+([0-9A-Fa-f]{6}))"
    try:
        units = re.sub(escapes, lambda found: chr(int(found[1] or found[2] or "5c", 16)), text)
        return units.encode("utf-16", "surrogatepass").decode("utf-16")
    except ValueError:
        raise node.error("the escapes spell no Unicode text") from None


def _prefixed(node: Node, word: str, text: str) -> Expression:
    if word == "X" and re.fullmatch("([0-9A-Fa-f]{2})*", text):
        return constant(node, BYTES, bytes.fromhex(text))
    if word == "X":
        raise node.error("a binary literal holds pairs of hexadecimal digits")
    if word not in _TEMPORAL_WORDS:
        hint = suggestion(word, _TEMPORAL_WORDS) or "; is an operator missing?"
        raise node.error(f"unexpected text after {node.words[0]}{hint}")
    fraction = re.search(r"\.(\d{1,9})", text)
    type_ = ColumnType(Kind[word], None if word == "DATE" else len(fraction[1]) if fraction else 0)
    try:
        return constant(node, type_, converter(STRING, type_)(text))
    except FieldError as error:
        raise node.error(str(error)) from None


def interval(node: Node) -> tuple[str, Expression]:
    """A unit and an amount of it. The unit is MONTH, DAY, or NANOSECOND for anything finer."""
    if node.words[-1].endswith("'"):
        raise node.error("the unit goes after the quotes, as in INTERVAL '1' DAY")
    names = [name.rstrip("S") for name in re.findall("[A-Z]+", node.keywords[-1]) if name != "TO"]
    first, multiple = _MULTIPLES.get(names[0], (names[0], 1))
    last = first if len(names) == 1 else names[1]
    fields = _MONTH_FIELDS if first in _MONTH_FIELDS else _NANOSECOND_FIELDS
    order = list(fields)
    used = order[order.index(first) : order.index(last) + 1] if last in order else []
    if not used:
        raise node.error(f"an interval cannot run from {names[0]} to {last}")
    shape = r"([-+]?)(\d{1,18})" + "".join(rf"{fields[name][0]}(\d\d?)" for name in used[1:])
    fraction = r"(?:\.(\d{1,9}))?" if last == "SECOND" else "()"
    found = re.fullmatch(shape + fraction, unquoted(node.words[-2]).strip(), re.ASCII)
    if found is None:
        example = "1" + "".join(f"{fields[name][0]}02" for name in used[1:])
        raise node.error(f"expected an amount such as '{example}'")
    sign, *amounts, digits = found.groups("")
    total = sum(int(amount) * fields[name][1] for amount, name in zip(amounts, used, strict=True))
    # Flink's intervals hold milliseconds.
    total = multiple * (total + int(digits.ljust(9, "0")) // NS_PER_MS * NS_PER_MS)
    if (sign == "-") != (node.words[1] == "-"):
        total = -total
    if last == "DAY":
        return "DAY", constant(node, BIGINT, total // NS_PER_DAY)
    return "MONTH" if fields is _MONTH_FIELDS else "NANOSECOND", constant(node, BIGINT, total)
