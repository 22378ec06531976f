"""What is known of each program that writes change events. Nothing else tests for one by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Final, NamedTuple

from cdc_sieve.events.columns.values import NS_PER_MS, NS_PER_US
from cdc_sieve.events.operations import Op


class TimeUnits(NamedTuple):
    """The nanoseconds that a count of 1 stands for. None: the column's precision decides."""

    time: int | None = None
    timestamp: int | None = None


# By `time.precision.mode`. The last two write no counts.
TIME_MODES: Final = {
    "adaptive": TimeUnits(),
    "adaptive_time_microseconds": TimeUnits(time=NS_PER_US),
    "connect": TimeUnits(NS_PER_MS, NS_PER_MS),
    "microseconds": TimeUnits(NS_PER_US, NS_PER_US),
    "nanoseconds": TimeUnits(1, 1),
    "isostring": TimeUnits(),
    "structured": TimeUnits(),
}


@dataclass(frozen=True, eq=False)
class Producer:
    """The defaults are those of a relational Debezium connector that promises nothing more."""

    name: str

    db_fields: tuple[str, ...] = ("db", "keyspace", "database_name")
    schema_fields: tuple[str, ...] = ("schema", "schema_name")
    table_fields: tuple[str, ...] = ("table", "collection", "table_name")
    """Where `source` may give each part of the table's name."""
    has_schemas: bool = True
    """Whether its database has schemas between databases and tables."""
    topic_lacks_db: bool = False
    """Its topics are `prefix.schema.table`."""

    operations: Mapping[str, Op] = field(default_factory=dict)
    """The codes that mean something else here than in Debezium's envelope."""

    sends_statements: bool = False
    """A setting makes it repeat the SQL statement in `source`."""
    writes_documents: bool = False
    writes_every_column: bool = True
    """NULL is written out, so a column that a row lacks is not in the table."""
    can_omit_columns: bool = False
    """A setting makes it leave columns out of updates and deletes."""
    writes_cells: bool = False
    """A column is `{"value": …}`, and a bare null is one that was not sent."""
    cells_depend_on_plugin: bool = False
    nulls_unchanged_columns: bool = False
    """An update has null in the columns that it did not set, but for `whole_row_modes`."""
    whole_row_modes: tuple[str, ...] = ()
    """Values of `source.value_capture_type`."""
    range_fields: tuple[str, ...] = ()
    """Fields of a row that are no columns, but the bounds of a delete."""

    sends_whole_old_rows: bool = False
    """An old row is whole or absent. Otherwise it may hold made-up values."""
    nulls_old_large_values: bool = False
    """An update's old row has null for a large text or binary value that did not change."""
    deletes_in_after: bool = False
    deletes_need_no_row: bool = False
    """Its consumers take a deleted row's identity from the record's key."""

    time_units: TimeUnits = TIME_MODES["adaptive"]
    decimals_as_digits: bool = False
    bytes_as_latin_1: bool = False

    old_rows_setting: str = "have the database log whole old rows"
    new_rows_setting: str = "have the producer send whole rows"
    """What makes it send a value in place of a placeholder, a bare null or nothing."""
    on_partitions: str = ""
    """What else a rule for a partitioned table needs."""


_RESELECT: Final = "add Debezium's `ReselectColumnsPostProcessor` to the connector"
_FULL_IDENTITY: Final = "give the table, and each of its partitions, REPLICA IDENTITY FULL"
_FULL_ROW_IMAGE: Final = "set `binlog_row_image=FULL` on the database"

UNKNOWN_PRODUCER: Final = Producer(
    "an unknown producer",
    sends_statements=True,
    writes_every_column=False,
    old_rows_setting=f"have the database log whole old rows (PostgreSQL: {_FULL_IDENTITY})",
    new_rows_setting=f"have the producer send whole rows (PostgreSQL: {_FULL_IDENTITY})",
)
_MYSQL: Final = Producer(
    "mysql",
    sends_statements=True,
    has_schemas=False,
    sends_whole_old_rows=True,
    time_units=TIME_MODES["adaptive_time_microseconds"],
    old_rows_setting=_FULL_ROW_IMAGE,
    new_rows_setting=_FULL_ROW_IMAGE,
)
_MONGODB: Final = Producer(
    "mongodb",
    has_schemas=False,
    writes_documents=True,
    writes_every_column=False,
    sends_whole_old_rows=True,
    deletes_need_no_row=True,
    old_rows_setting="give the connector `capture.mode=change_streams_update_full_with_pre_image`",
    new_rows_setting="set `capture.mode=change_streams_update_full` on the connector",
)
CANAL: Final = Producer(
    "canal",
    has_schemas=False,
    can_omit_columns=True,
    sends_whole_old_rows=True,
    decimals_as_digits=True,
    bytes_as_latin_1=True,
    old_rows_setting=_FULL_ROW_IMAGE,
    new_rows_setting=_FULL_ROW_IMAGE,
)
COCKROACH_CHANGEFEED: Final = Producer(
    "a CockroachDB changefeed",
    deletes_need_no_row=True,
    old_rows_setting="create the changefeed with the option `diff`",
)

