"""Column values in Python.

Besides the classes here, a value is None, bool, int, float, Decimal, str, bytes, a list (ARRAY)
or a dict (MAP, ROW). Times are integers, because `datetime` holds neither nanoseconds nor what
databases allow: `24:00:00`, negative times, infinity.
"""

from typing import Final

# Plus or minus this is PostgreSQL's infinity, as a Date and as a Timestamp.
INFINITY: Final = 10**40


class Date(int):
    """Days since 1970-01-01."""

    __slots__ = ()


class Time(int):
    """Nanoseconds since midnight."""

    __slots__ = ()


class Timestamp(int):
    """Nanoseconds since the epoch: in UTC if the column has a zone, else as if in UTC."""

    __slots__ = ()
