"""What can go wrong with a predicate. No message ever quotes a row value."""

from collections.abc import Iterable
from difflib import get_close_matches

from cdc_sieve.events.errors import RecordError


class SqlError(Exception):
    """The predicate is at fault in the characters `start` up to `end` of its text."""

    def __init__(self, message: str, start: int, end: int) -> None:
        super().__init__(message)
        self.message = message
        self.start = start
        self.end = end


class WrongTypeError(Exception):
    """An operation does not apply to its operands' types."""


class BadValueError(Exception):
    """An operation has no result for its operands' values."""


class LimitError(Exception):
    """An operation would take too much time or memory. TRY_CAST and ON ERROR do not hide it."""


class UndecidedError(RecordError):
    """A value that is needed is Debezium's placeholder. AND and OR may still decide without it."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message that offers the nearest spelling, or nothing if none is near."""
    spellings = {name.upper(): name for name in known}
    nearest = get_close_matches(word[:100].upper(), spellings, n=1)
    return f"; did you mean {spellings[nearest[0]]}?" if nearest else ""