_DECLARED: Final = (
    Producer(
        "postgresql",
        topic_lacks_db=True,
        old_rows_setting=_FULL_IDENTITY,
        new_rows_setting=_FULL_IDENTITY,
        on_partitions="a snapshot sends these rows under the parent's name too, where one could "
        "overtake its own delete, so have the parent's entry skip `r`; or, where the connector has "
        "`publish.via.partition.root=true`, put the partitions in its `table.exclude.list` instead",
    ),
    _MYSQL,
    replace(_MYSQL, name="mariadb"),
    Producer(
        "sqlserver",
        sends_whole_old_rows=True,
        nulls_old_large_values=True,
        new_rows_setting=_RESELECT,
    ),
    Producer(
        "oracle",
        sends_statements=True,
        topic_lacks_db=True,
        sends_whole_old_rows=True,
        old_rows_setting="give the table supplemental logging of `(ALL) COLUMNS`",
        new_rows_setting=_RESELECT,
    ),
    Producer("db2", topic_lacks_db=True, sends_whole_old_rows=True),
    Producer(
        "informix",
        topic_lacks_db=True,
        sends_whole_old_rows=True,
        time_units=TIME_MODES["connect"],
        new_rows_setting=_RESELECT,
    ),
    _MONGODB,
    Producer(
        "cassandra",
        has_schemas=False,
        operations={"r": Op.DELETE},
        writes_cells=True,
        range_fields=("_range_start", "_range_end"),
        deletes_in_after=True,
        time_units=TimeUnits(time=1, timestamp=NS_PER_MS),
        decimals_as_digits=True,
        new_rows_setting="have each statement write every column",
    ),
    Producer(
        "scylla",
        db_fields=("db", "keyspace_name"),
        has_schemas=False,
        writes_cells=True,
        time_units=TimeUnits(time=1, timestamp=NS_PER_MS),
        decimals_as_digits=True,
        new_rows_setting="have each statement write every column",
    ),
    Producer(
        "vitess",
        sends_statements=True,
        has_schemas=False,
        sends_whole_old_rows=True,
        time_units=TIME_MODES["adaptive_time_microseconds"],
        decimals_as_digits=True,
    ),
    Producer(
        "spanner",
        has_schemas=False,
        nulls_unchanged_columns=True,
        whole_row_modes=("NEW_ROW", "NEW_ROW_AND_OLD_VALUES"),
        decimals_as_digits=True,
        new_rows_setting="give the change stream `value_capture_type = 'NEW_ROW'`",
    ),
    Producer(
        "yugabytedb",
        topic_lacks_db=True,
        writes_cells=True,
        old_rows_setting="create the stream with the before-image mode `ALL`",
        new_rows_setting="create the stream with the before-image mode `ALL`",
    ),
    Producer(
        "cockroachdb",
        topic_lacks_db=True,
        time_units=TIME_MODES["microseconds"],
        decimals_as_digits=True,
        old_rows_setting="have the changefeed send old rows, with its option `diff`",
    ),
    Producer(
        "ticdc",
        sends_statements=True,
        has_schemas=False,
        sends_whole_old_rows=True,
        time_units=TIME_MODES["adaptive_time_microseconds"],
        old_rows_setting="set `output-old-value=true` on the changefeed",
    ),
)
_BY_NAME: Final = {producer.name: producer for producer in _DECLARED}
_YUGABYTEDB_AS_POSTGRESQL: Final = replace(
    _BY_NAME["postgresql"], name="yugabytedb", writes_cells=True, cells_depend_on_plugin=True
)


def producer_named(
    connector: str | None, has_collection: bool = False, version: bytes = b""
) -> Producer:
    """By `source.connector`, or the header that repeats it. Only MongoDB names a collection."""
    if connector == "postgresql" and b".yb." in version:
        return _YUGABYTEDB_AS_POSTGRESQL
    return _MONGODB if has_collection else _BY_NAME.get((connector or "").lower(), UNKNOWN_PRODUCER)
