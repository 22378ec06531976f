import pytest

from cdc_sieve.cli.main import main
from tests.recorded import ROOT

RULES = str(ROOT / "config" / "rules.yaml")
CASE = "- topic: shop.public.users\n  input: {value: {op: c, after: {id: 1, price: 1.50}}}\n"


@pytest.fixture
def run(tmp_path, capsys):
    def run(text):
        (tmp_path / "cases.yaml").write_text(text)
        return main(["test", RULES, str(tmp_path / "cases.yaml")]), "".join(capsys.readouterr())

    return run


def test_the_shipped_cases_pass(run):
    code, output = run((ROOT / "config" / "rules.tests.yaml").read_text())
    assert (code, output.splitlines()[-1]) == (0, "4 passed, 0 failed")


@pytest.mark.parametrize(
    ("expectation", "code"),
    [
        ("expect: {value: {after: {price: 1.5, id: 1}}}", 0),
        ("expect: {value: {after: {id: 1}}}", 1),
        ("expect: {value: {after: {id: true, price: 1.5}}}", 1),
        ("expect: {value: {before: null}}", 1),
        ("expect: {value: null}", 1),
        ("expect: {topic: elsewhere}", 1),
        ("expect: {headers: {trace: 1}}", 1),
        ("expect: [{}, {}]", 1),
        ("expect: []", 1),
        ("halts: anything", 1),
    ],
)
def test_only_what_is_written_passes(run, expectation, code):
    assert run(f"{CASE}  {expectation}")[0] == code


def test_a_failure_shows_its_place_and_a_diff(run):
    lines = run(CASE + "  expect: {value: {op: u}}")[1].splitlines()
    assert lines[0].startswith("FAIL") and lines[0].endswith("cases.yaml:1)")
    assert {'     -      "op": "u"', '     +      "op": "c"'} <= set(lines)


def test_a_misspelt_key_is_an_error_not_a_pass(run):
    code, output = run(CASE + "  expct: []")
    assert code == 2 and "did you mean 'expect'?" in output
