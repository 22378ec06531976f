import sys

import pytest

from cdc_sieve.events.columns.types import UNTYPED
from cdc_sieve.rules.loading import read_rules
from tests.recorded import ROOT
from tests.rules.loaded import ORDERS, TOPIC, error, rules, underlined


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("own_filters", None)


def text_with(target):
    return f"functions:\n  big: {target}\ndefaults:\n  where: big(total)"


def judge(loaded, value, table=ORDERS):
    where = loaded.for_table(TOPIC, table).routes[0].where
    return where.bind(dict.fromkeys(where.columns, UNTYPED))([value])


def test_a_module_beside_the_rules_file_is_imported_once(tmp_path):
    module, path = tmp_path / "own_filters.py", tmp_path / "rules.yaml"
    module.write_text("def big(total): return total > 10")
    path.write_text(text_with("own_filters:big"))
    assert [judge(read_rules(path), total) for total in (10, 11)] == [False, True]
    module.write_text("raise SystemExit('imported again')")
    assert judge(read_rules(path), 11) is True


def test_a_module_on_the_python_path_is_found():
    assert judge(rules(text_with("keyword:iskeyword")), "while") is True


@pytest.mark.parametrize(
    ("target", "source", "message"),
    [
        ("own_filters.big", "", "expected module:function"),
        ("own_filters.py:big", "", "expected module:function"),
        ("absent:big", "", "no module 'absent' in "),
        ("own_filters:bigg", "def big(): ...", "has no 'bigg'; did you mean 'big'?"),
        ("own_filters:big", "big = 1", "is not a function"),
        ("own_filters:big", "async def big(): ...", "is async"),
        ("own_filters:big", "def big(:", "importing 'own_filters' raised SyntaxError"),
        (
            "own_filters:big",
            "import absent",
            "raised ModuleNotFoundError: No module named 'absent'",
        ),
        ("own_filters:big", "raise SystemExit(3)", "raised SystemExit"),
    ],
)
def test_a_function_that_cannot_be_loaded_is_the_only_error(tmp_path, target, source, message):
    (tmp_path / "own_filters.py").write_text(source)
    problem = error(text_with(target), tmp_path)
    assert underlined(problem) == target
    assert message in problem.message


def test_a_file_named_like_a_library_is_refused_and_replaces_nothing(tmp_path):
    (tmp_path / "json.py").write_text("def loads(total): return True")
    assert "the name 'json' is taken by" in error(text_with("json:loads"), tmp_path).message


def test_the_shipped_example_keeps_customers_and_drops_staff():
    loaded = read_rules(ROOT / "config" / "functions" / "rules.yaml")
    emails = ["ann@mail.example", "bo@Shop.Example", None]
    users = ORDERS._replace(table="users")
    assert [judge(loaded, email, users) for email in emails] == [True, False, True]
