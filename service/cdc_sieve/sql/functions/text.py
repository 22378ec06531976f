"""Functions and operators on text. Positions count code points, from 1."""

import operator
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Final

from cdc_sieve.events.columns.types import UNTYPED, ColumnType, Kind
from cdc_sieve.sql import patterns
from cdc_sieve.sql.expressions import Expression, Operation, apply
from cdc_sieve.sql.functions.signatures import Function, plain, special, typed
from cdc_sieve.sql.limits import ELEMENT_BYTES, check_steps, growing, hold, hold_text, paced
from cdc_sieve.sql.rendering import as_text, joined
from cdc_sieve.sql.syntax import Node
from cdc_sieve.sql.types import BOOLEAN, BYTES, INT, STRING, array_of, require

_DECIMAL: Final = r"[-+]?([0-9]++\.?[0-9]*+|\.[0-9]++)([eE][-+]?[0-9]++)?"
_STRIPS: Final = {"LEADING": str.lstrip, "TRAILING": str.rstrip}


def like(node: Node, operands: Sequence[Expression]) -> Expression:
    """The pattern is an expression of its own, so a constant one is compiled on load."""
    matcher_of = patterns.like if "LIKE" in node.keywords else patterns.similar

    def prepare(*types: ColumnType) -> Operation:
        for type_ in types:
            require(type_, [Kind.STRING], "text")
        return Operation(STRING, matcher_of)

    def match(_: ColumnType, subject: ColumnType) -> Operation:
        require(subject, [Kind.STRING], "text")
        return Operation(BOOLEAN, operator.call)

    matcher = apply(operands[1].node, prepare, operands[1:])
    return apply(node, match, (matcher, operands[0]))


def trim(node: Node, operands: Sequence[Expression]) -> Expression:
    strip = _STRIPS.get(node.keywords[2], str.strip)

    def resolve(*types: ColumnType) -> Operation:
        for type_ in types:
            require(type_, [Kind.STRING], "text")
        return Operation(STRING, partial(_strip, strip))

    return apply(node, resolve, operands[::-1])


def _strip(strip: Callable[[str, str], str], text: str, characters: str = " ") -> str:
    check_steps(len(text) * len(characters))
    return strip(text, characters)


def _concat(*parts: str) -> str:
    hold_text(sum(map(len, parts)), *parts)
    return "".join(parts)


def _concat_bytes(*parts: bytes) -> bytes:
    hold(sum(map(len, parts)))
    return b"".join(parts)


def concatenation(*types: ColumnType) -> Operation:
    if all(type_.kind is Kind.BYTES for type_ in types):
        return Operation(BYTES, _concat_bytes)
    if any(type_.kind is Kind.ANY for type_ in types) and Kind.BYTES in {t.kind for t in types}:
        return Operation(UNTYPED, bytes)
    converters = [None if one.kind is Kind.STRING else partial(as_text, type_=one) for one in types]
    return Operation(STRING, _concat, converters)


def fitted(length: int, is_padded: bool, text: str) -> str:
    """The text as a CHAR(length) or a VARCHAR(length)."""
    width = length if is_padded else 0
    hold_text(width, text)
    return text[:length].ljust(width)


def _concat_ws(separator: str | None, *parts: str | None) -> str | None:
    if separator is None:
        return None
    return joined(separator, [part for part in parts if part is not None])


def _substring(text: str, start: int, length: int | None = None) -> str | None:
    if length is not None and length < 0:
        return None
    first = len(text) + start if start < 0 else max(start - 1, 0)
    if first < 0:
        return ""
    return text[first:] if length is None else text[first : first + length]


def _overlay(text: str, replacement: str, start: int, length: int | None = None) -> str:
    if not 0 < start <= len(text):
        return text
    length = len(replacement) if length is None else length
    rest = text[start - 1 + length :] if start + length <= len(text) and length > 0 else ""
    return text[: start - 1] + replacement + rest


def _locate(part: str, text: str, start: int = 1) -> int:
    return text.find(part, max(start - 1, 0)) + 1 if part else 1


def _instr(text: str, part: str, start: int = 1, count: int = 1) -> int | None:
    if count <= 0:
        return None
    if start < 0:
        found = _instr(text[::-1], part[::-1], -start, count)
        return found and len(text) + 2 - found - len(part)
    found = start
    for step in paced(range(min(count, len(text) + 1))):
        found = found and _locate(part, text, found + (step > 0))
        if not (found and part):
            break
    return found


