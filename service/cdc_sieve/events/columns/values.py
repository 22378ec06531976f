"""Column values in Python.

Besides the classes here, a value is None, bool, int, float, Decimal, str, bytes, a list (ARRAY)
or a dict (MAP, ROW). Times are integers, because `datetime` holds neither nanoseconds nor what
databases allow: `24:00:00`, negative times, infinity.
"""

from collections.abc import Callable
from typing import Any, Final

# Decoded JSON in which a fraction is a Decimal.
type Json = Any
type Value = Any
type Reader = Callable[[Json], Value]

NS_PER_US: Final = 1_000
NS_PER_MS: Final = 1_000_000
NS_PER_SECOND: Final = 1_000_000_000
NS_PER_DAY: Final = 86_400_000_000_000

# Plus or minus this is PostgreSQL's infinity, as a Date and as a Timestamp.
INFINITY: Final = 10**40
# MySQL's `0000-00-00`, which Canal passes on. Like the infinities, it is on no calendar and has
# `abs(value) >= INFINITY`; as in MySQL, it is less than every date.
ZERO_DATE: Final = -INFINITY - 1


class Date(int):
    """Days since 1970-01-01."""

    __slots__ = ()


class Time(int):
    """Nanoseconds since midnight."""

    __slots__ = ()


class Timestamp(int):
    """Nanoseconds since the epoch: in UTC if the column has a zone, else as if in UTC."""

    __slots__ = ()
