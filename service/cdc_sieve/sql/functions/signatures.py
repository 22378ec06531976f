"""How a built-in function is declared: its signature both checks calls and lists it in the docs.

In `SUBSTR(text, start[, length])`, brackets mark what may be left out and each word in lower case
is a key of `_PARAMETERS`. `, ...` repeats the parameter before it, and `A|B` names a synonym.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Final

from cdc_sieve.events.columns.types import ColumnType, Kind
from cdc_sieve.sql.casts import midnight, timestamp_or_null
from cdc_sieve.sql.expressions import Compute, Convert, Expression, Operation, Resolver, apply
from cdc_sieve.sql.syntax import Node
from cdc_sieve.sql.types import DATES, INTEGERS, NUMBERS, TEMPORALS, require

Build = Callable[[Node, Sequence[Expression]], Expression]

_INTEGER_NAMES: Final = ("integer", "start", "end", "length", "count", "index", "places", "group")
_TEXT_NAMES: Final = ("text", "part", "separator", "characters", "replacement", "padding")
_SPECIAL_TEXT_NAMES: Final = ("pattern", "format", "path", "charset", "zone", "key")

# The kinds that a parameter takes, and how a message names them.
_PARAMETERS: Final[dict[str, tuple[Sequence[Kind], str]]] = {
    **dict.fromkeys(_INTEGER_NAMES, (INTEGERS, "an integer")),
    **dict.fromkeys(_TEXT_NAMES + _SPECIAL_TEXT_NAMES, ((Kind.STRING,), "text")),
    **dict.fromkeys(("number", "double", "base"), (NUMBERS, "a number")),
    **dict.fromkeys(("value", "condition", "unit"), (tuple(Kind), "a value")),
    "bytes": ((Kind.BYTES, Kind.STRING), "bytes or text"),
    "moment": (TEMPORALS, "a date, time or timestamp"),
    "timestamp": ((*DATES, Kind.STRING), "a date or timestamp"),
    "json": ((Kind.STRING, Kind.MAP, Kind.ARRAY), "JSON text"),
    "array": ((Kind.ARRAY,), "an array"),
    "map": ((Kind.MAP,), "a map"),
    "collection": ((Kind.ARRAY, Kind.MAP), "an array or a map"),
}
_CONVERTERS: Final[dict[tuple[str, Kind], Convert]] = {
    **{(name, kind): float for name in ("double", "base") for kind in NUMBERS},
    ("bytes", Kind.STRING): str.encode,
    ("timestamp", Kind.DATE): midnight,
    ("timestamp", Kind.STRING): timestamp_or_null,
}


@dataclass(frozen=True)
class Signature:
    text: str

    @cached_property
    def names(self) -> list[str]:
        return self.text.partition("(")[0].split("|")

    @cached_property
    def _inside(self) -> str:
        return self.text.partition("(")[2]

    @cached_property
    def _parameters(self) -> list[str]:
        return re.findall("[a-z]+", self._inside)

    def parameters(self, count: int) -> list[str]:
        """The parameter that each of so many arguments is given for."""
        return (self._parameters + self._parameters[-1:] * count)[:count]

    def separators(self, count: int) -> list[str]:
        """The commas or words between so many arguments."""
        return (re.findall(",|[A-Z]+", self._inside) + [","] * count)[: max(count - 1, 0)]

    def accepts(self, count: int, separators: Sequence[str]) -> bool:
        least = len(re.findall("[a-z]+", self._inside.partition("[")[0]))
        most = count if "..." in self._inside else len(self._parameters)
        return least <= count <= most and list(separators) == self.separators(count)


@dataclass(frozen=True)
class Function:
    signature: Signature
    summary: str
    build: Build


def special(signature: str, build: Build, summary: str) -> Function:
    """A function that builds its own closure, for instance to leave an argument unevaluated."""
    return Function(Signature(signature), summary, build)


def typed(signature: str, resolve: Resolver, summary: str, takes_null: bool = False) -> Function:
    """A function whose result type or method depends on its arguments' types.

    A `unit` is a word, not a value: it is handed to `resolve` ahead of the other arguments' types.
    """
    shape = Signature(signature)

    def build(node: Node, arguments: Sequence[Expression]) -> Expression:
        pairs = list(zip(shape.parameters(len(arguments)), arguments, strict=True))
        units = [argument.run(()) for name, argument in pairs if name == "unit"]
        names = [name for name, _ in pairs if name != "unit"]
        operands = [argument for name, argument in pairs if name != "unit"]
        return apply(node, partial(_checked, partial(resolve, *units), names), operands, takes_null)

    return Function(shape, summary, build)


def plain(
    signature: str,
    result: ColumnType,
    compute: Compute,
    summary: str,
    takes_null: bool = False,
    **prepare: Convert,
) -> Function:
    """A function of values. `prepare` compiles a parameter, such as a pattern, beforehand."""

    def resolve(*types: ColumnType) -> Operation:
        names = Signature(signature).parameters(len(types))
        return Operation(result, compute, [prepare.get(name) for name in names])

    return typed(signature, resolve, summary, takes_null)


def _checked(resolve: Resolver, names: Sequence[str], *types: ColumnType) -> Operation:
    for name, type_ in zip(names, types, strict=True):
        require(type_, *_PARAMETERS[name])
    operation = resolve(*types)
    own = operation.converters or [None] * len(types)
    converters = [
        convert or _CONVERTERS.get((name, type_.kind))
        for convert, name, type_ in zip(own, names, types, strict=True)
    ]
    return Operation(operation.type, operation.compute, converters)
