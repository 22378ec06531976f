"""Functions on arrays, maps and rows."""

from collections.abc import Callable, Hashable, Iterable
from functools import cmp_to_key, partial
from typing import Any, Final

from cdc_sieve.events.columns.types import UNTYPED, ColumnType, Kind
from cdc_sieve.sql import containers
from cdc_sieve.sql.casts import widener
from cdc_sieve.sql.comparison import comparer, same
from cdc_sieve.sql.errors import BadValueError
from cdc_sieve.sql.expressions import Compute, Operation, Resolver
from cdc_sieve.sql.functions.conditionals import extreme_of
from cdc_sieve.sql.functions.signatures import plain, special, typed
from cdc_sieve.sql.limits import ELEMENT_BYTES, current_budget, growing, hold, paced
from cdc_sieve.sql.rendering import as_text, joined
from cdc_sieve.sql.types import BOOLEAN, INT, STRING, array_of, common_type, element_of, require

Array = list[Any]


def _only_element(values: Array) -> Any:
    if len(values) > 1:
        raise BadValueError("the array has more than one element")
    return values[0] if values else None


def _searching(result: ColumnType | None, use: Callable[[Array, list[bool]], Any]) -> Resolver:
    """`use` is given the array and, for each element, whether it is the value."""

    def resolve(array: ColumnType, value: ColumnType) -> Operation:
        is_same = same(element_of(array), value)

        def search(values: Array | None, wanted: object) -> Any:
            if values is None or (wanted is None and result is INT):
                return None
            return use(values, [is_same(element, wanted) for element in values])

        return Operation(result or array, search)

    return resolve


def _without(values: Array, hits: list[bool]) -> Array:
    return [value for value, is_hit in zip(values, hits, strict=True) if not is_hit]


def _identity(value: Any) -> Hashable:
    """Equal for the values that `same` takes to be the same."""
    if isinstance(value, list):
        return (list, *map(_identity, value))
    if isinstance(value, dict):
        return frozenset((key, _identity(member)) for key, member in value.items())
    return (type(value) is bool, value) if value == value else "NaN"


def _distinct(values: Iterable[Any]) -> Array:
    # Numbers can be chosen to share a hash, which makes a set of them slow to fill.
    return list({_identity(value): value for value in paced(values)}.values())


def _difference(values: Array, others: Array) -> Array:
    unwanted = set(map(_identity, paced(others)))
    return _distinct(value for value in paced(values) if _identity(value) not in unwanted)


def _concat(*arrays: Array) -> Array:
    hold(sum(map(len, arrays)) * ELEMENT_BYTES)
    return [value for values in arrays for value in values]


def _alike(compute: Compute) -> Resolver:
    """For a function of arrays, or of maps, whose result has their common type."""

    def resolve(*types: ColumnType) -> Operation:
        common = common_type(types)
        return Operation(common, compute, [widener(type_, common) for type_ in types])

    return resolve


def _adding(is_at_end: bool, array: ColumnType, value: ColumnType) -> Operation:
    element = element_of(array)
    if value.kind is not Kind.ANY:
        element = common_type((element, value))
    result = array_of(element) if array.kind is Kind.ARRAY else UNTYPED

    def add(values: Array | None, new: object) -> Array | None:
        return None if values is None else [*values, new] if is_at_end else [new, *values]

    return Operation(result, add, (widener(array, result), widener(value, element)))


def _slice(values: Array, start: int, end: int | None = None) -> Array:
    first, last = (max(len(values) + at + 1 if at < 0 else at, 1) for at in (start, end or 1))
    return values[first - 1 : len(values) if end is None else last]


def _extreme(symbol: str, array: ColumnType) -> Operation:
    pick = extreme_of(symbol, element_of(array))

    def extreme(values: Array) -> Any:
        present = [value for value in values if value is not None]
        return pick(*present) if present else None

    return Operation(element_of(array), extreme)


def _sorting(array: ColumnType, *flags: ColumnType) -> Operation:
    for flag in flags:
        require(flag, [Kind.BOOLEAN], "TRUE or FALSE")
    is_less = comparer("<", element_of(array), element_of(array))

    @cmp_to_key
    def order(one: Any, other: Any) -> int:
        current_budget().check_time()
        return -1 if is_less(one, other) else 0

    def sort(values: Array, ascends: bool = True, nulls_first: bool | None = None) -> Array:
        present = sorted((one for one in values if one is not None), key=order, reverse=not ascends)
        nulls = [None] * (len(values) - len(present))
        is_first = ascends if nulls_first is None else nulls_first
        return nulls + present if is_first else present + nulls

    return Operation(array, sort)


