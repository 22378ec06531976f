"""Finding the function that a call names."""

from collections.abc import Callable, Mapping
from typing import Final

from cdc_sieve.sql import calendar
from cdc_sieve.sql.errors import SqlError, suggestion
from cdc_sieve.sql.expressions import Expression, constant
from cdc_sieve.sql.functions import documents, users
from cdc_sieve.sql.functions.catalog import BY_NAME
from cdc_sieve.sql.syntax import Node
from cdc_sieve.sql.types import BOOLEAN, STRING

_CLOCK_WORDS: Final = (
    "CURRENT_DATE",
    "CURRENT_TIME",
    "CURRENT_TIMESTAMP",
    "LOCALTIME",
    "LOCALTIMESTAMP",
)
_CLOCK_CALLS: Final = (*_CLOCK_WORDS, "NOW", "CURRENT_ROW_TIMESTAMP", "PROCTIME", "UNIX_TIMESTAMP")
_RANDOM_CALLS: Final = ("RAND", "RAND_INTEGER", "RANDOM", "UUID")
_OTHER_DIALECTS: Final = {
    "NVL": "IFNULL",
    "LENGTH": "CHAR_LENGTH",
    "LEN": "CHAR_LENGTH",
    "SIZE": "CARDINALITY",
    "ARRAY_LENGTH": "CARDINALITY",
    "REGEXP_LIKE": "REGEXP",
    "DATEDIFF": "TIMESTAMPDIFF",
    "DATE_ADD": "TIMESTAMPADD",
    "DATE_TRUNC": "FLOOR",
    "JSON_EXTRACT": "JSON_VALUE",
}


class Calls:
    """The user's functions come first, so that a new built-in one never takes over a name."""

    def __init__(
        self,
        compile_: Callable[[Node], Expression],
        functions: Mapping[str, Callable[..., object]],
    ) -> None:
        self._compile = compile_
        self._functions = functions
        self._spellings = {name.upper(): name for name in functions}

    def bare(self, node: Node) -> Expression | None:
        """What a name without parentheses means, if not a column."""
        word = node.words[0]
        if word.upper() in _CLOCK_WORDS:
            raise _unrepeatable(node, "reads the clock")
        if word == "UNKNOWN":
            return constant(node, BOOLEAN, None)
        return BY_NAME["PI"][0].build(node, ()) if word == "PI" else None

    def call(self, node: Node) -> Expression:
        name, _, *separators, _ = node.keywords
        arguments = [part for part in node.parts if part.kind != "clause"]
        clauses = node.parts[len(arguments) :]
        own = node.words[0] if node.words[0] in self._functions else self._spellings.get(name)
        if clauses and (own or name not in documents.CLAUSES):
            raise clauses[0].error(f"unexpected {clauses[0].words[0]} in {node.words[0]}")
        if own is not None:
            if set(separators) - {","}:
                raise node.error(f"the arguments of {own} are separated by commas")
            operands = [self._compile(argument) for argument in arguments]
            return users.call(node, own, self._functions[own], operands)
        for function in BY_NAME.get(name, ()):
            if function.signature.accepts(len(arguments), separators):
                parameters = function.signature.parameters(len(arguments))
                operands = [
                    _unit(argument) if parameter == "unit" else self._compile(argument)
                    for parameter, argument in zip(parameters, arguments, strict=True)
                ]
                defaults = [self._compile(part) for clause in clauses for part in clause.parts]
                return function.build(node, operands + defaults)
        raise self._refusal(node, name)

    def _refusal(self, node: Node, name: str) -> SqlError:
        if name in BY_NAME and (node.parts or name not in _CLOCK_CALLS):
            forms = " or ".join(function.signature.text for function in BY_NAME[name])
            return node.error(f"expected {forms}")
        if name in _CLOCK_CALLS:
            return _unrepeatable(node, "reads the clock")
        if name in _RANDOM_CALLS:
            return _unrepeatable(node, "is random")
        known = [*self._functions, *BY_NAME, "CAST", "TRY_CAST"]
        hint = suggestion(_OTHER_DIALECTS.get(name, name), known)
        written = node.words[0]
        return SqlError(f"unknown function {written}{hint}", node.start, node.start + len(written))


def _unrepeatable(node: Node, reason: str) -> SqlError:
    return node.error(
        f"{node.words[0]} {reason}, so a row could match when it is written "
        "and not when it is deleted; use a fixed value"
    )


def _unit(node: Node) -> Expression:
    word = node.text.upper().removeprefix("SQL_TSI_")
    unit = word if word in calendar.UNITS else word.removesuffix("S")
    if unit not in calendar.UNITS:
        hint = suggestion(word, calendar.UNITS)
        raise node.error(f"expected a unit such as DAY, without quotes{hint}")
    return constant(node, STRING, unit)
