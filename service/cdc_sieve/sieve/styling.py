"""The fifth step: Flink's format options, applied to the values of a row."""

from collections.abc import Iterable
from typing import Any, Final

from cdc_sieve.events.columns.connect import restyled_field
from cdc_sieve.events.columns.style import Style
from cdc_sieve.events.columns.types import ColumnType, Kind
from cdc_sieve.events.columns.writing import rewriter
from cdc_sieve.events.decoding import NULL, Members, is_object, members, refuse_too_many_values
from cdc_sieve.events.errors import FieldError, UnreadableRecordError
from cdc_sieve.events.event import Event
from cdc_sieve.events.formats import Format
from cdc_sieve.events.operations import Op
from cdc_sieve.events.wrapper import FieldSchema
from cdc_sieve.rules.model import Route
from cdc_sieve.sieve.absent import refuse_other_case
from cdc_sieve.sieve.hiding import Hiding
from cdc_sieve.sieve.masking import visible_type
from cdc_sieve.sieve.table import Table

_NO_TYPES: Final = (
    "the events carry no schema, so decimals and times stay as they came; "
    "declare those columns in `columns` to have them rewritten"
)


def asks_for_styling(route: Route) -> bool:
    return (
        route.timestamp_format is not None
        or route.decimal_as_plain_number is not None
        or route.ignore_null_fields
    )


class Styling:
    """Rewrites rows of one set of column types. Bad values become null, for the caller to judge."""

    def __init__(self, route: Route, table: Table, hiding: Hiding | None, event: Event) -> None:
        converts = route.output_format is not table.format
        # Without its schema nobody could tell a base64 decimal from text, or days from a count.
        # MongoDB's documents need none: they name their own types.
        loses_schema = converts or (event.schema is not None and route.schema_include is False)
        readable = loses_schema and table.is_relational
        plain = route.decimal_as_plain_number
        self._style = Style(
            timestamp_format=route.timestamp_format or ("SQL" if readable else None),
            decimal_as_plain_number=True if plain is None and readable else plain,
            ignore_null_fields=route.ignore_null_fields,
            finite_decimals=plain is not None and event.schema is not None and not loses_schema,
            typed_scalars=converts and table.format is Format.CANAL,
        )
        self._table = table
        self._errors: list[FieldError] = []
        asks_for_types = self._style not in (Style(), Style(ignore_null_fields=True))
        has_work = asks_for_types or route.ignore_null_fields
        stated = table.stated_types(event) if has_work else None
        self._types = table.with_declared(stated) if has_work else {}
        self._declared = [
            name for name in table.declared if self._types.get(name) != (stated or {}).get(name)
        ]
        if hiding is not None:
            self._types = {
                name: visible_type(column, hiding.within(name))
                for name, column in self._types.items()
            }
        if asks_for_types and not self._types and table.is_relational and event.op is not Op.DDL:
            table.say_once("no_column_types", _NO_TYPES)
        self._columns = [
            (name, rewrite)
            for name, column in self._types.items()
            if (hiding is None or hiding.how(name) is None)
            and (rewrite := rewriter(column, self._style, self._errors.append)) is not None
        ]
        self._rewrite_untyped = rewriter(table.untyped, self._style, self._errors.append)
        self._drops_nulls = route.ignore_null_fields
        self.edits_rows = bool(self._columns or self._rewrite_untyped or self._drops_nulls)

    def restyle(self, rows: list[dict[str, Any]], failures: list[tuple[str, FieldError]]) -> bool:
        """Returns whether any row changed. Columns that held a bad value join `failures`."""
        columns = self._columns
        if self._rewrite_untyped is not None:
            untyped = {name for row in rows for name in row} - self._types.keys()
            columns = columns + [(name, self._rewrite_untyped) for name in untyped]
        changed = False
        for name, rewrite in columns:
            # An update's two rows mostly agree.
            previous: object = None
            result: object = None
            for row in rows:
                text = row.get(name)
                if text is None:
                    if name in self._declared and not self._table.is_document(row):
                        refuse_other_case(name, row, "`columns`")
                    continue
                if previous is None or text != previous:
                    refuse_too_many_values(name, text)
                    previous, result = text, rewrite(text)
                    if self._errors:
                        if self._table.rules.placeholders.text_in(text) is None:
                            failures.append((name, self._errors[-1]))
                        else:
                            result = text
                        previous = None
                        self._errors.clear()
                    changed = changed or text != (NULL if result is None else result)
                row[name] = result
        if self._drops_nulls:
            for row in rows:
                changed |= _drop_nulls(row)
        return changed

    def restyle_field(self, field: FieldSchema, holds_null: bool) -> FieldSchema:
        column = self._types.get(field["field"])
        if column is None:
            return field
        declared = column if field["field"] in self._declared else None
        as_strings = self._table.rules.encodings.decimals_as_strings
        return restyled_field(field, self._style, as_strings, declared, holds_null)


def _drop_nulls(row: dict[str, Any]) -> bool:
    nulls = [name for name, value in row.items() if value in (None, NULL)]
    for name in nulls:
        del row[name]
    return bool(nulls)


def require_fields(
    present: Members, declared: Iterable[tuple[str, ColumnType]], path: str = ""
) -> None:
    """`fail-on-missing-field`: an explicit null passes, an absent field does not."""
    for name, column in declared:
        if name not in present:
            raise UnreadableRecordError(
                f"the row lacks `{path}{name}`, and `fail-on-missing-field` is set"
            )
        if column.kind is Kind.ROW and is_object(present[name]):
            require_fields(members(present[name]), column.fields, f"{path}{name}.")
