"""The zigzag varints of Kafka's record format.

The sign is dealt with apart, so that the rest fits a signed machine word.
"""

from librt.strings import BytesWriter
from mypy_extensions import i64, u8


def write_varint(writer: BytesWriter, number: i64) -> None:
    rest = ~number if number < 0 else number
    digit: u8 = int(rest & 0x3F) << 1 | (1 if number < 0 else 0)
    rest >>= 6
    while rest:
        writer.append(digit | 0x80)
        digit = int(rest & 0x7F)
        rest >>= 7
    writer.append(digit)


def varint_size(number: i64) -> i64:
    rest = (~number if number < 0 else number) >> 6
    size: i64 = 1
    while rest:
        size += 1
        rest >>= 7
    return size


def decode_varint(data: bytes, position: i64) -> tuple[i64, i64]:
    """Return the number at `position` and the position after it; IndexError if cut off."""
    digit: i64 = data[position]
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
