"""A compiled expression, and how an operation on expressions becomes one closure.

An operation is written once, as a resolver: given its operands' types, it says what to compute.
For an untyped operand the resolver is asked again for each kind of value that turns up.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Final

from cdc_sieve.events.columns.reading import UnavailableValueError
from cdc_sieve.events.columns.types import ColumnType, Kind
from cdc_sieve.events.errors import FieldError, RecordError
from cdc_sieve.sql.errors import BadValueError, LimitError, UndecidedError, WrongTypeError
from cdc_sieve.sql.limits import current_budget, new_budget
from cdc_sieve.sql.syntax import Node, excerpt
from cdc_sieve.sql.types import TYPE_OF_CLASS

Row = Sequence[Any]
Convert = Callable[[Any], Any]
Compute = Callable[..., Any]

VALUE_FAILURES: Final = (BadValueError, FieldError, ArithmeticError, ValueError, RecursionError)
_FAILURES: Final = (WrongTypeError, LimitError, *VALUE_FAILURES)
# The mixes of classes double with each untyped operand that may be null.
_MAX_KERNELS: Final = 1024


def unchanged(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Operation:
    """Each operand passes through its converter, if it has one: a constant does so only once."""

    type: ColumnType
    compute: Compute
    converters: Sequence[Convert | None] = ()


Resolver = Callable[..., Operation]


@dataclass(frozen=True)
class Expression:
    """With an `index`, `run` is no more than `read(row[index])`, which a caller may inline."""

    node: Node
    type: ColumnType
    run: Callable[[Row], Any]
    is_constant: bool = False
    index: int | None = None
    read: Convert = unchanged

    @property
    def is_null(self) -> bool:
        return self.is_constant and self.run(()) is None


def constant(node: Node, type_: ColumnType, value: object) -> Expression:
    if type_.kind is Kind.ANY:
        type_ = TYPE_OF_CLASS[type(value)]
    return Expression(node, type_, lambda row: value, is_constant=True)


def column(node: Node, type_: ColumnType, index: int, read: Convert) -> Expression:
    def run(row: Row) -> Any:
        try:
            return read(row[index])
        except FieldError as error:
            raise _failure(node, error) from None

    return Expression(node, type_, run, index=index, read=read)


def folded(expression: Expression, operands: Sequence[Expression]) -> Expression:
    """The expression, as a constant if its operands are."""
    if all(operand.is_constant for operand in operands):
        return constant(expression.node, expression.type, expression.run(()))
    return expression


def evaluated_once(operand: Expression, build: Callable[[Expression], Expression]) -> Expression:
    """Lets `build` use the operand many times: its value rides at the end of the row."""
    if operand.is_constant or operand.index is not None:
        return build(operand)
    built = build(Expression(operand.node, operand.type, lambda row: row[-1], index=-1))
    inner, first = built.run, operand.run
    return Expression(built.node, built.type, lambda row: inner((*row, first(row))))


def apply(
    node: Node, resolve: Resolver, operands: Sequence[Expression], takes_null: bool = False
) -> Expression:
    """The operation's result, which is NULL if an operand is, unless it `takes_null`."""
    types = [operand.type for operand in operands]
    constants = {at: operand.run(()) for at, operand in enumerate(operands) if operand.is_constant}
    varying = [operand for operand in operands if not operand.is_constant]
    try:
        kernels = Kernels(resolve, types, constants)
        if not takes_null and any(value is None for value in constants.values()):
            return constant(node, kernels.type, None)
        if not varying:
            return constant(node, kernels.type, kernels.compute())
    except _FAILURES as error:
        raise node.error(_cause(error)) from None
    if len(varying) == 1 and not takes_null:
        return Expression(node, kernels.type, _run_one(node, kernels, varying[0]))
    return Expression(node, kernels.type, _run_many(node, kernels, varying, takes_null))


