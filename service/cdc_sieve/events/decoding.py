"""Reading JSON in pieces, so that what no rule touches keeps its exact text."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any, Final

import msgspec
from msgspec import Raw

from cdc_sieve.events.errors import RecordError, UnreadableRecordError
from cdc_sieve.events.limits import MAX_COLUMN_VALUES

JsonText = bytes | Raw
Members = dict[str, Raw]

NULL: Final = Raw(b"null")
ABSENT: Final = Raw()
"""Stands for a field that is not there. It is empty, and so false."""

_RAW: Final[Any] = Raw  # Compiled code looks an imported name up each time, but not a constant.

encode: Final = msgspec.json.Encoder(decimal_format="number").encode
_decode_members: Final = msgspec.json.Decoder(Members).decode
_decode_value: Final = msgspec.json.Decoder(float_hook=Decimal).decode
_decode_values: Final = msgspec.json.Decoder(dict[str, Any], float_hook=Decimal).decode


def parse[T](decode: Callable[[JsonText], T], text: JsonText) -> T:
    """Run a msgspec decoder. Its messages give positions and kinds, never values."""
    try:
        return decode(text)
    except msgspec.ValidationError as error:
        raise UnreadableRecordError(f"the JSON has the wrong shape: {error}") from None
    except msgspec.DecodeError as error:
        fault = str(error).removeprefix("JSON is malformed: ")
        raise UnreadableRecordError(f"the value is not valid JSON: {fault}") from None
    except UnicodeError:
        raise UnreadableRecordError("the value is not valid UTF-8") from None
    except RecursionError:
        raise UnreadableRecordError("the JSON is nested too deeply") from None
    except ArithmeticError:
        raise UnreadableRecordError("the JSON holds a number out of all range") from None


def members(text: JsonText) -> Members:
    """Split an object into its members' texts."""
    found: Members = parse(_decode_members, text)
    return found


def value_of(text: JsonText) -> Any:
    """Decode whole, fractions as Decimal."""
    return parse(_decode_value, text)


def values_in(text: JsonText) -> dict[str, Any]:
    """Decode an object's members."""
    values: dict[str, Any] = parse(_decode_values, text)
    return values


def has_inner_object(json: bytes) -> bool:
    """Of an object. It may be inside a string."""
    return json.find(b"{", 1) >= 0


def text_of(json: JsonText) -> str:
    """A string's characters, or any other value's JSON."""
    data = bytes(json)
    return str(value_of(data)) if data.startswith(b'"') else data.decode(errors="replace")


def refuse_too_many_values(column: str, json: JsonText) -> None:
    """Counts without decoding, so brackets and commas inside its text count too."""
    if len(json) > MAX_COLUMN_VALUES:
        data = bytes(json)
        values = data.count(b",") + data.count(b"[") + data.count(b"{")
        if values > MAX_COLUMN_VALUES and not data.startswith(b'"'):
            raise RecordError(f"column `{column}` holds over {MAX_COLUMN_VALUES:,} values")


def as_raw(json: bytes | str) -> Raw:
    text: Raw = _RAW(json)
    return text


def raw(value: object) -> Raw:
    return as_raw(encode(value))


def is_null(field: Any) -> bool:
    """Of a field's text, or of what it was decoded to. True of an absent field too."""
    if type(field) is not _RAW:
        return field is None
    size = len(field)
    return size == 0 or (size == 4 and field == NULL)


def may_escape_names(json: bytes) -> bool:
    """Whether a search for a name's bytes could miss it. One byte is far quicker to look for."""
    return json.find(b"\\") >= 0 and json.find(b"\\u00") >= 0


def is_null_text(json: bytes) -> bool:
    return len(json) < 16 and json.strip() == b"null"


def is_object(text: Raw | None) -> bool:
    return text is not None and len(text) > 0 and memoryview(text)[0] == ord("{")
