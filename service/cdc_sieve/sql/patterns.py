"""LIKE, SIMILAR TO and Java's regular expressions, on RE2 so that matching takes linear time."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Final

from cdc_sieve.sql.errors import BadValueError

Matcher = Callable[[str], bool]

# Patterns that come from a column are compiled as they turn up.
_CACHED: Final = 64
_LINE_ENDS: Final = r"\n\r\x{85}\x{2028}\x{2029}"
_POSIX: Final = "Lower Upper ASCII Alpha Digit Alnum Punct Graph Print Blank Cntrl XDigit Space"
# Java's classes that RE2 lacks or fills differently, as they are written between brackets.
_JAVA_CLASSES: Final = {
    r"\s": "[:space:]",
    r"\S": "[:^space:]",
    r"\h": r"\t\p{Zs}\x{180e}",
    r"\v": rf"\x0b\f{_LINE_ENDS}",
    **{rf"\p{{{name}}}": f"[:{name.lower()}:]" for name in _POSIX.split()},
    **{rf"\P{{{name}}}": f"[:^{name.lower()}:]" for name in _POSIX.split()},
}
_JAVA_TOKEN: Final = r"(?s)\\Q.*?(?:\\E|\Z)|\\[pP]\{\w+\}|\\u[0-9a-fA-F]{4}|\\.|\[\^?\]?|&&|."
_SIMILAR_CLASS: Final = r"\[:(ALPHA|UPPER|LOWER|DIGIT|SPACE|WHITESPACE|ALNUM):\]"


def _compiled(pattern: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        # After the colon RE2 quotes the pattern, which may be a row's value.
        reason = bytes(error.args[0]).decode(errors="replace").partition(":")[0]
        if reason in (
            "invalid perl operator",
            "invalid escape sequence",
            "bad repetition operator",
        ):
            reason += " (lookaround, backreferences and possessive quantifiers are not supported)"
        raise BadValueError(f"the pattern is not valid: {reason}") from None


def _from_java(pattern: str, end_of_text: str) -> str:
    flags = "".join(re.findall(r"\(\?([a-z]+)[-:)]", pattern))
    outside = {
        ".": "." if "s" in flags else f"[^{_LINE_ENDS}]",
        "$": "$" if "m" in flags else end_of_text,
        r"\Z": end_of_text,
    }
    pieces = []
    in_class = False
    for token in re.findall(_JAVA_TOKEN, pattern):
        if in_class and (token[0] == "[" or token == "&&"):
            raise BadValueError("the pattern nests or intersects classes, which is not supported")
        piece = token if in_class else outside.get(token, token)
        if token in _JAVA_CLASSES:
            piece = _JAVA_CLASSES[token] if in_class else f"[{_JAVA_CLASSES[token]}]"
        elif token.startswith(r"\u"):
            piece = rf"\x{{{token[2:]}}}"
        elif token.startswith((r"\p{Is", r"\P{Is")):
            piece = token.replace("Is", "", 1)
        pieces.append(piece)
        in_class = token[0] == "[" or (in_class and token != "]")
    return "".join(pieces)


@lru_cache(_CACHED)
def regex(pattern: str) -> Any:
    """For functions that use the text of a match."""
    return _compiled(_from_java(pattern, "$"))


@lru_cache(_CACHED)
def searcher(pattern: str) -> Matcher:
    """Whether the pattern occurs. Java's `$` also matches before a final line break."""
    search = _compiled(_from_java(pattern, rf"(?:(?:\r\n|[{_LINE_ENDS}])?$)")).search
    return lambda text: search(text.encode()) is not None


def _whole_matcher(pattern: str) -> Matcher:
    fullmatch = _compiled(f"(?s){pattern}").fullmatch
    return lambda text: fullmatch(text.encode()) is not None


def _scanned(pattern: str, escape: str | None, special: str) -> list[tuple[str, bool]]:
    """Each character, and whether it was escaped."""
    if escape is not None and len(escape) != 1:
        raise BadValueError("ESCAPE takes one character")
    scanned = []
    characters = iter(pattern)
    for character in characters:
        is_escaped = character == escape
        meant = next(characters, None) if is_escaped else character
        if meant is None or (is_escaped and meant not in special + character):
            raise BadValueError(f"the escape character must be followed by itself or by {special}")
        scanned.append((meant, is_escaped))
    return scanned


def _literally(character: str) -> str:
    return character if character.isalnum() else rf"\x{{{ord(character):x}}}"


@lru_cache(_CACHED)
def like(pattern: str, escape: str | None = None) -> Matcher:
    scanned = _scanned(pattern, escape, "%_")
    wildcards = {("%", False): ".*", ("_", False): "."}
    fixed = "".join(item[0] for item in scanned if item not in wildcards)
    shape = re.sub("x+", "x", "".join(item[0] if item in wildcards else "x" for item in scanned))
    if shape == "x%":
        return lambda text: text.startswith(fixed)
    if shape == "%x":
        return lambda text: text.endswith(fixed)
    if shape == "%x%":
        return lambda text: fixed in text
    return _whole_matcher("".join(wildcards.get(item) or _literally(item[0]) for item in scanned))


@lru_cache(_CACHED)
def similar(pattern: str, escape: str | None = None) -> Matcher:
    """As in Flink, and unlike the standard, a dot matches any character."""
    pattern = re.sub(_SIMILAR_CLASS, lambda found: found[0].lower().replace("white", ""), pattern)
    pieces = []
    depth = 0
    for character, is_escaped in _scanned(pattern, escape, "[]()|^-+*_%?{}"):
        if is_escaped or character in "\\$":
            pieces.append(_literally(character))
            continue
        depth += (character == "[") - (character == "]")
        pieces.append(character if depth else {"%": ".*", "_": "."}.get(character, character))
    return _whole_matcher(f"(?:{''.join(pieces)})")
