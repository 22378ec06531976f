"""Finds the parts of a predicate that a NULL literal keeps from ever being true."""

from collections.abc import Iterator

from cdc_sieve.sql.errors import SqlError
from cdc_sieve.sql.parsing import parse


def null_comparisons(predicate: str) -> Iterator[SqlError]:
    pending = [parse(predicate)] if "null" in predicate.lower() else []
    while pending:
        node = pending.pop()
        pending += node.parts
        if not any(part.kind == "literal" and part.keywords == ["NULL"] for part in node.parts):
            continue
        if node.kind == "comparison":
            yield node.error("a comparison with NULL is never true; use IS NULL or IS NOT NULL")
        elif node.kind == "in_list" and "NOT" in node.keywords:
            yield node.error("NOT IN is never true with a NULL in its list; remove the NULL")
