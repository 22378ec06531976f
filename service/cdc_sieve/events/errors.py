"""Why a record could not be handled. No message ever quotes a row value."""


class HaltingError(Exception):
    """`fix` says what lets the partition go on. Following it must never leak or lose a row."""

    def __init__(self, cause: str, fix: str | None = None) -> None:
        super().__init__(cause)
        self.fix = fix


class RecordError(HaltingError):
    """This record is at fault: it is dead-lettered, or its partition halts."""


class UnreadableRecordError(RecordError):
    """The record is no event at all. `ignore-parse-errors` may skip it."""


class FieldError(RecordError):
    """One value does not fit its column's type. `ignore-parse-errors` may null it."""


class RulesMismatchError(HaltingError):
    """The rules do not fit the data. Always halts, so that it cannot drain a table."""


class DamagedRecordError(HaltingError):
    """Kafka's own encoding of the record is broken, so it cannot even be dead-lettered."""
