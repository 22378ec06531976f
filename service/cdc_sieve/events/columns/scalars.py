"""Reading booleans, integers, floats, text and bytes."""

import math
import re
import struct
from binascii import a2b_base64, a2b_hex
from decimal import Decimal
from typing import Final

from cdc_sieve.events.columns.decimals import as_number
from cdc_sieve.events.columns.types import INTEGER_BITS, ColumnType, Kind, Spelling
from cdc_sieve.events.columns.unavailable import (
    UnavailableValueError,
    is_placeholder,
    misfit,
)
from cdc_sieve.events.columns.values import Json, Reader, Value
from cdc_sieve.events.decoding import encode
from cdc_sieve.events.errors import FieldError, RulesMismatchError

_BOOLEANS: Final = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
_FROM_URL_SAFE: Final = str.maketrans("-_", "+/")
_WHOLE_NUMBER: Final = re.compile(r"-?[0-9]{1,20}")
_FLOAT32: Final = struct.Struct("<f")


def read_untyped(value: Json) -> Value:
    if is_placeholder(value):
        raise UnavailableValueError
    return value


def read_boolean(value: Json) -> bool | None:
    if value is None or type(value) is bool:
        return value
    if type(value) is int and 0 <= value <= 1:
        return value == 1
    if type(value) is str and value.strip().lower() in _BOOLEANS:
        return _BOOLEANS[value.strip().lower()]
    raise misfit(value, "true, false, 1 or 0")


def integer_reader(kind: Kind) -> Reader:
    limit = 1 << INTEGER_BITS[kind] - 1
    lowest = -limit

    def read(value: Json) -> int | None:
        if value is None or (type(value) is int and lowest <= value < limit):
            return value
        # Debezium's MySQL connector can write a TINYINT(1) either way in one stream.
        if type(value) is bool and kind in (Kind.TINYINT, Kind.SMALLINT):
            return int(value)
        number = as_number(value, "an integer")
        if not number.is_finite() or not lowest <= number < limit:
            raise FieldError(f"the number is out of range for {kind.value}")
        if number != number.to_integral_value():
            raise FieldError("expected an integer, found a number with a fraction")
        return int(number)

    return read


def read_double(value: Json) -> float | None:
    return None if value is None else float(as_number(value, "a number"))


def read_float(value: Json) -> float | None:
    return None if value is None else nearest_float32(float(as_number(value, "a number")))


def nearest_float32(number: float) -> float:
    try:
        return float(_FLOAT32.unpack(_FLOAT32.pack(number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def read_string(value: Json) -> str | None:
    """As in Flink, any other JSON is read as its text."""
    if type(value) is str:
        if is_placeholder(value):
            raise UnavailableValueError
        return value
    if value is None:
        return None
    if type(value) not in (bool, int, Decimal, list, dict) or is_placeholder(value):
        raise misfit(value, "text")
    try:
        return encode(value).decode()
    except RecursionError:
        raise FieldError("the value is nested too deeply") from None


def read_base64(value: Json) -> bytes | None:
    if value is None or type(value) is bytes:
        return value
    if type(value) is not str or is_placeholder(value):
        raise misfit(value, "bytes in base64")
    try:
        return a2b_base64(value, strict_mode=True)
    except ValueError:
        raise misfit(value, "bytes in base64") from None


def read_url_safe_base64(value: Json) -> bytes | None:
    is_text = type(value) is str and not is_placeholder(value)
    return read_base64(value.translate(_FROM_URL_SAFE) if is_text else value)


def read_hex(value: Json) -> bytes | None:
    if value is None:
        return None
    if type(value) is not str or is_placeholder(value):
        raise misfit(value, "bytes in hex")
    try:
        return a2b_hex(value)
    except ValueError:
        raise misfit(value, "bytes in hex") from None


def label_reader(column: ColumnType) -> Reader:
    """Canal writes an ENUM's position or a SET's bits. Some of its imitators write the labels."""
    labels, is_enum = column.labels, column.spelling is Spelling.ENUM_POSITION

    def read(value: Json) -> str | None:
        text = read_string(value)
        if text is None or not _WHOLE_NUMBER.fullmatch(text):
            return text
        if not labels:
            raise RulesMismatchError(
                "an ENUM or SET comes as a number, and `mysqlType` does not give its labels",
                "declare the column as `BIGINT` in `columns`, and compare it with numbers",
            )
        # A SET of 64 labels can come as a negative long.
        number = int(text) % 2**64
        if number > len(labels) if is_enum else number >> len(labels):
            raise FieldError("the number stands for a label that `mysqlType` does not have")
        if is_enum:
            return labels[number - 1] if number else ""
        return ",".join([label for bit, label in enumerate(labels) if number >> bit & 1])

    return read


def read_latin_1(value: Json) -> bytes | None:
    if value is None:
        return None
    if type(value) is not str or is_placeholder(value):
        raise misfit(value, "bytes as Latin-1 text")
    try:
        return value.encode("latin-1")
    except UnicodeEncodeError:
        raise misfit(value, "bytes as Latin-1 text") from None
