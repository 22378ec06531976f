"""Guesses from a topic's last events how the next one is best read.

A wrong guess costs a second reading, and changes no decision.
"""

from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any, Final, Literal

import msgspec

from cdc_sieve.events.decoding import ABSENT, JsonText
from cdc_sieve.events.event import TOMBSTONE_EVENT, UNNAMED, Event, Origin
from cdc_sieve.events.heads import Envelope, Names
from cdc_sieve.events.operations import OP_CODES
from cdc_sieve.events.picking import Picker

Decode = Callable[[JsonText], Any]

LONG_RUN: Final = 1024
"""This many events of one table in a row repay the making of a decoder for it."""

_DECODERS_KEPT: Final = 512
_ONE_OF: Final[Any] = Literal


class Foresight:
    """`splits`: the event is likely to be rebuilt, which takes its envelope's members.

    `decode` gives an envelope with the rows picked by `picker`, if that is set. If `origin` is,
    it refuses any but a change from there.
    """

    def __init__(self) -> None:
        self.splits = False
        self.picker: Picker | None = None
        self.origin: Origin | None = None
        self.decode: Decode | None = None
        self._latest_was_rebuilt = False
        self._latest_picker: Picker | None = None
        self._latest_origin = UNNAMED
        self._run = 0

    def learn(self, event: Event, picker: Picker | None) -> None:
        """`picker` is that of the event's table. It takes two alike in a row to make a guess."""
        if event is TOMBSTONE_EVENT:
            return  # It took no reading.
        self.splits = picker is None and event.was_rebuilt and self._latest_was_rebuilt
        is_alike = event.origin is self._latest_origin and not event.may_hold_statement
        self._run = self._run + 1 if is_alike else 1
        is_repeat = picker is not None and picker is self._latest_picker and picker.row is not None
        is_settled = self._run >= LONG_RUN and event.origin.source is not None
        self._expect(picker if is_repeat else None, event.origin if is_settled else None)
        self._latest_was_rebuilt = event.was_rebuilt
        self._latest_picker, self._latest_origin = picker, event.origin

    def _expect(self, picker: Picker | None, origin: Origin | None) -> None:
        if picker is not self.picker or origin is not self.origin:
            self.picker, self.origin = picker, origin
            self.decode = _decoder(picker, None if origin is None else origin.source)


@lru_cache(_DECODERS_KEPT)
def _decoder(picker: Picker | None, source: Names | None) -> Decode | None:
    fields: list[Any] = []
    if picker is not None:
        fields += [(image, picker.row | None, ABSENT) for image in ("before", "after")]
    if source is not None:
        # Text that can only be one of a few is compared in place, and becomes no new object.
        names: list[Any] = [
            (field, None, None) if name is None else (field, _ONE_OF[name])
            for field in source.__struct_fields__
            for name in [getattr(source, field)]
        ]
        fields += [
            ("source", msgspec.defstruct("Named", names, kw_only=True, gc=False)),
            ("op", _ONE_OF[tuple(OP_CODES)]),
        ]
    if not fields:
        return None
    envelope = msgspec.defstruct("Foreseen", fields, bases=(Envelope,), kw_only=True)
    return msgspec.json.Decoder(envelope, float_hook=Decimal).decode
