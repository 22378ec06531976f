"""Sets of jars from Maven, and the command that runs a class from them."""

import fcntl
import hashlib
import os
import tempfile
from pathlib import Path

from tests.recorded import ROOT
from tests.servers.processes import require, run

KAFKA_VERSION = "4.4.0"
SLF4J_SIMPLE = "org.slf4j:slf4j-simple:1.7.36"

# For short runs: less compiling and no collector threads, at the cost of peak speed.
FAST_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")

_CACHE = ROOT / ".cache" / "jars"
_COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"
_POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>jars</artifactId><version>1</version>
  <dependencies>{}</dependencies>
</project>"""
_DEPENDENCY = (
    "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
)


def jars(*artifacts, without_groups=()):
    """A folder with these `group:artifact:version`s and what they need, fetched on first use."""
    digest = hashlib.sha256(repr((artifacts, without_groups)).encode()).hexdigest()[:10]
    folder = _CACHE / f"{artifacts[0].split(':')[1]}-{digest}"
    if not folder.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        # One lock for all sets, as Maven's local repository does not take concurrent writers.
        with (_CACHE / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                _fetch(artifacts, without_groups, folder)
    return folder


def _fetch(artifacts, without_groups, folder):
    with tempfile.TemporaryDirectory(dir=_CACHE) as name:
        scratch = Path(name)
        dependencies = "".join(_DEPENDENCY.format(*each.split(":")) for each in artifacts)
        (scratch / "pom.xml").write_text(_POM.format(dependencies))
        options = ["-DoutputDirectory=jars", "-DincludeScope=runtime"]
        if without_groups:
            options.append(f"-DexcludeGroupIds={','.join(without_groups)}")
        run([require("mvn"), "--batch-mode", "--quiet", _COPY_DEPENDENCIES, *options], cwd=scratch)
        (scratch / "jars").rename(folder)


def classpath(*folders):
    """The jars in each folder, and the classes in it."""
    return os.pathsep.join(f"{folder}{os.pathsep}{folder}/*" for folder in folders)


def java(folders, main, *arguments, heap="384m", flags=FAST_START):
    """The command for `main`: a class name, or the path of a `.java` file."""
    return [require("java"), f"-Xmx{heap}", *flags, "-cp", classpath(*folders), main, *arguments]


def write_properties(path, properties):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    return path
