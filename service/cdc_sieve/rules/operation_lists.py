"""Reads lists of operations, written as letters or as words."""

import re
from typing import Final

from cdc_sieve.events.operations import Op
from cdc_sieve.rules.diagnostics import quoted, unknown
from cdc_sieve.rules.nodes import Node
from cdc_sieve.rules.values import (
    Reading,
    ValueKind,
    any_case,
    as_words,
    list_schema,
)

OPERATION_WORDS: Final = {
    Op.CREATE: ("insert", "create"),
    Op.UPDATE: ("update",),
    Op.DELETE: ("delete",),
    Op.READ: ("snapshot", "read"),
    Op.TRUNCATE: ("truncate",),
    Op.MESSAGE: ("message",),
    Op.DDL: ("ddl",),
    Op.HEARTBEAT: ("heartbeat",),
    Op.TRANSACTION: ("transaction",),
}
OPERATION_SPELLINGS: Final[dict[str, frozenset[Op]]] = {
    **{
        word: frozenset({op})
        for op, words in OPERATION_WORDS.items()
        for word in (op.value, *words)
    },
    "none": frozenset(),
    "all": frozenset(Op),
}


def _read_operations(node: Node, reading: Reading) -> frozenset[Op]:
    words = list(as_words(node, reading.report, "operations such as u,d, or none"))
    distinct = {word.text.casefold() for word in words}
    for word in words:
        folded = word.text.casefold()
        if folded in ("none", "all") and len(distinct) > 1:
            reading.report.error(word.span, f"'{folded}' cannot stand beside other operations")
        elif folded not in OPERATION_SPELLINGS:
            reading.report.error(word.span, _unknown_operation(word.text))
    return frozenset(op for word in distinct for op in OPERATION_SPELLINGS.get(word, ()))


def _unknown_operation(text: str) -> str:
    for pieces in (re.split(r"[\s;|/]+", text.casefold()), list(text.casefold())):
        if len(set(pieces)) == len(pieces) and all(
            piece in OPERATION_SPELLINGS for piece in pieces
        ):
            return f"unknown operation {quoted(text)}; did you mean '{','.join(pieces)}'?"
    return unknown("operation", text, list(OPERATION_SPELLINGS))


_ANY_OPERATION: Final = "|".join(map(any_case, OPERATION_SPELLINGS))
OPERATIONS: Final = ValueKind(
    _read_operations,
    "list of operations",
    list_schema(
        {
            "type": "string",
            "pattern": rf"^[\s,]*({_ANY_OPERATION})(\s*,[\s,]*({_ANY_OPERATION}))*[\s,]*$",
            "examples": ["u,d", *OPERATION_SPELLINGS],
        }
    ),
)
