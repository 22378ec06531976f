"""Whether an output topic may get the rows of more than one input, now or later.

Topics are taken to end in `schema.table`, as Debezium names them. In doubt the answer is yes.
"""

from collections.abc import Iterator, Sequence

from cdc_sieve.events.tables import table_in_topic
from cdc_sieve.rules import options
from cdc_sieve.rules.entries import BUILT_IN, Entry
from cdc_sieve.rules.patterns import Pattern, glob_matcher
from cdc_sieve.rules.ruleset import Rules
from cdc_sieve.rules.templates import as_glob, fill_known

_TO = options.TO, None


def may_be_shared(rules: Rules, output: str, topic: str) -> bool:
    """Whether the rules let an input other than `topic` write to this output of it."""
    for template, inputs, table in _routes(rules):
        if not _fits(template, output):
            continue
        if "{topic}" in template:
            if _names_another_input(rules, template, output, topic):
                return True
            continue
        parts = _parts_in_output(template, output, topic)
        if table is not None and table is rules.table_entry(topic, table_in_topic(topic)):
            parts = max(parts, _parts_in_entry(table.pattern, topic))
        if any(_takes_another(entry.pattern, topic, parts) for entry in inputs):
            return True
    return False


def _routes(rules: Rules) -> Iterator[tuple[str, Sequence[Entry], Entry | None]]:
    """Each `to`, with the topic entries and any table entry that it holds for."""
    topics = rules.written.topics
    default = rules.written.defaults.get(_TO, BUILT_IN[_TO])
    for entry in topics:
        yield entry.layer.get(_TO, default).value, [entry], None
    for table in rules.written.tables:
        for layer in table.layer, *(route.layer for route in table.routes):
            if _TO in layer:
                yield layer[_TO].value, topics, table


def _fits(template: str, output: str) -> bool:
    return bool(glob_matcher(as_glob(template))(output))


def _names_another_input(rules: Rules, template: str, output: str, topic: str) -> bool:
    if _fits(fill_known(template, topic, None), output):
        return False
    before, _, after = template.partition("{topic}")
    return "{" in before + after or rules.reads(output.removeprefix(before).removesuffix(after))


def _parts_in_output(template: str, output: str, topic: str) -> int:
    """How many of the topic's last parts the output is named after."""
    name = table_in_topic(topic)
    if "{table}" not in template or not _fits(template.replace("{table}", name.table), output):
        return 0
    if name.schema is not None:
        # MySQL's topics have the database where others have the schema.
        for qualifier in "{schema}", "{db}":
            qualified = template.replace("{table}", name.table).replace(qualifier, name.schema)
            if qualifier in template and _fits(qualified, output):
                return 2
    return 1


def _parts_in_entry(pattern: Pattern, topic: str) -> int:
    """How many of the topic's last parts the table entry spells out."""
    if pattern.kind != "exact":
        return 0
    return max(n for n in range(3) if _last(pattern.body, n) == _last(topic, n))


def _takes_another(pattern: Pattern, topic: str, parts: int) -> bool:
    """Whether the topic entry may fit another topic that ends in the same `parts`."""
    if pattern.kind == "exact":
        may_hold_any_table = table_in_topic(pattern.body).schema is None
        return pattern.body != topic and (
            may_hold_any_table or _last(pattern.body, parts) == _last(topic, parts)
        )
    if pattern.kind == "regex" or not parts or topic.count(".") < parts:
        return True
    return not pattern.body.startswith(f"{topic.rsplit('.', parts)[0]}.")


def _last(name: str, parts: int) -> list[str]:
    return name.casefold().split(".")[-parts:] if parts else []
