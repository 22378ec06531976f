"""The lines of YAML that halts offer. Names from a stream stay text in them."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Final

from cdc_sieve.rules import options
from cdc_sieve.rules.hidden_columns import HiddenColumns
from cdc_sieve.rules.nodes import Items, Node, Pairs, is_null

_PLAIN: Final = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)


def text(value: str) -> str:
    """Quoted where YAML needs that. A backtick is escaped, as the halt sets lines off by them."""
    if _PLAIN.fullmatch(value) and value.lower() != "null":
        return value
    if "\\" in value and value.isprintable() and "`" not in value:
        return f"'{value.replace("'", "''")}'"
    return json.dumps(value, ensure_ascii=not value.isprintable()).replace("`", r"\u0060")


def _column(name: str) -> str:
    return text(name if re.fullmatch(r"[\w$#@-]+", name) else f"`{name}`")


def list_line(option: str, columns: Iterable[str]) -> str:
    return f"`{option}: [{', '.join(map(_column, sorted(columns)))}]`"


def hiding_lines(hidden: HiddenColumns, added: Mapping[str, str]) -> str:
    """The mask and exclude list in force, where `added` changes them."""
    named = {**hidden.named, **added}
    masks = ", ".join(f"{_column(name)}: {how}" for name, how in named.items() if how != "remove")
    removed = [name for name, how in named.items() if how == "remove"]
    excluding = list_line(options.EXCLUDED.name, removed)
    masking = f"`{options.MASKED.name}: {{{masks}}}`"
    lines = [excluding if how == "remove" else masking for how in added.values()]
    return " and ".join(dict.fromkeys(lines))


def entry_line(name: str, body: Node | None) -> str:
    return f"`{text(name)}: {'{}' if body is None or is_null(body) else _flow(body)}`"


def _flow(node: Node) -> str:
    if isinstance(node, Items):
        return f"[{', '.join(map(_flow, node.items))}]"
    if isinstance(node, Pairs):
        return f"{{{', '.join(f'{text(key.text)}: {_flow(of)}' for key, of in node.pairs)}}}"
    return "null" if node.is_null else text(node.text)
