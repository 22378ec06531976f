"""The tree that a predicate's text is parsed into."""

from dataclasses import dataclass

from cdc_sieve.sql.errors import SqlError


@dataclass(frozen=True)
class Node:
    """`kind` is a rule of the grammar. `words` are its own tokens and `parts` its subtrees."""

    kind: str
    words: tuple[str, ...]
    parts: tuple[Node, ...]
    source: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    @property
    def keywords(self) -> list[str]:
        return [" ".join(word.upper().split()) for word in self.words]

    @property
    def members(self) -> tuple[Node, ...]:
        """Those of a row such as `(a, b)`, or else the node alone."""
        is_row = self.kind == "row" or (self.kind == "call" and self.keywords[0] == "ROW")
        return self.parts if is_row and len(self.parts) > 1 else (self,)

    def error(self, message: str) -> SqlError:
        return SqlError(message, self.start, self.end)


def excerpt(text: str) -> str:
    """A piece of a predicate on one short line, for a message."""
    line = " ".join(text[:200].split())
    return line if len(line) <= 80 else f"{line[:77]}..."


def unquoted(word: str) -> str:
    """The name or text that a token spells."""
    quote = word[0]
    return word[1:-1].replace(quote * 2, quote) if quote in "'`" else word
