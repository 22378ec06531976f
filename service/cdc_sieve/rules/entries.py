"""The rules file as it was written: entries, each a layer of options."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Final

from cdc_sieve.events.formats import Format
from cdc_sieve.rules.diagnostics import Report, Span
from cdc_sieve.rules.nodes import Node, Scalar
from cdc_sieve.rules.options import OPTIONS, Option
from cdc_sieve.rules.patterns import Pattern
from cdc_sieve.rules.values import Reading


@dataclass(frozen=True)
class Setting[T]:
    """One option's value; `span` covers key and value, and is None for a built-in default."""

    value: T
    span: Span | None


# Keyed by option and by the format that its prefix limits it to.
Layer = Mapping[tuple[Option[Any], Format | None], Setting[Any]]


class IncompleteLayer(dict[tuple[Option[Any], Format | None], Setting[Any]]):
    """A layer in which something could not be read. Its conflicts may follow from that alone."""


@dataclass(frozen=True, eq=False)
class RouteEntry:
    name: str
    span: Span | None
    layer: Layer


@dataclass(frozen=True, eq=False)
class Entry:
    """One item of `topics` or `tables`. `body` is its options as they were written."""

    pattern: Pattern
    span: Span
    layer: Layer
    routes: tuple[RouteEntry, ...]
    body: Node

    def values[T](self, option: Option[T]) -> list[T]:
        """As set on the entry itself and on its routes."""
        layers = (self.layer, *(route.layer for route in self.routes))
        return [layer[option, None].value for layer in layers if (option, None) in layer]


@dataclass(frozen=True)
class RulesFile:
    defaults: Layer = field(default_factory=dict)
    topics: tuple[Entry, ...] = ()
    tables: tuple[Entry, ...] = ()

    def layers(self) -> Iterator[Layer]:
        yield self.defaults
        for entry in (*self.topics, *self.tables):
            yield entry.layer
            yield from (route.layer for route in entry.routes)

    def settings[T](self, option: Option[T]) -> Iterator[Setting[T]]:
        """Every place where the option is written, under any prefix."""
        for layer in self.layers():
            yield from (setting for (key, _), setting in layer.items() if key is option)


def _built_in[T](option: Option[T], default: str) -> Setting[T | None]:
    node = Scalar(Span(0, len(default)), default, default)
    return Setting(option.kind.read(node, Reading(Report(default, option.name), {})), None)


BUILT_IN: Final[Layer] = {
    (option, None): _built_in(option, option.default) for option in OPTIONS if option.default
}
