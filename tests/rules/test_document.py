from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cdc_sieve.rules.diagnostics import Report, RulesError
from cdc_sieve.rules.document import MAX_FILE_BYTES, read_document
from cdc_sieve.rules.loading import load_rules, read_rules
from cdc_sieve.rules.nodes import as_json
from tests.rules.loaded import error, route, underlined

CLEAN = "topics:\n  shop.*:\ntables:\n  orders:\n    skipped.operations: u,d\n"


def node_of(text):
    report = Report(text, "file.yaml")
    node = read_document(report)
    report.raise_errors()
    return node, report


def data_of(text):
    return as_json(node_of(text)[0])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("  ", "\t"),
        CLEAN.replace(": ", ":\t"),
        CLEAN.replace("\n", " \t\n\t\n"),
        CLEAN.replace("\n", "\t# note\n"),
        CLEAN.replace("  ", "\u00a0\u00a0"),
        CLEAN.replace(": ", ":\u00a0"),
        CLEAN.rstrip(),
        f"---\n{CLEAN}...\n",
        f"{CLEAN}---\n",
    ],
)
def test_a_file_as_editors_save_it_reads_like_a_clean_one(text):
    assert data_of(text) == data_of(CLEAN)


@pytest.mark.parametrize("blank", ["\t", "\u00a0"])
@pytest.mark.parametrize("written", ["a = 'x_y'", "\"a = 'x_y'\"", ">-\n  a =\n  'x_y'"])
def test_an_unusual_blank_inside_a_value_is_kept(written, blank):
    assert data_of(f"where:\t{written}".replace("_", blank)) == {"where": f"a = 'x{blank}y'"}


def test_tabs_beside_spaces_are_refused_because_the_nesting_is_unclear():
    problem = error("tables:\n  a:\n\tb:\n")
    assert problem.line == 3
    assert "indented with a tab and others with spaces" in problem.message


def test_scalars_are_typed_as_json_would_type_them():
    text = "[1, 1.10, '1', 007, null, ~, 'null', TRUE, no, 2024-01-01, 10:30, !!str 5]"
    expected = [1, Decimal("1.10"), "1", "007", None, None, "null", True, "no", "2024-01-01"]
    assert data_of(text) == [*expected, "10:30", "5"]


def test_json_escapes_of_one_emoji_give_one_character():
    assert data_of(r'"\ud83d\udce6"') == "\U0001f4e6"


def test_anchors_and_merges_share_options():
    found = route("""
        tables:
          users: &archive {skipped.operations: d, to: "archive.{table}"}
          orders:
            to: own
            <<: *archive
    """)
    assert (found.skipped, found.to) == ({"d"}, "own")


@pytest.mark.parametrize(
    "written",
    [
        "one 'two'\n  é TARGET end",
        "'it''s ''so'' TARGET end'",
        '"a\\tb \\u00e9\\" \\\n   TARGET end"',
        "|-\n  first\n\n    second TARGET end\n",
        "> # T A R\n  first\n  second\n\n  TARGET end\n",
        "&TARGETS x TARGET",
    ],
)
def test_a_place_in_a_value_is_found_in_the_file(written):
    node, report = node_of(f"key: {written}")
    scalar = node.pairs[0][1]
    at = scalar.text.index("TARGET")
    assert scalar.span_of(at, at + 6) == (report.text.rindex("TARGET"), report.text.rindex("T") + 1)


