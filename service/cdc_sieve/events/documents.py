"""MongoDB's documents, which Debezium sends as strings of Extended JSON."""

from msgspec import Raw

from cdc_sieve.events.decoding import NULL, Members, is_object, members, raw, value_of
from cdc_sieve.events.errors import RulesMismatchError, UnreadableRecordError
from cdc_sieve.events.event import Concealer


def document_in(image: Raw) -> Raw:
    if is_object(image):
        return image
    text = value_of(image)
    if not isinstance(text, str):
        raise UnreadableRecordError("a MongoDB document is not a string")
    return Raw(text.encode())


def document_text(document: Raw) -> Raw:
    return raw(str(document, "utf-8"))


def conceal_update_description(envelope: Members, concealer: Concealer) -> bool:
    """Leave hidden fields, and paths into them, out of the list of what an update set.

    Returns whether there were any.
    """
    if envelope.get("patch", NULL) != NULL:
        raise RulesMismatchError(
            "columns cannot be hidden in a MongoDB oplog `patch`",
            "capture with change streams, and take a new snapshot into a new topic",
        )
    if envelope.get("updateDescription", NULL) == NULL:
        return False
    description = members(envelope["updateDescription"])
    if description.get("updatedFields", NULL) == NULL:
        return False
    updated = members(document_in(description["updatedFields"]))
    shown = {
        path: visible
        for path, value in updated.items()
        if (visible := concealer.updated_field(path, value)) is not None
    }
    if shown == updated:
        return False
    description["updatedFields"] = document_text(raw(shown))
    envelope["updateDescription"] = raw(description)
    return True
