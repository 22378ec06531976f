"""Checks what the rules mean once they are read: errors between entries, and warnings."""

from collections.abc import Iterator

from cdc_sieve.events.formats import Format
from cdc_sieve.events.operations import Op
from cdc_sieve.rules import options
from cdc_sieve.rules.conflicts import Conflict, conflicts
from cdc_sieve.rules.diagnostics import Report, quoted
from cdc_sieve.rules.entries import IncompleteLayer, RulesFile
from cdc_sieve.rules.layering import Stack
from cdc_sieve.rules.pairings import Pairing, pairings
from cdc_sieve.rules.ruleset import Rules
from cdc_sieve.rules.shadowing import shadowed


def review(rules: Rules, report: Report) -> None:
    written = rules.written
    _review_inputs(rules, report)
    _review_fixed_outputs(written, report)
    _review_idle_options(written, report)
    for entry, first in shadowed(written):
        where = f"{quoted(first.pattern.text)} on line {report.line_of(first.span)}"
        message = f"{quoted(entry.pattern.text)} never applies, because {where} matches first"
        report.warn(entry.span, f"{message}; move this entry above it")
    for entry in written.tables:
        if entry.pattern.kind == "exact" and entry.pattern.text.count(".") > 2:
            message = "a table is at most db.schema.table; a topic's prefix is no part of its name"
            report.warn(entry.span, message)
    for group in pairings(rules):
        _review_conflicts(group, report)
        for pairing in group:
            for stack in pairing.routes:
                for span, message in _surprises(stack):
                    report.warn(span, message)


def _review_inputs(rules: Rules, report: Report) -> None:
    for entry in rules.written.topics:
        text, kind, _ = entry.pattern
        # A wildcard in the input can be matched only by a placeholder, so this holds for globs.
        template = None if kind == "regex" else rules.output_matching(text)
        if template is None:
            continue
        cause = f"the output {quoted(template)}, and the service never reads what it may write"
        advice = "give the output fixed text that no input has"
        if kind == "exact":
            report.error(entry.span, f"{quoted(text)} matches {cause}; {advice}")
        else:
            report.warn(
                entry.span, f"nothing is read here: every such topic matches {cause}; {advice}"
            )


def _review_fixed_outputs(written: RulesFile, report: Report) -> None:
    """One table's log must not land in another table's output."""
    outputs = {s.value: s.span for s in written.settings(options.TO) if "{" not in s.value}
    for option in (options.SIDE_OUTPUT, options.DEAD_LETTER_TOPIC):
        for setting in written.settings(option):
            if setting.value in outputs:
                message = f"'{option.name}' and 'to' both write to {quoted(setting.value)}"
                report.error(setting.span, f"{message}; give each a topic of its own")


def _review_idle_options(written: RulesFile, report: Report) -> None:
    for option in (options.MAP_NULL_KEY_MODE, options.MAP_NULL_KEY_LITERAL):
        for setting in written.settings(option):
            report.warn(setting.span, f"{option.name} has no effect: JSON input has no null keys")
    for layer in written.layers():
        inherited = layer.get((options.WHERE_INHERITED, None))
        if inherited and (options.WHERE, None) not in layer:
            report.warn(inherited.span, "where.inherited has no effect without a 'where' beside it")
    topics = written.topics or (None,)
    in_use = {s.value for s in written.settings(options.OUTPUT_FORMAT)}
    for topic in topics:
        chosen = {**written.defaults, **(topic.layer if topic else {})}.get((options.FORMAT, None))
        in_use.add(chosen.value if chosen else Format.DEBEZIUM)
    for layer in written.layers():
        for (option, prefix), setting in layer.items():
            if prefix and prefix not in in_use:
                message = f"has no effect: no input or output is {prefix}"
                report.warn(setting.span, f"{prefix}.{option.name} {message}; remove the prefix")


def _review_conflicts(group: list[Pairing], report: Report) -> None:
    """A conflict that needs the table to appear on one topic among others is only a warning."""
    layers = (layer for pairing in group for stack in pairing.routes for layer in stack.layers)
    if any(isinstance(layer, IncompleteLayer) for layer in layers):
        return
    found = [list(conflicts(p.routes, p.topic_name, p.table_name)) for p in group]
    for pairing, its_conflicts in zip(group, found, strict=True):
        for span, message in its_conflicts:
            if pairing.is_certain or all(found):
                report.error(span, message)
            else:
                topic = quoted(pairing.topics[0].pattern.text)
                report.warn(span, f"this table would halt on the topic {topic}: {message}")


def _surprises(stack: Stack) -> Iterator[Conflict]:
    where = stack.setting(options.WHERE)
    trust = stack.get(options.BEFORE_IMAGE)
    may_be_filler = trust == "key-only" or (trust is None and stack.input_format != Format.CANAL)
    if where and may_be_filler and Op.DELETE not in stack.value(options.SKIPPED):
        yield Conflict(
            where.span,
            "where old rows cannot be trusted (PostgreSQL, flat rows), key-only deletes reveal the "
            "keys of rows outside this filter; isolating tenants needs 'before-image: full'",
        )
    ignored = stack.setting(options.IGNORE_CHANGES)
    if ignored and (trust == "key-only" or stack.input_format == Format.FLAT):
        cause = "on flat rows or under 'before-image: key-only', as it needs the old row"
        yield Conflict(ignored.span, f"ignore-changes has no effect {cause}")
    elif ignored and may_be_filler:
        yield Conflict(
            ignored.span,
            "ignore-changes has no effect on an update with no old row, as PostgreSQL sends by "
            "default; where the database sends old rows, say so with 'before-image: full'",
        )
    named = stack.setting(options.DEAD_LETTER_TOPIC)
    if named and stack.dead_letter_topic() is None:
        hiding = [found for option in options.HIDING for found in stack.written(option)]
        yield Conflict(
            max(hiding, key=lambda found: found[0])[1].span,
            f"dead letters are not masked, so {quoted(named.value)} is not used here; to use it "
            "for this table, repeat 'dead-letter-topic' beside this option",
        )
    strict = stack.setting(options.FAIL_ON_MISSING_FIELD)
    is_table = bool(stack.layers[options.Level.TABLE])
    if strict and strict.value and is_table and not stack.get(options.COLUMNS):
        yield Conflict(
            strict.span, "fail-on-missing-field has no effect on a table with no 'columns'"
        )
