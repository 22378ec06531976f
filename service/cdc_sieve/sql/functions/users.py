"""Calling the user's own functions, with the standard library's values in and out."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Final

from cdc_sieve.events.columns.types import UNTYPED, ColumnType, Kind
from cdc_sieve.events.columns.values import INFINITY, NS_PER_DAY, NS_PER_US, Date, Time, Timestamp
from cdc_sieve.events.errors import RecordError
from cdc_sieve.sql.casts import day_of
from cdc_sieve.sql.errors import BadValueError
from cdc_sieve.sql.expressions import Convert, Expression, Operation, apply
from cdc_sieve.sql.syntax import Node
from cdc_sieve.sql.types import TYPE_OF_CLASS, element_of

_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND: Final = timedelta(microseconds=1)
_EARLIEST: Final = datetime.min.replace(tzinfo=UTC)
_LATEST: Final = datetime.max.replace(tzinfo=UTC)
# For subclasses, such as a member of an enum.
_PLAIN: Final[dict[type, Convert]] = {str: str.__str__, int: int, float: float, bytearray: bytes}


def call(
    node: Node, name: str, function: Callable[..., object], arguments: Sequence[Expression]
) -> Expression:
    _check_fit(node, name, function, len(arguments))
    types = [argument.type for argument in arguments]

    def invoke(_: object, *values: object) -> Any:
        given = list(map(_for_python, values, types, strict=False))
        try:
            result = function(*given)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - its message may quote the row
            raise RecordError(f"the function {name} raised {type(error).__name__}") from None
        return _from_python(result)

    # An operand that is no constant keeps the call from being made once, on load.
    each_row = Expression(node, UNTYPED, lambda row: None)
    operation = Operation(UNTYPED, invoke)
    return apply(node, lambda *_: operation, (each_row, *arguments), takes_null=True)


def _check_fit(node: Node, name: str, function: Callable[..., object], count: int) -> None:
    if inspect.iscoroutinefunction(function):
        raise node.error(f"{name} is async, and a predicate can only call a plain function")
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError as error:
        raise node.error(f"the call does not fit {name}: {error}") from None
    except ValueError:
        return  # Some functions written in C publish no signature.


def _datetime(nanos: int) -> datetime:
    if abs(nanos) >= INFINITY:
        return _LATEST if nanos > 0 else _EARLIEST
    return _EPOCH + nanos // NS_PER_US * _MICROSECOND


def _for_python(value: Any, type_: ColumnType) -> object:
    """Containers are copied, so a function cannot change what another one is given."""
    if isinstance(value, Timestamp):
        return _datetime(value).replace(tzinfo=None if type_.kind is Kind.TIMESTAMP else UTC)
    if isinstance(value, Date):
        return _datetime(value * NS_PER_DAY).date()
    if isinstance(value, Time):
        is_on_clock = 0 <= value < NS_PER_DAY
        return _datetime(value).time() if is_on_clock else value // NS_PER_US * _MICROSECOND
    if isinstance(value, list):
        return [_for_python(element, element_of(type_)) for element in value]
    if isinstance(value, dict):
        fields, element = dict(type_.fields), element_of(type_)
        return {
            _for_python(key, type_.key or UNTYPED): _for_python(member, fields.get(key, element))
            for key, member in value.items()
        }
    return value


def _nanos(moment: datetime) -> int:
    aware = moment.replace(tzinfo=moment.tzinfo or UTC)
    if aware in (_EARLIEST, _LATEST):
        return INFINITY if aware == _LATEST else -INFINITY
    return (aware - _EPOCH) // _MICROSECOND * NS_PER_US


def _from_python(value: object) -> Any:
    if type(value) in TYPE_OF_CLASS and not isinstance(value, list | dict):
        return value
    if isinstance(value, datetime):
        return Timestamp(_nanos(value))
    if isinstance(value, date):
        clock = time.max if value == date.max else time.min
        return day_of(_nanos(datetime.combine(value, clock)))
    if isinstance(value, time):
        return Time(_nanos(datetime.combine(_EPOCH, value)) % NS_PER_DAY)
    if isinstance(value, timedelta):
        return Time(value // _MICROSECOND * NS_PER_US)
    if isinstance(value, list | tuple | set | frozenset):
        return [_from_python(element) for element in value]
    if isinstance(value, Mapping):
        return {key: _from_python(member) for key, member in value.items()}
    for base, plain in _PLAIN.items():
        if isinstance(value, base):
            return plain(value)
    raise BadValueError(f"the function returned a {type(value).__name__}, which is no SQL value")
