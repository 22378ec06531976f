"""Problems in a user's file, gathered and shown with the characters at fault."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Final, Literal, NamedTuple

MAX_ERRORS: Final = 200
_EXCERPT_WIDTH: Final = 120
_QUOTED_WIDTH: Final = 80


class Span(NamedTuple):
    """Character offsets into a file's text."""

    start: int
    end: int


class Problem(NamedTuple):
    """`line` and `column` count from 1, and are 0 where the problem has none."""

    origin: str
    line: int
    column: int
    severity: Literal["error", "warning"]
    message: str
    excerpt: str = ""
    carets: str = ""

    @property
    def headline(self) -> str:
        place = ":".join(str(part) for part in (self.origin, self.line, self.column) if part)
        return printable(f"{place}: {self.severity}: {self.message}")

    def __str__(self) -> str:
        if not self.excerpt:
            return self.headline
        number = f"{self.line:>4}"
        return f"{self.headline}\n{number} | {self.excerpt}\n{' ' * len(number)} | {self.carets}"


class RulesError(Exception):
    """A file cannot be used. `str()` gives every problem, in the file's order."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(problems)
        self.problems = tuple(problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def file_error(origin: str, message: str) -> RulesError:
    return RulesError([Problem(origin, 0, 0, "error", message)])


class Report:
    """Collects the problems of one file. Spans refer to `text`, which has no BOM and no CRs."""

    def __init__(self, text: str, origin: str) -> None:
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.origin = origin
        self.error_count = 0
        self._errors: set[Problem] = set()
        self._warnings: set[Problem] = set()

    def error(self, span: Span | None, message: str) -> None:
        self.error_count += 1
        self._errors.add(self._problem("error", span, message))
        if len(self._errors) >= MAX_ERRORS:
            last = Problem(self.origin, 0, 0, "error", f"stopped after {MAX_ERRORS} errors")
            raise RulesError([*sorted(self._errors), last])

    def fatal(self, span: Span | None, message: str) -> RulesError:
        """The exception to raise for an error past which the file cannot be read."""
        return RulesError(sorted({*self._errors, self._problem("error", span, message)}))

    def warn(self, span: Span | None, message: str) -> None:
        self._warnings.add(self._problem("warning", span, message))

    def raise_errors(self) -> None:
        if self._errors:
            raise RulesError(sorted(self._errors))

    @property
    def warnings(self) -> tuple[Problem, ...]:
        return tuple(sorted(self._warnings))

    def line_of(self, span: Span) -> int:
        return bisect_right(self._line_starts, span.start)

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self._lines[:-1]), initial=0))

    def _problem(
        self, severity: Literal["error", "warning"], span: Span | None, message: str
    ) -> Problem:
        if span is None:
            return Problem(self.origin, 0, 0, severity, message)
        line = self.line_of(span)
        column = span.start - self._line_starts[line - 1]
        left = column - _EXCERPT_WIDTH // 2 if column > _EXCERPT_WIDTH * 3 // 4 else 0
        excerpt = printable(self._lines[line - 1][left : left + _EXCERPT_WIDTH]).rstrip()
        width = max(1, min(span.end - span.start, len(excerpt) - (column - left)))
        carets = " " * (column - left) + "^" * width
        return Problem(self.origin, line, column + 1, severity, message, excerpt, carets)


def printable(text: str) -> str:
    """`text` on one line, at its own length, with nothing that a terminal would obey."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in text)


def quoted(text: str) -> str:
    return f"'{text}'" if len(text) <= _QUOTED_WIDTH else f"'{text[:_QUOTED_WIDTH]}...'"


def one_of(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} or {last}" if others else last


def nearest(word: str, valid: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    spellings = {spelling.casefold(): spelling for spelling in valid}
    typed = word[:_QUOTED_WIDTH].casefold()
    close = get_close_matches(typed, spellings, n=1, cutoff=0.65)
    close = close or [name for name in spellings if len(typed) > 2 and typed in name]
    return spellings[close[0]] if close else None


def unknown(what: str, word: str, valid: Sequence[str]) -> str:
    """Say that `word` is no `what`, with the nearest spelling or else all of them."""
    guess = nearest(word, valid)
    advice = f"did you mean '{guess}'?" if guess else f"use {one_of(valid)}"
    return f"unknown {what} {quoted(word)}; {advice}"
