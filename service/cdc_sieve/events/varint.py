"""The zigzag varints of Kafka's record format."""

from typing import Final

from mypy_extensions import i64


def _spell(number: int) -> bytes:
    rest = number << 1 if number >= 0 else ~(number << 1)
    digits = []
    while rest > 0x7F:
        digits.append(rest & 0x7F | 0x80)
        rest >>= 7
    digits.append(rest)
    return bytes(digits)


_TWO_BYTE_LIMIT: Final = 8192
_SMALL: Final = [_spell(number) for number in range(_TWO_BYTE_LIMIT)]


def encode_varint(number: int) -> bytes:
    return _SMALL[number] if 0 <= number < _TWO_BYTE_LIMIT else _spell(number)


def decode_varint(data: bytes, position: i64) -> tuple[i64, i64]:
    """Return the number at `position` and the position after it; IndexError if cut off."""
    digit: i64 = data[position]
    # The sign is kept apart, so that the rest fits a signed machine word.
    sign = -(digit & 1)
    number = (digit & 0x7F) >> 1
    shift: i64 = 6
    while digit > 0x7F:
        if shift > 62:
            raise IndexError("varint longer than ten bytes")
        position += 1
        digit = data[position]
        number |= (digit & 0x7F) << shift
        shift += 7
    return number ^ sign, position + 1
