"""Which table an event belongs to."""

import re
from typing import NamedTuple

_NOT_IN_TOPICS = re.compile(r"[^A-Za-z0-9._-]")


class TableName(NamedTuple):
    """`db.schema.table` or `db.table`.

    A `partial` name was pieced together from a topic or a flat row. A part that it lacks is
    unknown rather than absent, and its `schema` may really be a database.
    """

    db: str | None
    schema: str | None
    table: str
    partial: bool = False

    def __str__(self) -> str:
        return ".".join(part for part in (self.db, self.schema, self.table) if part)


def as_spelt_in_topics(name: str) -> str:
    return _NOT_IN_TOPICS.sub("_", name)


def is_topic_of(topic: str, name: TableName) -> bool:
    """Whether it ends as Debezium would name this table's topic."""
    ending = as_spelt_in_topics(f".{name.schema or name.db}.{name.table}")
    return topic.casefold().endswith(ending.casefold())


def table_in_topic(topic: str) -> TableName:
    """Read the end of `prefix.schema.table`, `prefix.db.table` or `prefix.db.schema.table`."""
    *qualifiers, table = topic.split(".")
    if len(qualifiers) > 2:
        return TableName(qualifiers[-2], qualifiers[-1], table, partial=True)
    return TableName(None, qualifiers[1] if len(qualifiers) == 2 else None, table, partial=True)
