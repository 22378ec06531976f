"""Output topic templates, such as `filtered.{topic}`."""

import re
from collections.abc import Mapping
from typing import Final

from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.events.tables import TableName, as_spelt_in_topics

PLACEHOLDERS: Final = ("{topic}", "{db}", "{schema}", "{table}")
PLACEHOLDER: Final = re.compile(r"\{[^{}]*\}")
MAX_TOPIC_LENGTH: Final = 249
INTERNAL_TOPICS: Final = frozenset(
    {"__consumer_offsets", "__transaction_state", "__share_group_state", "__cluster_metadata"}
)


def fill(template: str, topic: str, table: TableName | None) -> str | None:
    """The output topic, or None if the template needs a part that the event lacks."""
    name = fill_known(template, topic, table)
    if "{" in name:
        return None
    if fault := topic_fault(name):
        raise RulesMismatchError(f"the template '{template}' gives a topic name that {fault}")
    return name


def fill_known(template: str, topic: str | None, table: TableName | None) -> str:
    """The template with the placeholders that cannot be filled left in it."""
    parts: Mapping[str, str | None] = {"{topic}": topic}
    if table is not None:
        db = table.db or (table.schema if table.partial else None)
        parts = {**parts, "{db}": db, "{schema}": table.schema, "{table}": table.table}
    return PLACEHOLDER.sub(lambda at: as_spelt_in_topics(parts.get(at[0]) or "") or at[0], template)


def as_glob(template: str) -> str:
    return PLACEHOLDER.sub("*", template)


def topic_fault(name: str) -> str | None:
    """Why a name made of legal characters is still no topic to read or write."""
    if len(name) > MAX_TOPIC_LENGTH:
        return f"is longer than Kafka's limit of {MAX_TOPIC_LENGTH} characters"
    if name in (".", "..") or name in INTERNAL_TOPICS:
        return "is reserved by Kafka"
    return None
