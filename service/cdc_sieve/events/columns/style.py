"""How a route wants its values written."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Style:
    """None leaves such values alone. `typed_scalars` turns Canal's `"41"` into `41`.

    `finite_decimals` is for output that keeps its schema, where `JsonConverter` would take the
    text `Infinity` for a number in base64.
    """

    timestamp_format: Literal["SQL", "ISO-8601"] | None = None
    decimal_as_plain_number: bool | None = None
    ignore_null_fields: bool = False
    typed_scalars: bool = False
    finite_decimals: bool = False
