"""Reads a user's YAML file into nodes, within limits that keep reading quick."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Final, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from cdc_sieve.rules.diagnostics import Report, RulesError, Span, file_error, quoted
from cdc_sieve.rules.nodes import Items, Node, Pairs, Scalar, is_null

# As much as a Kubernetes ConfigMap holds.
MAX_FILE_BYTES: Final = 1024 * 1024
MAX_DEPTH: Final = 64
MAX_ALIASED_BYTES: Final = 8 * MAX_FILE_BYTES
_NODE_BYTES: Final = 16
_TOO_LARGE: Final = f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB"
# A tab, or the no-break space that text copied from a web page holds.
_OTHER_BLANK: Final = re.compile("[\t\xa0]")
_STRING_TAG: Final = "tag:yaml.org,2002:str"

# What usually lies behind a syntax error, recognised from the line that has it.
_SYNTAX_ADVICE: Final = (
    (r"^```", "remove the Markdown fence"),
    (r"^[ -]*\*|: +\*", "put a name that starts with * in quotes"),
    (r"\{(topic|db|schema|table)\}", "put a template that starts with { or is in braces in quotes"),
    (r'"[^"]*\\', "inside double quotes a backslash starts an escape; use single quotes"),
    (r": +[`'\"@%[]", "put the whole value in double quotes, or on its own line below >-"),
    (r": .*: ", "put a value that holds ': ' in quotes"),
    (r"", "check the indentation here and above, and that each key ends in ': '"),
)


def read_text(path: Path) -> str:
    """A user's file as text; RulesError if it is unreadable, too large or not UTF-8."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise file_error(str(path), _TOO_LARGE)
        return content.decode("utf-8-sig")
    except OSError as error:
        raise file_error(str(path), f"cannot read the file: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise file_error(str(path), f"line {line} is not UTF-8; save the file as UTF-8") from None


def read_document(report: Report) -> Node | None:
    """The one document in `report.text`, or None if there is none.

    A syntax error or a broken limit raises RulesError; lesser faults go to the report.
    """
    if len(report.text) > MAX_FILE_BYTES:
        raise report.fatal(None, _TOO_LARGE)
    try:
        documents = [node for node in _Composer(report).documents() if not is_null(node)]
    except MarkedYAMLError as error:
        raise _syntax_error(report, error) from None
    except ReaderError as error:
        span = Span(error.position, error.position + 1)
        raise report.fatal(span, f"YAML does not allow U+{error.character:04X}") from None
    except ValueError, OverflowError, AssertionError:
        # How the parser refuses an escape past U+10FFFF and an unknown %YAML version.
        raise report.fatal(None, "not valid YAML; check its \\U escapes and % lines") from None
    if len(documents) > 1:
        raise report.fatal(documents[1].span, "a second YAML document; remove the --- above it")
    return documents[0] if documents else None


def _syntax_error(report: Report, error: MarkedYAMLError) -> RulesError:
    never_closed = error.context_mark and error.problem_mark.index >= len(report.text.rstrip())
    keyless = error.context == "while scanning a simple key"
    at = (error.context_mark if never_closed or keyless else error.problem_mark).index
    line = report.text[report.text.rfind("\n", 0, at) + 1 :].partition("\n")[0][:1000]
    advice = next(advice for sign, advice in _SYNTAX_ADVICE if re.search(sign, line))
    if never_closed and ("quoted" in error.context or "flow" in error.context):
        advice = "this is never closed"
    return report.fatal(Span(at, at + 1), f"not valid YAML ({error.problem}); {advice}")


class _Measured(NamedTuple):
    """A node with the size and depth that it would have if its aliases were written out."""

    node: Node
    size: int
    depth: int


class _Composer:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._anchors: dict[str, _Measured] = {}
        self._aliased_bytes = 0
        self._text = _with_plain_margins(report)
        # The parser takes only spaces between tokens. `_scalar` puts back what a value held.
        self._events: Iterator[Any] = YAML(typ="base", pure=True).parse(
            _OTHER_BLANK.sub(" ", self._text)
        )

    def documents(self) -> Iterator[Node]:
        for event in self._events:
            if isinstance(event, events.NodeEvent):
                yield self._compose(event, 0).node

    def _compose(self, event: Any, level: int) -> _Measured:
        span = Span(event.start_mark.index, event.end_mark.index)
        if isinstance(event, events.AliasEvent):
            return self._alias(event.anchor, span, level)
        self._check_depth(level, span)
        if event.tag not in (None, _STRING_TAG):
            self._report.error(
                span, "YAML tags are not read; put text that starts with ! in quotes"
            )
        if isinstance(event, events.ScalarEvent):
            measured = _Measured(self._scalar(event, span), _NODE_BYTES + len(event.value), 0)
        else:
            measured = self._collection(event, span, level)
        if event.anchor:
            self._anchors[event.anchor] = measured
        return measured

    def _check_depth(self, depth: int, span: Span) -> None:
        if depth > MAX_DEPTH:
            raise self._report.fatal(span, f"nested deeper than the limit of {MAX_DEPTH} levels")

    def _alias(self, name: str, span: Span, level: int) -> _Measured:
        if name not in self._anchors:
            advice = "put a name that starts with * in quotes"
            raise self._report.fatal(span, f"no anchor {quoted('&' + name)} above; {advice}")
        measured = self._anchors[name]
        self._check_depth(level + measured.depth, span)
        self._aliased_bytes += measured.size
        if self._aliased_bytes > MAX_ALIASED_BYTES:
            limit = f"{MAX_ALIASED_BYTES >> 20} MiB"
            raise self._report.fatal(span, f"aliases repeat more than the limit of {limit}")
        return measured

    def _scalar(self, event: Any, span: Span) -> Scalar:
        source = self._text[span.start : span.end]
        if (event.anchor or event.tag) and (lead := re.match(r"([&!]\S*\s*)+", source)):
            span, source = Span(span.start + lead.end(), span.end), source[lead.end() :]
        style = event.style or ("!" if event.tag else "")
        # The parser marks each fold of a `>` block with a bell.
        text = event.value.replace("\a", "") if style == ">" else event.value
        if re.search("[\ud800-\udfff]", text):
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        scalar = Scalar(span, text, source, style)
        if not _OTHER_BLANK.search(source):
            return scalar
        placed = zip(text, (source[at] for at in scalar.places), strict=True)
        restored = (written if _OTHER_BLANK.match(written) else read for read, written in placed)
        return replace(scalar, text="".join(restored))

    def _collection(self, event: Any, span: Span, level: int) -> _Measured:
        children = []
        while not isinstance(inner := next(self._events), events.CollectionEndEvent):
            children.append(self._compose(inner, level + 1))
        span = Span(span.start, inner.end_mark.index)
        nodes = tuple(child.node for child in children)
        if isinstance(event, events.MappingStartEvent):
            node: Node = Pairs(span, self._pairs(nodes), bool(event.flow_style))
        else:
            node = Items(span, nodes)
        size = _NODE_BYTES + sum(child.size for child in children)
        return _Measured(node, size, 1 + max((child.depth for child in children), default=0))

    def _pairs(self, nodes: tuple[Node, ...]) -> tuple[tuple[Scalar, Node], ...]:
        own: dict[str, tuple[Scalar, Node]] = {}
        merged: dict[str, tuple[Scalar, Node]] = {}
        for key, value in zip(nodes[::2], nodes[1::2], strict=True):
            if not isinstance(key, Scalar):
                self._report.error(key.span, "a key must be text; put it in quotes")
            elif key.source == "<<":
                for pair in self._merged(value):
                    merged.setdefault(pair[0].text, pair)
            elif key.text in own:
                report_duplicate(self._report, key, own[key.text][0])
            elif isinstance(value, Scalar) and not value.source:
                own[key.text] = key, replace(value, span=key.span)
            else:
                own[key.text] = key, value
        return tuple((merged | own).values())

    def _merged(self, value: Node) -> Iterator[tuple[Scalar, Node]]:
        for source in value.items if isinstance(value, Items) else (value,):
            if isinstance(source, Pairs):
                yield from source.pairs
            else:
                self._report.error(source.span, "<< takes a mapping or a list of mappings")


def report_duplicate(report: Report, key: Scalar, first: Scalar) -> None:
    spelling = "" if first.text == key.text else f" as {quoted(first.text)}"
    line = report.line_of(first.span)
    report.error(key.span, f"duplicate key {quoted(key.text)}; line {line} has it{spelling}")


def _with_plain_margins(report: Report) -> str:
    """Turn each blank that indents or ends a line into one space, so that offsets hold."""
    text = report.text
    tabbed, spaced = (re.search(rf"(?m)^({blank}[ \t]*+)[^#\n]", text) for blank in "\t ")
    if tabbed and spaced:
        message = "this line is indented with a tab and others with spaces; use spaces throughout"
        raise report.fatal(Span(*tabbed.span(1)), message)
    return "\n".join(
        line.lstrip(" \t\xa0").rjust(len(line)).rstrip(" \t\xa0").ljust(len(line))
        for line in text.split("\n")
    )
