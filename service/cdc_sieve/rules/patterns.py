"""The name of an entry: exact, a glob or a /regex/. None of them can backtrack without bound."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Final, Literal, NamedTuple

Matcher = Callable[[str], object]

_REGEX_TOKEN: Final = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]|.", re.DOTALL)


class Pattern(NamedTuple):
    """`body` is `text` without the slashes of a regex."""

    text: str
    kind: Literal["exact", "glob", "regex"]
    body: str


def read_pattern(text: str) -> Pattern:
    """ValueError if it is a regex that cannot be used."""
    if not text.startswith("/"):
        return Pattern(text, "glob" if "*" in text or "?" in text else "exact", text)
    if len(text) < 3 or not text.endswith("/"):
        raise ValueError("a regex stands between two slashes, with no flags after them")
    regex_matcher(text[1:-1], ignore_case=False)
    return Pattern(text, "regex", text[1:-1])


def glob_matcher(glob: str) -> Matcher:
    only_wildcards = glob.replace("[", "[[]")
    # Looking for fixed text first spares most globs from ever being compiled.
    fixed = max(re.split(r"[*?]", glob), key=len)
    return lambda name: fixed in name and fnmatchcase(name, only_wildcards)


def regex_matcher(regex: str, *, ignore_case: bool) -> Matcher:
    """Matches whole names, as Kafka's and Debezium's patterns do."""
    import re2

    options = re2.Options()
    options.log_errors = False
    options.case_sensitive = not ignore_case
    try:
        fullmatch = re2.compile(regex.encode(), options).fullmatch
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise ValueError(f"not a valid RE2 regex ({reason})") from None
    return lambda name: fullmatch(name.encode(errors="replace"))


def regex_parts(regex: str) -> list[str]:
    """Split at the escaped dots outside any group; a choice at the top is left whole."""
    parts, depth = [""], 0
    for token in _REGEX_TOKEN.findall(regex):
        depth += (token == "(") - (token == ")")
        if depth == 0 and token == "|":
            return [regex]
        if depth == 0 and token in (r"\.", "[.]"):
            parts.append("")
        else:
            parts[-1] += token
    return parts


def without_anchors(regex: str) -> str:
    """The regex of one part, made fit to stand among others."""
    return "".join(token for token in _REGEX_TOKEN.findall(regex) if token not in ("^", "$"))
