"""Messages whose row cannot be read. They pass while no option needs it, and otherwise halt."""

from typing import Final

from cdc_sieve.events.decoding import members
from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.events.event import Event, Exceptional
from cdc_sieve.events.foreign import foreign_envelope, unread_envelope
from cdc_sieve.events.operations import CREATE, DELETE, READ, UPDATE, Op
from cdc_sieve.rules.model import Route
from cdc_sieve.sieve.styling import asks_for_styling

_ROW_OPS: Final = frozenset({CREATE, UPDATE, DELETE, READ})


def is_skipped(route: Route, event: Event) -> bool:
    """For a message that does not say its operation. Raises if the route needs more of it."""
    if route.skipped >= frozenset(Op):
        return True
    needs_row = route.where is not None or route.hidden is not None or route.fail_on_missing_field
    if event.exceptional is Exceptional.FOREIGN:
        compares = route.ignore_changes is not None or route.before_image == "full"
        if needs_row or compares or asks_for_styling(route) or route.skipped & _ROW_OPS:
            envelope = foreign_envelope(members(event.payload))
            raise unread_envelope("foreign" if envelope is None else envelope.name)
    elif needs_row:
        raise RulesMismatchError(
            "the value is an outbox's payload and no JSON object, so no rule can reach its fields",
            "give the outbox router `table.expand.json.payload=true`, and the topic `format: "
            "json`; if the rule is not meant for this topic, move it to the tables that it is for",
        )
    # An outbox is only ever inserted into.
    return CREATE in route.skipped


def change_without_rows() -> RulesMismatchError:
    return RulesMismatchError(
        "the database logged this change as a statement, so Canal sent none of its rows",
        "set `binlog_format=ROW` on the database and in its sessions, copy the table downstream "
        "anew, and only then move the group's offset past this record",
    )
