"""Imports the user's own Python functions, which `where` may call."""

import re
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Final

from cdc_sieve.rules.diagnostics import Report, nearest, quoted
from cdc_sieve.rules.document import report_duplicate
from cdc_sieve.rules.nodes import Node, Scalar
from cdc_sieve.rules.values import as_pairs, as_scalar

FUNCTION_NAME: Final = r"[A-Za-z_][A-Za-z0-9_]*"
FUNCTION_TARGET: Final = r"\s*([^\s.:/]+(?:\.[^\s.:/]+)*)\s*:\s*([^\s.:()]+)\s*"


def read_functions(
    node: Node, report: Report, base_dir: Path | None
) -> dict[str, Callable[..., object]]:
    functions: dict[str, Callable[..., object]] = {}
    keys: dict[str, Scalar] = {}
    for key, value in as_pairs(node, report, "a mapping such as 'is_vip: my_filters:is_vip'"):
        if not re.fullmatch(FUNCTION_NAME, key.text):
            report.error(key.span, "a function's name takes only letters, digits and '_'")
        elif keys.setdefault(key.text.lower(), key) is not key:
            report_duplicate(report, key, keys[key.text.lower()])
        # Keeps a function that failed to load from being called unknown in each `where` too.
        functions[key.text] = lambda *_: None
        if target := as_scalar(value, report, "module:function"):
            try:
                functions[key.text] = _load(target.text, base_dir and base_dir.absolute())
            except ValueError as error:
                report.error(target.span, str(error))
    return functions


@cache
def _load(target: str, base_dir: Path | None) -> Callable[..., object]:
    written = re.fullmatch(FUNCTION_TARGET, target)
    if not written or written[1].endswith(".py"):
        raise ValueError(f"expected module:function, as in my_filters:is_vip, not {quoted(target)}")
    module_name, name = written.groups()
    members = vars(_import(module_name, base_dir))
    if name not in members:
        guess = nearest(name, (member for member in members if callable(members[member])))
        advice = f"did you mean '{guess}'?" if guess else "a new function needs a restart"
        raise ValueError(f"the module '{module_name}' has no {quoted(name)}; {advice}")
    function: Callable[..., object] = members[name]
    if not callable(function):
        raise ValueError(f"{quoted(target)} is not a function")
    from inspect import iscoroutinefunction

    if iscoroutinefunction(function):
        raise ValueError(f"{quoted(target)} is async; 'where' calls plain functions")
    return function


def _import(name: str, base_dir: Path | None) -> object:
    """The rules file's folder goes last on the path, so that it cannot replace a library."""
    if base_dir and str(base_dir) not in sys.path:
        sys.path.append(str(base_dir))
    invalidate_caches()
    package = name.partition(".")[0]
    try:
        module = import_module(name)
    except (Exception, SystemExit) as error:  # noqa: BLE001 - the user's code may raise anything
        if isinstance(error, ModuleNotFoundError) and error.name in (name, package):
            beside = f"in {base_dir} or " if base_dir else ""
            raise ValueError(f"no module {quoted(name)} {beside}on the Python path") from None
        raise ValueError(f"importing '{name}' raised {type(error).__name__}: {error}") from None
    local = PathFinder.find_spec(package, [str(base_dir)]) if base_dir else None
    loaded = getattr(sys.modules[package], "__file__", None) or "Python itself"
    if local and local.origin and Path(local.origin).resolve() != Path(loaded).resolve():
        raise ValueError(f"the name '{package}' is taken by {loaded}; rename {local.origin}")
    return module
