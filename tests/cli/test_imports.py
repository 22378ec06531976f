"""`apply` loads only what its rules need, and users' functions are imported as ever."""

import subprocess
import sys

from tests.servers.service import clean_environment

EVENT = '{"before":null,"after":{"id":1},"op":"c","source":{"table":"orders"}}'
APPLY = """
import sys
from cdc_sieve.cli.main import main
code = main(["apply", "rules.yaml"])
print(*sys.modules, file=sys.stderr)
sys.exit(code)
"""


def apply(folder, rules):
    (folder / "rules.yaml").write_text(rules)
    options = {"cwd": folder, "env": clean_environment(), "capture_output": True, "text": True}
    return subprocess.run([sys.executable, "-c", APPLY], input=EVENT, **options)


def test_skipping_loads_no_parser_client_or_unused_part_of_a_library(tmp_path):
    ended = apply(tmp_path, "defaults: {skipped.operations: d}")
    assert '"op":"c"' in ended.stdout
    unused = {"lark", "re2", "faust", "aiokafka", "pydantic", "msgspec.inspect"}
    assert unused & set(ended.stderr.split()) == set()


def test_a_faulty_import_in_a_users_module_is_an_error_in_the_rules(tmp_path):
    (tmp_path / "own.py").write_text("import not_installed\ndef keep(): return not_installed.x")
    ended = apply(tmp_path, "{functions: {keep: 'own:keep'}, defaults: {where: 'keep()'}}")
    assert ended.returncode == 2
    assert "not_installed" in ended.stderr