class Kernels:
    """An operation as functions of its varying operands, one for each mix of their classes."""

    def __init__(
        self, resolve: Resolver, types: Sequence[ColumnType], constants: dict[int, Any]
    ) -> None:
        self._resolve = resolve
        self._types = types
        self._constants = constants
        self._varying = [at for at in range(len(types)) if at not in constants]
        self._by_classes: dict[tuple[type, ...], Compute] = {}
        operation = resolve(*types)
        self.type = operation.type
        typed = self._kernel(operation)
        self.is_typed = all(types[at].kind is not Kind.ANY for at in self._varying)
        self.compute: Compute = typed if self.is_typed else self._dispatch

    def for_values(self, *values: object) -> Compute:
        types = list(self._types)
        for at, value in zip(self._varying, values, strict=True):
            if types[at].kind is Kind.ANY:
                types[at] = TYPE_OF_CLASS[type(value)]
        return self._kernel(self._resolve(*types))

    def _dispatch(self, *values: object) -> Any:
        classes = tuple(map(type, values))
        kernel = self._by_classes.get(classes)
        if kernel is None:
            if len(self._by_classes) >= _MAX_KERNELS:
                self._by_classes.clear()
            kernel = self._by_classes[classes] = self.for_values(*values)
        return kernel(*values)

    def _kernel(self, operation: Operation) -> Compute:
        compute = operation.compute
        converters = operation.converters or [None] * len(self._types)
        template = [_converted(self._constants.get(at), way) for at, way in enumerate(converters)]
        slots = [(at, converters[at]) for at in self._varying]
        leading = len(self._constants)
        if all(at >= leading and convert is None for at, convert in slots):
            return partial(compute, *template[:leading]) if leading else compute
        if slots == [(0, None)]:
            rest = template[1:]
            return lambda value: compute(value, *rest)

        def kernel(*values: object) -> Any:
            arguments = template.copy()
            for (at, convert), value in zip(slots, values, strict=True):
                arguments[at] = _converted(value, convert)
            return compute(*arguments)

        return kernel


def _converted(value: object, convert: Convert | None) -> Any:
    return value if value is None or convert is None else convert(value)


def _run_one(node: Node, kernels: Kernels, operand: Expression) -> Callable[[Row], Any]:
    """The common case, such as a column against a constant, in as few calls as can be."""
    inner, index, read = operand.run, operand.index, operand.read
    by_class: dict[type, Compute] = {}
    typed = kernels.compute if kernels.is_typed else None

    def run(row: Row) -> Any:
        try:
            value = inner(row) if index is None else read(row[index])
            if value is None:
                return None
            kernel = by_class.get(type(value)) if typed is None else typed
            if kernel is None:
                kernel = by_class[type(value)] = kernels.for_values(value)
            return kernel(value)
        except _FAILURES as error:
            raise _failure(node, error) from None

    return run


def _run_many(
    node: Node, kernels: Kernels, operands: Sequence[Expression], takes_null: bool
) -> Callable[[Row], Any]:
    runs = [operand.run for operand in operands]
    compute = kernels.compute

    def run(row: Row) -> Any:
        values = []
        undecided = None
        for inner in runs:
            try:
                value = inner(row)
            except UndecidedError as error:
                undecided = error
                continue
            if value is None and not takes_null:
                return None
            values.append(value)
        if undecided is not None:
            raise undecided
        try:
            return compute(*values)
        except _FAILURES as error:
            raise _failure(node, error) from None

    return run


def metered(node: Node, inner: Callable[[Row], Any]) -> Callable[[Row], Any]:
    """Counts the result against the row's budget, in place of all that went into it."""

    def run(row: Row) -> Any:
        budget = current_budget()
        held = budget.held
        value = inner(row)
        budget.held = held
        try:
            budget.hold_value(value)
            budget.check_time()
        except _FAILURES as error:
            raise _failure(node, error) from None
        return value

    return run


def releasing(inner: Callable[[Row], Any]) -> Callable[[Row], Any]:
    """For a result of no size, such as a comparison's."""

    def run(row: Row) -> Any:
        budget = current_budget()
        held = budget.held
        value = inner(row)
        budget.held = held
        return value

    return run


def with_budget(inner: Callable[[Row], Any]) -> Callable[[Row], Any]:
    def run(row: Row) -> Any:
        new_budget()
        return inner(row)

    return run


def _cause(error: Exception) -> str:
    # Python's own messages may quote the value.
    if isinstance(error, ZeroDivisionError):
        return "division by zero"
    if isinstance(error, ArithmeticError | ValueError):
        return "the value is out of range"
    if isinstance(error, RecursionError):
        return "the value is nested too deeply"
    return str(error)


def _failure(node: Node, error: Exception) -> RecordError:
    message = f"{excerpt(node.text)}: {_cause(error)}"
    if isinstance(error, WrongTypeError):
        message += "; a value with no type is what it looks like, so declare its type in `columns`"
    kind = UndecidedError if isinstance(error, UnavailableValueError) else RecordError
    return kind(message)
