"""Every built-in function, by name and as a table for the docs."""

from typing import Final

from cdc_sieve.sql.functions import (
    collections,
    conditionals,
    documents,
    encodings,
    numbers,
    regexes,
    text,
    times,
)
from cdc_sieve.sql.functions.signatures import Function

SECTIONS: Final = {
    "Conditionals": conditionals.FUNCTIONS,
    "Text": text.FUNCTIONS,
    "Regular expressions": regexes.FUNCTIONS,
    "Encodings and hashes": encodings.FUNCTIONS,
    "Numbers": numbers.FUNCTIONS,
    "Dates and times": times.FUNCTIONS,
    "Arrays, maps and rows": collections.FUNCTIONS,
    "JSON": documents.FUNCTIONS,
}


def _by_name() -> dict[str, list[Function]]:
    forms: dict[str, list[Function]] = {}
    for functions in SECTIONS.values():
        for function in functions:
            for name in function.signature.names:
                forms.setdefault(name, []).append(function)
    return forms


BY_NAME: Final = _by_name()


def functions_table() -> str:
    """Markdown: a heading and a table for each subject."""
    lines = []
    for title, functions in SECTIONS.items():
        lines += [f"### {title}", "", "| Function | Result |", "|---|---|"]
        lines += [_table_row(function) for function in functions]
        lines.append("")
    return "\n".join(lines).rstrip()


def _table_row(function: Function) -> str:
    name, *synonyms = function.signature.names
    parameters = function.signature.text.partition("(")[2].replace("|", r"\|")
    also = "".join(f", `{synonym}`" for synonym in synonyms)
    return f"| `{name}({parameters}`{also} | {function.summary} |"
