"""Options that are each valid but cannot hold together on the routes of one table."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from cdc_sieve.events.formats import Format
from cdc_sieve.events.tables import TableName
from cdc_sieve.rules import options
from cdc_sieve.rules.diagnostics import Span, quoted
from cdc_sieve.rules.layering import Stack, ignores_parse_errors
from cdc_sieve.rules.options import Option
from cdc_sieve.rules.templates import fill_known
from cdc_sieve.sql.errors import SqlError


class Conflict(NamedTuple):
    span: Span | None
    message: str


def conflicts(
    routes: Sequence[Stack], topic: str | None, table: TableName | None
) -> Iterator[Conflict]:
    """`topic` and `table` are given as far as they are known, to fill the templates."""
    lax = ignores_parse_errors(routes)
    for stack in routes:
        output = stack.setting(options.OUTPUT_FORMAT)
        if output and output.value not in (stack.input_format, Format.FLAT):
            message = f"{stack.input_format} input cannot be written as {output.value}"
            yield Conflict(output.span, f"{message}; output.format is the input's format or json")
        strict = stack.setting(options.FAIL_ON_MISSING_FIELD)
        if lax and strict and strict.value:
            message = "fail-on-missing-field and ignore-parse-errors cannot both be true"
            yield Conflict(strict.span, f"{message}; set one of them to false here")
        yield from _filters_that_meet(stack)
    yield from _outputs_that_meet(routes, topic, table)


def _filters_that_meet(stack: Stack) -> Iterator[Conflict]:
    for (earlier, _), (level, setting) in pairwise(stack.written(options.WHERE)):
        if stack.inherited(level) is None:
            yield Conflict(
                setting.span,
                f"this 'where' lies over the one on {options.PLACES[earlier]}; write beside it "
                "`where.inherited: and` to apply both, or, if rows outside that one may pass "
                "here, `where.inherited: replace`",
            )
    try:
        stack.where()
    except SqlError as error:
        span = stack.written(options.WHERE)[-1][1].span
        yield Conflict(span, f"together with the 'where' that it inherits: {error.message}")


def _outputs_that_meet(
    routes: Sequence[Stack], topic: str | None, table: TableName | None
) -> Iterator[Conflict]:
    """Routes may share a side output or a dead-letter topic; nothing else may meet."""
    taken: dict[str, tuple[Option[str], Stack, Span | None]] = {}
    for stack in routes:
        for option in options.OUTPUTS:
            is_dead_letter = option is options.DEAD_LETTER_TOPIC
            setting = stack.dead_letter_topic() if is_dead_letter else stack.setting(option)
            if setting is None:
                continue
            name = fill_known(setting.value, topic, table)
            other, owner, span = taken.setdefault(name, (option, stack, setting.span))
            if other is not option:
                message = f"'{option.name}' and '{other.name}' both write to {quoted(name)}"
                yield Conflict(setting.span or span, f"{message}; give each a topic of its own")
            elif option is options.TO and owner is not stack:
                both = f"{quoted(owner.route.name)} and {quoted(stack.route.name)}"
                message = f"the routes {both} both write to {quoted(name)}"
                yield Conflict(stack.route.span, f"{message}; give each a 'to' of its own")
