"""Lays defaults, topic, table and route over each other to give the options in force."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final

from cdc_sieve.events.columns.encodings import BINARY_MODES, Encodings
from cdc_sieve.events.columns.unavailable import WELL_KNOWN_PLACEHOLDERS
from cdc_sieve.events.formats import Format
from cdc_sieve.rules import options
from cdc_sieve.rules.entries import BUILT_IN, Entry, Layer, RouteEntry, Setting
from cdc_sieve.rules.hidden_columns import HiddenColumns, Mask, included_by_all, without_indexes
from cdc_sieve.rules.model import Route, TableRules
from cdc_sieve.rules.options import Level, Option

if TYPE_CHECKING:
    from cdc_sieve.sql.predicate import Predicate

_ONLY_ROUTE: Final = (RouteEntry("default", None, {}),)


class Stack:
    """The layers of one route, indexed by `Level`."""

    def __init__(self, above: Sequence[Layer], route: RouteEntry) -> None:
        self.route = route
        self.layers = (*above, route.layer)
        self._with_options = [(at, self.layers[at]) for at in Level if self.layers[at]]
        self.input_format = self.output_format = Format.DEBEZIUM
        self.input_format = self.value(options.FORMAT)
        self.output_format = self.get(options.OUTPUT_FORMAT) or self.input_format

    def written[T](self, option: Option[T]) -> list[tuple[Level, Setting[T]]]:
        """The settings that apply, the one that wins last."""
        prefixes: tuple[Format | None, ...] = (None,)
        if option.side == "input":
            prefixes = (None, self.output_format, self.input_format)
        elif option.side == "output":
            prefixes = (None, self.input_format, self.output_format)
        return [
            (level, layer[option, prefix])
            for level, layer in self._with_options
            for prefix in prefixes
            if (option, prefix) in layer
        ]

    def setting[T](self, option: Option[T]) -> Setting[T] | None:
        written = self.written(option)
        return written[-1][1] if written else BUILT_IN.get((option, None))

    def get[T](self, option: Option[T]) -> T | None:
        setting = self.setting(option)
        return None if setting is None else setting.value

    def value[T](self, option: Option[T]) -> T:
        """For an option that has a built-in default."""
        value = self.get(option)
        assert value is not None
        return value

    def joined(self, option: Option[frozenset[str]]) -> frozenset[str]:
        """The names that any layer lists."""
        return frozenset(name for _, setting in self.written(option) for name in setting.value)

    def inherited(self, level: Level) -> str | None:
        """`where.inherited` counts only in the layer that says it."""
        setting = self.layers[level].get((options.WHERE_INHERITED, None))
        return None if setting is None else setting.value

    def where(self) -> Predicate | None:
        """Raises SqlError if the predicates together are past a limit."""
        found: Predicate | None = None
        for level, setting in self.written(options.WHERE):
            replaces = self.inherited(level) == "replace"
            found = setting.value if found is None or replaces else found.conjoined(setting.value)
        return found

    def dead_letter_topic(self) -> Setting[str] | None:
        """Dead letters are not masked, so a topic named before columns were hidden is not used."""
        hiding = (level for option in options.HIDING for level, _ in self.written(option))
        last_hiding = max(hiding, default=Level.DEFAULTS)
        named = self.written(options.DEAD_LETTER_TOPIC)
        usable = [setting for level, setting in named if level >= last_hiding]
        return usable[-1] if usable else None


def stacks(defaults: Layer, topic: Entry | None, table: Entry | None) -> list[Stack]:
    above = (defaults, topic.layer if topic else {}, table.layer if table else {})
    return [Stack(above, route) for route in (table and table.routes) or _ONLY_ROUTE]


def resolve(routes: Sequence[Stack], table: Entry | None) -> TableRules:
    is_exact = table is not None and table.pattern.kind == "exact"
    declared = (setting.value for _, setting in routes[0].written(options.COLUMNS))
    return TableRules(
        entry=table.pattern.text if table else None,
        columns={name: type for columns in declared for name, type in columns.items()},
        encodings=Encodings(
            routes[0].value(options.DECIMALS_AS_STRINGS),
            routes[0].get(options.TIME_MODE),
            BINARY_MODES[routes[0].value(options.BINARY_MODE)],
        ),
        placeholders=routes[0].get(options.UNAVAILABLE_PLACEHOLDER) or WELL_KNOWN_PLACEHOLDERS,
        ignore_parse_errors=ignores_parse_errors(routes),
        routes=tuple(_route(stack, is_exact) for stack in routes),
    )


def ignores_parse_errors(routes: Sequence[Stack]) -> bool:
    """A record is read once for all routes, so an output's prefix counts only if all share it."""
    return all(stack.value(options.IGNORE_PARSE_ERRORS) for stack in routes)


def _route(stack: Stack, is_exact: bool) -> Route:
    dead_letter_topic = stack.dead_letter_topic()
    return Route(
        name=stack.route.name,
        to=stack.value(options.TO),
        skipped=stack.value(options.SKIPPED),
        where=stack.where(),
        before_image=stack.get(options.BEFORE_IMAGE),
        ignore_changes=stack.get(options.IGNORE_CHANGES),
        side_output=stack.get(options.SIDE_OUTPUT),
        hidden=_hidden(stack, is_exact),
        optional=stack.joined(options.OPTIONAL_COLUMNS),
        reviewed=stack.joined(options.REVIEWED_COLUMNS),
        dead_letter_topic=dead_letter_topic.value if dead_letter_topic else None,
        output_format=stack.output_format,
        schema_include=stack.get(options.SCHEMA_INCLUDE),
        timestamp_format=stack.get(options.TIMESTAMP_FORMAT),
        decimal_as_plain_number=stack.get(options.DECIMAL_AS_PLAIN_NUMBER),
        ignore_null_fields=stack.value(options.IGNORE_NULL_FIELDS),
        fail_on_missing_field=stack.value(options.FAIL_ON_MISSING_FIELD),
    )


def _hidden(stack: Stack, is_exact: bool) -> HiddenColumns | None:
    kept = [setting.value for _, setting in stack.written(options.INCLUDED)]
    excluded = stack.joined(options.EXCLUDED)
    masks: dict[str, Mask] = {}
    for _, setting in stack.written(options.MASKED):
        # A hash shows which values are equal, which an earlier null or stars had hidden.
        masks |= {
            name: mask
            for name, mask in setting.value.items()
            if mask != "hash" or name not in masks
        }
    if not (kept or excluded or masks):
        return None
    must_exist = frozenset(
        name
        for option in options.HIDING
        for level, setting in stack.written(option)
        if is_exact and level >= Level.TABLE
        for name in setting.value
    )
    included = included_by_all(kept) if kept else None
    # A path as MongoDB spells an update's, `kin.0.ssn`, holds for every element of the array.
    excluded |= {without_indexes(name) for name in excluded}
    masks |= {
        without_indexes(name): mask
        for name, mask in masks.items()
        if without_indexes(name) not in masks
    }
    return HiddenColumns(included, excluded, masks, must_exist)
