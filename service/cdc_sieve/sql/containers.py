"""Making arrays, maps and rows, and reaching into them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from cdc_sieve.events.columns.types import UNTYPED, ColumnType, Kind
from cdc_sieve.sql import logic
from cdc_sieve.sql.comparison import comparer
from cdc_sieve.sql.errors import WrongTypeError, suggestion
from cdc_sieve.sql.expressions import Expression, Operation, apply
from cdc_sieve.sql.limits import paced
from cdc_sieve.sql.syntax import Node
from cdc_sieve.sql.types import CONTAINERS, INTEGERS, array_of, element_of, require


def array(node: Node, elements: Sequence[Expression]) -> Expression:
    element, elements = logic.unified(node, elements)
    operation = Operation(array_of(element), lambda *values: list(values))
    return apply(node, lambda *_: operation, elements, takes_null=True)


def map_(node: Node, items: Sequence[Expression]) -> Expression:
    if len(items) % 2:
        raise node.error("MAP takes keys and values in pairs")
    keys, values = array(node, items[::2]), array(node, items[1::2])
    return apply(node, map_from_arrays, (keys, values))


def map_from_arrays(keys: ColumnType, values: ColumnType) -> Operation:
    def build(names: list[Any], members: list[Any]) -> dict[Any, Any]:
        if any(isinstance(name, list | dict) for name in names):
            raise WrongTypeError("the key of a map cannot be an array, a map or a row")
        return dict(paced(zip(names, members, strict=True)))

    return Operation(ColumnType(Kind.MAP, key=element_of(keys), element=element_of(values)), build)


def row(node: Node, members: Sequence[Expression]) -> Expression:
    fields = tuple((f"EXPR${at}", member.type) for at, member in enumerate(members))
    names = [name for name, _ in fields]
    operation = Operation(
        ColumnType(Kind.ROW, fields=fields), lambda *values: dict(zip(names, values, strict=True))
    )
    return apply(node, lambda *_: operation, members, takes_null=True)


def field(node: Node, container: Expression, name: str) -> Expression:
    return apply(node, partial(_field, name), [container])


def _field(name: str, container: ColumnType) -> Operation:
    require(container, (Kind.ROW, Kind.MAP), f"a row or a map before .{name}")
    member = element_of(container)
    if container.kind is Kind.ROW:
        fields = dict(container.fields)
        if name not in fields:
            raise WrongTypeError(f"the row has no field {name}{suggestion(name, fields)}")
        member = fields[name]
    elif container.key:
        require(container.key, [Kind.STRING], f"a map with text keys before .{name}")
    return Operation(member, lambda members: members.get(name))


def index(node: Node, container: Expression, key: Expression) -> Expression:
    name = key.run(()) if key.is_constant else None
    if container.type.kind is Kind.ROW and isinstance(name, str):
        return field(node, container, name)
    if container.type.kind is Kind.ARRAY and isinstance(name, int) and name < 1:
        raise key.node.error("the first element of an array is number 1")
    return apply(node, _index, (container, key))


def _index(container: ColumnType, key: ColumnType) -> Operation:
    require(container, (Kind.ARRAY, Kind.MAP), "an array or a map")
    if container.kind is Kind.ARRAY:
        require(key, INTEGERS, "an integer as the index of an array")
        return Operation(element_of(container), _element_at)
    if key.kind in CONTAINERS:
        raise WrongTypeError(f"the key of a map cannot be of type {key.kind.value}")
    declared = container.key or UNTYPED
    kinds = {declared.kind, key.kind}
    if len(kinds) == 1 or kinds.issubset(INTEGERS):
        return Operation(element_of(container), dict.get)
    if Kind.STRING in kinds and Kind.ANY not in kinds and key.kind is not Kind.STRING:
        raise WrongTypeError(f"expected text as the key of this map, not {key.kind.value}")
    equal = comparer("=", declared, key)

    def search(entries: dict[Any, Any], wanted: object) -> Any:
        found = (
            value for name, value in entries.items() if name is not None and equal(name, wanted)
        )
        return next(found, None)

    return Operation(element_of(container), search)


def _element_at(values: list[Any], position: int) -> Any:
    return values[position - 1] if 1 <= position <= len(values) else None
