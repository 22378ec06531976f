"""How large an event may be, and how much is remembered about the events seen."""

from typing import Final

MAX_RECORD_BYTES: Final = 32 << 20
MAX_COLUMN_VALUES: Final = 250_000
"""In one array or object that an option decodes. Each takes some fifty times its text."""

# Past these, what was forgotten is worked out again when it returns.
SCHEMA_CACHE_BYTES: Final = 8 << 20
TABLES_REMEMBERED: Final = 50_000
