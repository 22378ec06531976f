"""The zigzag varints of Kafka's record format."""

from typing import Final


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


def decode_varint(data: bytes, position: int) -> tuple[int, int]:
    """Return the number at `position` and the position after it; IndexError if cut off."""
    zigzag = shift = 0
    while shift < 70:
        digit = data[position]
        position += 1
        zigzag |= (digit & 0x7F) << shift
        if digit < 0x80:
            return (zigzag >> 1) ^ -(zigzag & 1), position
        shift += 7
    raise IndexError("varint longer than ten bytes")
