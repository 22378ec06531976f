"""Virtual environments for the contenders in Python, each at the versions in a lock file."""

import hashlib
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

from tests.recorded import ROOT
from tests.servers.processes import require, run

CACHE = ROOT / ".cache" / "bench"

_UV = (sys.executable, "-m", "uv", "--quiet")
_IGNORED = shutil.ignore_patterns("__pycache__", "*.egg-info", "*.so")


def digest(files: list[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def commit_of(revision: str) -> str:
    name = f"{revision}^{{commit}}"
    ask = ["rev-parse", "--verify", "--short", "--end-of-options", name]
    return run([require("git"), *ask], cwd=ROOT).strip()


@cache
def installed_sieve(commit: str | None) -> Path:
    """The environment that holds a wheel of that commit, or of the checkout as it is now."""
    # Built from a copy, so that no compiled module is left in the checkout.
    with tempfile.TemporaryDirectory() as name:
        copy = Path(name)
        if commit:
            run(["git", "archive", "--output", copy / "tree.tar", commit], cwd=ROOT)
            shutil.unpack_archive(copy / "tree.tar", copy)
        else:
            for folder in "service", "requirements":
                shutil.copytree(ROOT / folder, copy / folder, ignore=_IGNORED)
            for file in filter(Path.is_file, ROOT.glob("[!.]*")):
                shutil.copy(file, copy)
        sources = [file for file in copy.rglob("*") if file.is_file() and file.suffix != ".md"]
        lock = copy / "requirements/runtime.txt"
        return _environment(commit or "checkout", digest(sorted(sources)), lock, copy)


def stock_faust() -> Path:
    """Faust's own Kafka driver does not import with the aiokafka that the service ships."""
    lock = ROOT / "requirements/faust-app.txt"
    return _environment("faust", digest([lock]), lock)


def _environment(name: str, sources: str, lock: Path, project: Path | None = None) -> Path:
    """Made again when the sources change, or the interpreter, which every contender shares."""
    environment, contents = CACHE / f"venv-{name}", f"{sys.version} {sources}"
    stamp = environment / "contents"
    if not stamp.exists() or stamp.read_text() != contents:
        print(f"Building {environment}", file=sys.stderr)
        run([*_UV, "venv", "--clear", "--python", sys.executable, environment])
        install = [*_UV, "pip", "install", "--compile-bytecode", "--python", environment]
        run([*install, "--require-hashes", "--requirements", lock])
        if project:
            # A failure to compile must not pass for a slow product.
            env = {"CDC_SIEVE_COMPILE": "1", **os.environ, "PYTHONPATH": ""}
            run([*install, "--no-deps", "--no-cache", project], timeout=1200, env=env)
        stamp.write_text(contents)
    return environment
