"""The message formats, under Flink's names for them."""

from enum import StrEnum


class Format(StrEnum):
    DEBEZIUM = "debezium-json"
    CANAL = "canal-json"
    FLAT = "json"