def _pad(is_left: bool, text: str, length: int, padding: str) -> str | None:
    if length < 0 or not padding:
        return None
    hold(4 * length)
    # Here Flink counts UTF-16 units, of two bytes each.
    kept, pad = text.encode("utf-16-le")[: 2 * length], padding.encode("utf-16-le")
    missing = 2 * length - len(kept)
    filler = (pad * (missing // len(pad) + 1))[:missing]
    return (filler + kept if is_left else kept + filler).decode("utf-16-le", "replace")


def _repeat(text: str, count: int) -> str:
    hold_text(len(text) * count, text)
    return text * count if text and count > 0 else ""


def _replace(text: str, part: str, replacement: str) -> str:
    hold_text(len(text) + text.count(part) * (len(replacement) - len(part)), text, replacement)
    return text.replace(part, replacement)


def _split_index(text: str, separator: str, index: int) -> str | None:
    if not text or not 0 <= index <= len(text):
        return None
    hold(index * ELEMENT_BYTES)
    parts = text.split(separator or None, index + 1)
    return parts[index] if index < len(parts) else None


def _split(text: str, separator: str) -> list[str]:
    if not text:
        return []
    hold(text.count(separator) * ELEMENT_BYTES)
    return text.split(separator) if separator else list(text)


def _translate(text: str | None, characters: str | None, replacement: str | None) -> str | None:
    if not text or not characters:
        return text
    hold(len(characters) * ELEMENT_BYTES)
    hold_text(len(text), text, replacement or "")
    # Reversed, so that the first mention of a character wins.
    places = reversed(list(enumerate(characters)))
    return text.translate({ord(old): (replacement or "")[at : at + 1] for at, old in places})


def _initcap(text: str) -> str:
    return re.sub("[A-Za-z0-9]+", lambda word: word[0].capitalize(), text)


def _elt(index: int | None, *texts: str | None) -> str | None:
    return texts[index - 1] if index is not None and 1 <= index <= len(texts) else None


def _text_test(name: str, test: Callable[[str], object], claim: str) -> Function:
    summary = f"Whether it {claim}; FALSE for NULL"
    return plain(
        f"{name}(text)", BOOLEAN, lambda text: bool(text and test(text)), summary, takes_null=True
    )


FUNCTIONS: Final = (
    plain("CHAR_LENGTH|CHARACTER_LENGTH(text)", INT, len, "The number of characters"),
    plain("UPPER(text)", STRING, str.upper, "In upper case"),
    plain("LOWER(text)", STRING, str.lower, "In lower case"),
    plain(
        "INITCAP(text)",
        STRING,
        growing(16, _initcap),
        "Each ASCII word with a capital, then lower case",
    ),
    special(
        "TRIM([BOTH | LEADING | TRAILING] [characters FROM] text)",
        trim,
        "Without those characters, or spaces, at the ends",
    ),
    plain("BTRIM(text[, characters])", STRING, partial(_strip, str.strip), "Trimmed at both ends"),
    plain("LTRIM(text[, characters])", STRING, partial(_strip, str.lstrip), "Trimmed at the start"),
    plain("RTRIM(text[, characters])", STRING, partial(_strip, str.rstrip), "Trimmed at the end"),
    plain(
        "SUBSTRING|SUBSTR(text, start[, length])",
        STRING,
        _substring,
        "A part; a negative start counts from the end",
    ),
    plain("SUBSTRING(text FROM start[ FOR length])", STRING, _substring, "The same"),
    plain("LEFT(text, length)", STRING, lambda text, n: text[: max(n, 0)], "The first characters"),
    plain(
        "RIGHT(text, length)",
        STRING,
        lambda text, n: text[-n:] if n > 0 else "",
        "The last characters",
    ),
    plain(
        "OVERLAY(text PLACING replacement FROM start[ FOR length])",
        STRING,
        _overlay,
        "With that stretch replaced",
    ),
    plain("POSITION(part IN text[ FROM start])", INT, _locate, "Where the part first is, or 0"),
    plain("LOCATE(part, text[, start])", INT, _locate, "The same"),
    plain(
        "INSTR(text, part[, start[, count]])",
        INT,
        _instr,
        "Where the part is for the `count`th time, or 0",
    ),
    plain("STARTSWITH(text, part)", BOOLEAN, str.startswith, "Whether it begins with the part"),
    plain("ENDSWITH(text, part)", BOOLEAN, str.endswith, "Whether it ends with the part"),
    typed("CONCAT(value, ...)", concatenation, "The values joined; NULL if any is"),
    plain(
        "CONCAT_WS(separator, text, ...)",
        STRING,
        _concat_ws,
        "The texts that are not NULL, joined",
        takes_null=True,
    ),
    plain("LPAD(text, length, padding)", STRING, partial(_pad, True), "Padded in front, or cut"),
    plain("RPAD(text, length, padding)", STRING, partial(_pad, False), "Padded behind, or cut"),
    plain("REPEAT(text, count)", STRING, _repeat, "The text so many times"),
    plain("REVERSE(text)", STRING, lambda text: text[::-1], "Backwards"),
    plain("REPLACE(text, part, replacement)", STRING, _replace, "With every such part replaced"),
    plain(
        "TRANSLATE(text, characters, replacement)",
        STRING,
        _translate,
        "With each character swapped for the one at its place in `replacement`",
        takes_null=True,
    ),
    plain("SPLIT(text, separator)", array_of(STRING), _split, "An array of the pieces"),
    plain("SPLIT_INDEX(text, separator, index)", STRING, _split_index, "One piece, counted from 0"),
    plain("ELT(index, text, ...)", STRING, _elt, "One text, counted from 1", takes_null=True),
    _text_test("IS_DIGIT", str.isdecimal, "is all digits"),
    _text_test("IS_ALPHA", str.isalpha, "is all letters"),
    _text_test("IS_DECIMAL", lambda text: re.fullmatch(_DECIMAL, text), "spells a number"),
)
