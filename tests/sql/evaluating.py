"""Running a predicate on one row, the way the sieve does."""

from cdc_sieve.events.columns.declared import parse_type
from cdc_sieve.events.columns.types import UNTYPED
from cdc_sieve.sql.predicate import parse_predicate


def declared(columns):
    return dict(parse_type(f"ROW<{columns}>").fields)


def evaluate(where, row=None, columns="", functions=None):
    """`columns` is a list of Flink SQL columns or a dict of types. The others are untyped."""
    types = declared(columns) if isinstance(columns, str) else columns
    predicate = parse_predicate(where, functions or {})
    test = predicate.bind({name: types.get(name, UNTYPED) for name in predicate.columns})
    return test([(row or {}).get(name) for name in predicate.columns])
