"""LIKE, SIMILAR TO and Java's regular expressions, on RE2 so that matching takes linear time."""

import operator
import re
from collections.abc import Callable, Iterator
from functools import lru_cache, wraps
from typing import Any, Final

lazy import re2

from cdc_sieve.sql.errors import BadValueError
from cdc_sieve.sql.limits import check_length, check_steps, paced

Matcher = Callable[[str], bool]
AnyText = str | bytes

MAX_PATTERN_LENGTH: Final = 50_000

# Patterns that come from a column are compiled as they turn up, and each may grow to 8 MB.
_call_cached: Final = lru_cache(16)(operator.call)
_GROUPS_PER_STEP: Final = 16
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


class Regex:
    """`pattern` is in RE2's syntax, and `written` is what the user wrote for it."""

    def __init__(self, pattern: str, written: str, captures: bool = True) -> None:
        self._compiled = _compiled(pattern, captures)
        self.groups: int = self._compiled.groups
        places = min(_places(written), self._compiled.programsize)
        # Passing a group copies the spans of all groups.
        self._steps = places * (1 + self.groups // _GROUPS_PER_STEP)

    def search(self, text: AnyText) -> Any:
        check_steps(len(text) * self._steps)
        return self._compiled.search(text)

    def fullmatch(self, text: AnyText) -> Any:
        check_steps(len(text) * self._steps)
        return self._compiled.fullmatch(text)

    def matches(self, text: str) -> Iterator[Any]:
        """Finding each may take a look at all the rest of the text, as with `a.*b|a`."""
        check_steps(len(text) * self._steps)
        previous = None
        for found in paced(self._compiled.finditer(text)):
            # RE2's wrapper can report one empty match twice.
            if found.span() != previous:
                yield found
            previous = found.span()


def _places(pattern: str) -> int:
    """At most how many places in the pattern a search has to follow at once.

    A word can be in progress only as often as its first letter occurs in it.
    """
    pieces = re.findall(r"(?s)\\.|[^\W_]+|.", pattern.lower())
    places, times = sum(piece.count(piece[0]) for piece in pieces), 1
    for ends_group, most in re.findall(r"(\)?)\{(?:[0-9]+,)?([0-9]{1,4}),?\}", pattern):
        if ends_group:
            times *= int(most) + 1
        else:
            places += int(most)
    return places * times


def _compiled(pattern: str, captures: bool) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.never_capture = not captures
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
    finally:
        re2.purge()  # Its own cache would keep 128 of them.


def _cached[T](prepare: Callable[..., T]) -> Callable[..., T]:
    @wraps(prepare)
    def cached(pattern: str, *escape: str) -> Any:
        check_length(pattern, "pattern", MAX_PATTERN_LENGTH)
        return _call_cached(prepare, pattern, *escape)

    return cached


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


@_cached
def regex(pattern: str) -> Regex:
    """For functions that use the text of a match."""
    return Regex(_from_java(pattern, "$"), pattern)


@_cached
def searcher(pattern: str) -> Matcher:
    """Whether the pattern occurs. Java's `$` also matches before a final line break."""
    translated = _from_java(pattern, rf"(?:(?:\r\n|[{_LINE_ENDS}])?$)")
    search = Regex(translated, pattern, captures=False).search
    return lambda text: search(text.encode()) is not None


def _whole_matcher(pattern: str, written: str) -> Matcher:
    fullmatch = Regex(f"(?s){pattern}", written, captures=False).fullmatch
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


@_cached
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
    pieces = (wildcards.get(item) or _literally(item[0]) for item in scanned)
    return _whole_matcher("".join(pieces), pattern)


@_cached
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
    return _whole_matcher(f"(?:{''.join(pieces)})", pattern)
