"""How large an event may be, and how much is remembered about the events seen."""

from typing import Final

MAX_RECORD_BYTES: Final = 32 << 20

# Past these, what was forgotten is worked out again when it returns.
SCHEMA_CACHE_BYTES: Final = 8 << 20
TABLES_REMEMBERED: Final = 10_000
