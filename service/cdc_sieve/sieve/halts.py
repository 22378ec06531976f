"""What a halt advises. Following it must never leak or lose a row."""

from typing import Final

from cdc_sieve.events.errors import DamagedRecordError, HaltingError, RecordError
from cdc_sieve.sieve.dead_letters import OutputRefusedError
from cdc_sieve.sieve.decisions import Halt

_SET_ASIDE: Final = (
    "to keep such records aside, write `dead-letter-topic: sieve.dead-letters`, beside any option "
    "that hides columns; dead letters are neither masked nor filtered, so restrict that topic as "
    "the input is, and their changes are missing downstream until you act on them"
)


def halt_at(offset: int, error: HaltingError) -> Halt:
    if isinstance(error, OutputRefusedError):
        fix = f"raise the output's `max.message.bytes`, then reload; or, {_SET_ASIDE}"
    elif isinstance(error, RecordError):
        fix = _SET_ASIDE if error.fix is None else f"{error.fix}; {_SET_ASIDE}"
    elif isinstance(error, DamagedRecordError):
        fix = (
            "have the partition led by a replica whose copy is whole; if there is none, snapshot "
            "the table again, and only then move the group's offset past this record"
        )
    else:
        fix = error.fix or "correct the rules or the connector, then reload the rules"
    return Halt(offset, str(error), fix)
