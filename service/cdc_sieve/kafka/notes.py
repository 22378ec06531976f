"""The note that is committed with each offset, as its metadata.

Version 1 is the topic's id alone, as `cluster id/topic id`. Later versions are a JSON object,
which version 1's readers take for an offset set by hand. A new field needs a default and no new
version, as unknown fields are ignored. A field never changes its type or meaning.
"""

from base64 import urlsafe_b64encode
from hashlib import blake2b
from typing import Final

import msgspec
from msgspec.structs import replace

from cdc_sieve.kafka.fencing import Fence

VERSION: Final = 2
MOST_CHARACTERS: Final = 4000
"""Within the 4,096 that a broker's `offset.metadata.max.bytes` allows by default."""
MOST_OUTPUTS: Final = 8


class Note(msgspec.Struct, frozen=True, omit_defaults=True):
    version: int = 0
    topic_id: str = ""
    """An offset into a topic that was deleted and created again would skip the new one's start."""
    leader_epoch: int = -1
    """That of the batch before the offset, by which a cut in the log is found."""
    past_end: int = -1
    """The offset itself, once it was seen to lie past the log's end. The log may grow again."""
    group: str = ""
    """The digest of the cluster and group that `fences` belong to, as offsets can be copied."""
    fences: tuple[Fence, ...] = ()
    outputs: tuple[str, ...] = ()
    """The digests of where the routes send this topic now."""
    written: tuple[str, ...] = ()
    """Digests and globs for all that was ever written to from this partition, newest first."""
    columns: str = ""
    """The sieve's, as of the offset."""


_DECODER: Final = msgspec.json.Decoder(Note)


def digest(name: str) -> str:
    return urlsafe_b64encode(blake2b(name.encode(), digest_size=6).digest()).decode()


def encode_note(note: Note) -> str:
    """Gives up the oldest of `written`, the only field with no limit of its own, to fit."""
    note = replace(note, version=VERSION)
    while len(text := msgspec.json.encode(note).decode()) > MOST_CHARACTERS and note.written:
        note = replace(note, written=note.written[: len(note.written) * 9 // 10])
    return text


def decode_note(text: str) -> Note:
    """Another program's metadata gives an empty note."""
    if not text.startswith("{"):
        return Note(1, text) if "/" in text else Note()
    try:
        return _DECODER.decode(text)
    except msgspec.DecodeError:
        return Note()