@pytest.mark.parametrize(
    ("text", "line", "advice"),
    [
        ("tables:\n  *:\n    to: a", 2, "put a name that starts with * in quotes"),
        ("tables:\n  *.orders:\n    to: a", 2, "put a name that starts with * in quotes"),
        ("defaults:\n  to: {topic}.out", 2, "put a template that starts with {"),
        ("defaults: {to: out.{table}}", 1, "or is in braces in quotes"),
        ('tables:\n  "/a\\.b/":', 2, "use single quotes"),
        ("defaults:\n  where: 'A' = status", 2, "put the whole value in double quotes"),
        ("defaults:\n  where: `a b` = 1", 2, "put the whole value in double quotes"),
        ("defaults:\n  where: note = 'a: b'", 2, "holds ': ' in quotes"),
        ("tables:\n    a:\n  b:\n", 3, "check the indentation"),
        ("defaults:\n  to: a\n  where\ntables:\n", 3, "each key ends in ': '"),
        ("topics: [a, b\n\n", 1, "never closed"),
        ("defaults:\n  to: 'a\ntables:\n", 2, "never closed"),
        ("topics: a\n---\ntopics: b", 3, "a second YAML document"),
        ("topics: a\x00", 1, "does not allow U+0000"),
        ('topics: "\\U99999999"', 0, "check its \\U escapes"),
        ("%YAML 1.9\n---\ntopics: a", 0, "and % lines"),
        ("```yaml\ntopics: a\n```", 1, "remove the Markdown fence"),
        ("topics: !Ref a", 1, "YAML tags are not read"),
        ("topics: &a [*a]", 1, "no anchor '&a' above"),
        ("defaults: {<<: x}", 1, "<< takes a mapping"),
        ("tables:\n  [a, b]: {}", 2, "a key must be text"),
    ],
)
def test_broken_yaml_gets_its_line_and_the_usual_fix(text, line, advice):
    problem = error(text)
    assert problem.line == line
    assert advice in problem.message


def test_a_duplicate_key_names_the_first():
    problem = error("tables:\n  a:\n  b:\n  a:\n")
    assert problem.headline == "rules.yaml:4:3: error: duplicate key 'a'; line 2 has it"
    assert underlined(problem) == "a"


def test_an_alias_bomb_is_refused():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 30)]
    assert (
        "aliases repeat more than the limit of 8 MiB"
        in error("\n".join(["l0: &l0 x", *levels])).message
    )


@pytest.mark.parametrize(
    "text", ["[" * 5000, "\n".join(["- &a0 x", *(f"- &a{n + 1} [*a{n}]" for n in range(100))])]
)
def test_deep_nesting_is_refused(text):
    assert error(text).message == "nested deeper than the limit of 64 levels"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"#" * (MAX_FILE_BYTES + 1), "the file is larger than the limit of 1 MiB"),
        ("topics: a\n# é".encode("latin-1"), "line 2 is not UTF-8; save the file as UTF-8"),
        (CLEAN.encode("utf-16"), "line 1 is not UTF-8; save the file as UTF-8"),
        (b"# nothing\n", "the file holds no rules; start with 'topics:' or 'tables:'"),
        (None, "cannot read the file: No such file or directory"),
    ],
    ids=["large", "latin-1", "utf-16", "empty", "missing"],
)
def test_an_unusable_file_says_why(tmp_path, content, message):
    path = tmp_path / "rules.yaml"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(RulesError) as caught:
        read_rules(path)
    assert str(caught.value) == f"{path}: error: {message}"


RICH = (
    CLEAN + "    column.mask: {a: null}\n    routes:\n      x: &x {to: 'a.{table}'}\n  /b+/: *x\n"
)
PIECES = [*"\t\n :,-[]{}&*!|>'\"\\#?%/é\x85\u2028", "<<: ", "\\U99999999", "%YAML 9.9\n---\n", "~"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.tuples(st.integers(0, len(RICH)), st.sampled_from(PIECES)), max_size=4))
def test_a_damaged_file_loads_or_gives_a_readable_error(edits):
    text = RICH
    for at, piece in edits:
        text = text[:at] + piece + text[at + 1 :]
    try:
        shown = load_rules(text, "f").describe()[-1].route
    except RulesError as refusal:
        shown = str(refusal).replace("\n", "")
        assert shown.startswith("f:")
    assert shown.isprintable()
