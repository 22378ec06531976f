"""Rewrites the reference parts of the docs, and the JSON Schema, from their declarations.

A page asks for a part by naming the function that returns its Markdown:

    <!-- generated: cdc_sieve.rules.reference:options_table -->
    <!-- end generated -->

Run `python docs/generate.py`, with the files to rewrite or with none for all of them.
"""

import re
import sys
from pathlib import Path
from pkgutil import resolve_name

from cdc_sieve.rules.schema import schema_text

ROOT = Path(__file__).resolve().parent.parent
SCHEMA = ROOT / "config" / "rules.schema.json"
_PART = re.compile(r"(<!-- generated: (\S+) -->\n).*?(<!-- end generated -->)", re.DOTALL)


def generated_files() -> list[Path]:
    pages = sorted((ROOT / "docs").glob("*.md"))
    return [SCHEMA, *(page for page in pages if "<!-- generated" in page.read_text("utf-8"))]


def fresh_text(path: Path) -> str:
    if path == SCHEMA:
        return schema_text()
    text = path.read_text("utf-8")
    fresh, count = _PART.subn(lambda at: f"{at[1]}{resolve_name(at[2])().strip()}\n{at[3]}", text)
    if count != text.count("<!-- generated"):
        raise ValueError(f"{path} has a generated part with a broken marker")
    return fresh


if __name__ == "__main__":
    for path in [Path(name).resolve() for name in sys.argv[1:]] or generated_files():
        path.write_text(fresh_text(path), "utf-8")
