"""A column that the rules name and a row lacks: NULL where that is plausible, or else a halt."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Final

from cdc_sieve.events.errors import RulesMismatchError
from cdc_sieve.events.event import Event
from cdc_sieve.events.flat import is_added_field
from cdc_sieve.events.outbox import PAYLOAD_FIELD
from cdc_sieve.rules import options
from cdc_sieve.rules.advice import hiding_lines, list_line
from cdc_sieve.rules.diagnostics import nearest
from cdc_sieve.rules.model import Route
from cdc_sieve.sieve.table import PerLayout, Table

_AS_GOOD_AS_A_TYPO: Final = 0.8


class AbsentColumns:
    """`option` names what asks for the columns. Only `where` minds their case."""

    def __init__(self, table: Table, route: Route, option: str, minds_case: bool = False) -> None:
        self._table = table
        self._optional = route.optional
        self._hidden = route.hidden
        self._option = option
        self._minds_case = minds_case
        self._allowed: tuple[str, ...] = ()
        self._allowed_among: list[str] = []
        self._in_schema: PerLayout[frozenset[str]] | None = None

    def check(self, name: str, row: Collection[str], event: Event) -> None:
        """Raise RulesMismatchError unless `row` may lack this column."""
        table, columns = self._table, list(row)
        if columns != self._allowed_among:
            self._allowed, self._allowed_among = (), columns
        if name in self._allowed or table.is_document(row) or self._is_in_schema(name, event):
            return
        if self._minds_case:
            refuse_other_case(name, columns, self._option)
            if table.is_outbox and PAYLOAD_FIELD in row and name.casefold() not in self._optional:
                raise RulesMismatchError(
                    f"`where` names `{name}`, but the outbox's event is inside `{PAYLOAD_FIELD}`",
                    f"read it as `JSON_VALUE(CAST({PAYLOAD_FIELD} AS STRING), '$.{name}')`",
                )
        if name.casefold() not in self._optional and (
            table.has_every_column(row, event) or self._looks_misspelt(name, columns)
        ):
            raise self._missing(name, columns)
        self._allowed += (name,)

    def _is_in_schema(self, name: str, event: Event) -> bool:
        """Then its NULL was left out."""
        if event.schema is None:
            return False
        if self._in_schema is None:
            self._in_schema = PerLayout(self._table)
        names = self._in_schema.get(event)
        if names is None:
            stated = self._table.stated_types(event) or {}
            names = frozenset(stated if self._minds_case else map(str.casefold, stated))
            self._in_schema.put(event, names)
        return name in names

    def _looks_misspelt(self, name: str, columns: list[str]) -> bool:
        if any(name.casefold() == column.casefold() for column in self._table.declared):
            return False
        folded = [column.casefold() for column in columns]
        return bool(get_close_matches(name.casefold(), folded, 1, _AS_GOOD_AS_A_TYPO))

    def _missing(self, name: str, columns: list[str]) -> RulesMismatchError:
        guess = nearest(name, [column for column in columns if not is_added_field(column)])
        hint = f" (did you mean `{guess}`?)" if guess else ""
        cause = f"{self._option} names the column `{name}`, which the row lacks{hint}"
        optional = options.OPTIONAL_COLUMNS.name
        if guess and self._hidden is not None and name in self._hidden.named:
            hiding = hiding_lines(self._hidden, {guess.casefold(): self._hidden.named[name]})
            # Partitions that lag may have rows with either name.
            both = list_line(optional, self._optional | {name, guess.casefold()})
            fix = f"correct the name if it is misspelt, or else hide both, with {hiding} and {both}"
        elif guess and self._minds_case:
            fix = f"write `{guess}` in `where`; only if that is another column, use `{optional}`"
        else:
            fix = (
                "if it was renamed, give that option the name that the row has; only if no column "
                f"holds its values, write {list_line(optional, self._optional | {name.casefold()})}"
            )
        producer = self._table.producer
        if producer.can_omit_columns:
            fix = f"if the table has it, the row is partial: {producer.new_rows_setting}; {fix}"
        return RulesMismatchError(f"{cause}; it may be misspelt, renamed or dropped", fix)


def refuse_other_case(name: str, columns: Iterable[str], option: str) -> None:
    """Raise if `name`, which is not among `columns`, is one of them in other letter case."""
    folded = name.casefold()
    for column in columns:
        if column.casefold() == folded:
            raise RulesMismatchError(
                f"{option} names the column `{name}`, which is spelt `{column}` in the row",
                f"write `{column}` there, in `where` and in `columns` alike",
            )
