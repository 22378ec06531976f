"""Options that are each valid but cannot hold together on the routes of one table."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cdc_sieve.events.formats import Format
from cdc_sieve.events.tables import TableName
from cdc_sieve.rules import options
from cdc_sieve.rules.diagnostics import Span, quoted
from cdc_sieve.rules.layering import Stack, ignores_parse_errors
from cdc_sieve.rules.options import Option
from cdc_sieve.rules.templates import fill_known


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
    yield from _outputs_that_meet(routes, topic, table)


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
