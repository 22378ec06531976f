"""Why a record could not be handled. No message ever quotes a row value."""


class RecordError(Exception):
    """This record is at fault: it is dead-lettered, or its partition halts."""


class UnreadableRecordError(RecordError):
    """The record is no event at all. `ignore-parse-errors` may skip it."""


class FieldError(RecordError):
    """One value does not fit its column's type. `ignore-parse-errors` may null it."""


class RulesMismatchError(Exception):
    """The rules do not fit the data. Always halts, so that it cannot drain a table."""