def _joining(array: ColumnType, *_: ColumnType) -> Operation:
    def join(values: Array, separator: str, for_null: str | None = None) -> str:
        texts = (for_null if one is None else as_text(one, element_of(array)) for one in values)
        return joined(separator, (text for text in texts if text is not None))

    return Operation(STRING, join)


def _entries(map_: ColumnType) -> Operation:
    entry = ColumnType(Kind.ROW, fields=(("key", map_.key or UNTYPED), ("value", element_of(map_))))
    return Operation(array_of(entry), growing(3 * ELEMENT_BYTES, _as_rows))


def _as_rows(entries: dict[Any, Any]) -> Array:
    return [{"key": key, "value": value} for key, value in entries.items()]


FUNCTIONS: Final = (
    plain("CARDINALITY(collection)", INT, len, "The number of elements or entries"),
    typed(
        "ELEMENT(array)",
        lambda array: Operation(element_of(array), _only_element),
        "The only element; NULL if there is none, an error if there are more",
    ),
    typed(
        "ARRAY_CONTAINS(array, value)",
        _searching(BOOLEAN, lambda _, hits: any(hits)),
        "Whether the value, which may be NULL, is an element",
        takes_null=True,
    ),
    typed(
        "ARRAY_POSITION(array, value)",
        _searching(INT, lambda _, hits: hits.index(True) + 1 if any(hits) else 0),
        "Where the value first is, or 0",
        takes_null=True,
    ),
    typed(
        "ARRAY_REMOVE(array, value)",
        _searching(None, _without),
        "Without that value",
        takes_null=True,
    ),
    typed("ARRAY_APPEND(array, value)", partial(_adding, True), "With it last", takes_null=True),
    typed("ARRAY_PREPEND(array, value)", partial(_adding, False), "With it first", takes_null=True),
    typed("ARRAY_DISTINCT(array)", _alike(_distinct), "Without repeats"),
    typed("ARRAY_REVERSE(array)", _alike(lambda values: values[::-1]), "Backwards"),
    typed(
        "ARRAY_SLICE(array, start[, end])",
        lambda array, *_: Operation(array, _slice),
        "A stretch, ends included; negative positions count from the end",
    ),
    typed(
        "ARRAY_SORT(array[, condition[, condition]])",
        _sorting,
        "Sorted; the conditions are whether it ascends and whether NULLs come first",
    ),
    typed(
        "ARRAY_CONCAT(array, ...)",
        _alike(_concat),
        "One after the other",
    ),
    typed(
        "ARRAY_UNION(array, array)",
        _alike(lambda first, second: _distinct(first + second)),
        "The elements of either, without repeats",
    ),
    typed(
        "ARRAY_INTERSECT(array, array)",
        _alike(lambda first, second: _difference(first, _difference(first, second))),
        "The elements of both, without repeats",
    ),
    typed(
        "ARRAY_EXCEPT(array, array)",
        _alike(_difference),
        "The elements of the first alone, without repeats",
    ),
    typed("ARRAY_MAX(array)", partial(_extreme, ">"), "The greatest element"),
    typed("ARRAY_MIN(array)", partial(_extreme, "<"), "The least element"),
    typed(
        "ARRAY_JOIN(array, separator[, replacement])",
        _joining,
        "As text; NULLs are replaced, or else left out",
    ),
    typed(
        "MAP_KEYS(map)",
        lambda map_: Operation(array_of(map_.key or UNTYPED), list),
        "An array of the keys",
    ),
    typed(
        "MAP_VALUES(map)",
        lambda map_: Operation(array_of(element_of(map_)), lambda entries: [*entries.values()]),
        "An array of the values",
    ),
    typed("MAP_ENTRIES(map)", _entries, "An array of rows of `key` and `value`"),
    typed(
        "MAP_UNION(map, ...)",
        _alike(lambda *maps: {key: value for map_ in maps for key, value in paced(map_.items())}),
        "All entries; the later map wins",
    ),
    typed("MAP_FROM_ARRAYS(array, array)", containers.map_from_arrays, "From keys and values"),
    special("ROW(value, ...)", containers.row, "A row of the values"),
)
