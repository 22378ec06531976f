"""Sets of jars from Maven, and the command that runs a class from them."""

import fcntl
import hashlib
import os
import re
import tempfile
from functools import cache
from pathlib import Path
from unittest import SkipTest

from tests.recorded import ROOT
from tests.servers.processes import require, run

JAVA_VERSION, MAVEN_VERSION = "25", "3.10"
KAFKA_VERSION = "4.4.0"
FLINK_VERSION = "2.3.0"
_SLF4J_VERSION = "2.0.20"
SLF4J_SIMPLE = f"org.slf4j:slf4j-simple:{_SLF4J_VERSION}"

# For short runs: less compiling and no collector threads, at the cost of peak speed.
FAST_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")

_CACHE = ROOT / ".cache" / "jars"
_COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"
_DEPENDENCY = (
    "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
)
# Kafka and Flink ask for SLF4J 1.7's API, which would not find a 2.0 logger.
_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>jars</artifactId><version>1</version>
  <dependencyManagement><dependencies>
    {_DEPENDENCY.format("org.slf4j", "slf4j-api", _SLF4J_VERSION)}
  </dependencies></dependencyManagement>
  <dependencies>{{}}</dependencies>
  <build><plugins><plugin>
    <artifactId>maven-enforcer-plugin</artifactId><version>3.7.0</version>
    <executions><execution><goals><goal>enforce</goal></goals></execution></executions>
    <configuration><rules>
      <requireJavaVersion>
        <version>[{JAVA_VERSION},)</version>
        <message>Test servers need Java {JAVA_VERSION} or later; see JAVA_HOME</message>
      </requireJavaVersion>
      <requireMavenVersion>
        <version>[{MAVEN_VERSION},)</version>
        <message>Test servers need Maven {MAVEN_VERSION} or later</message>
      </requireMavenVersion>
    </rules></configuration>
  </plugin></plugins></build>
</project>"""


@cache
def require_version(program, least):
    """As `require`, for a program whose `--version` must be `least` or later."""
    path = require(program)
    found = re.search(r"\d+(\.\d+)*", run([path, "--version"]))[0]
    if [*map(int, found.split("."))] < [*map(int, least.split("."))]:
        raise SkipTest(f"{program} {least} or later is needed, and {path} is {found}")
    return path


def jars(*artifacts, without_groups=()):
    """A folder with these `group:artifact:version`s and what they need, fetched on first use."""
    pom = _POM.format("".join(_DEPENDENCY.format(*each.split(":")) for each in artifacts))
    digest = hashlib.sha256(repr((pom, without_groups)).encode()).hexdigest()[:10]
    folder = _CACHE / f"{artifacts[0].split(':')[1]}-{digest}"
    if not folder.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        # One lock for all sets, as Maven's local repository does not take concurrent writers.
        with (_CACHE / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                _fetch(pom, without_groups, folder)
    return folder


def _fetch(pom, without_groups, folder):
    maven = [require_version("mvn", MAVEN_VERSION), "--batch-mode", "--quiet"]
    # Debezium's poms name further repositories, from which nothing is needed.
    options = ["--ignore-transitive-repositories", "-DoutputDirectory=jars"]
    options += ["-DincludeScope=runtime", f"-DexcludeGroupIds={','.join(without_groups)}"]
    with tempfile.TemporaryDirectory(dir=_CACHE) as name:
        scratch = Path(name)
        (scratch / "pom.xml").write_text(pom)
        run([*maven, *options, "validate", _COPY_DEPENDENCIES], cwd=scratch)
        (scratch / "jars").rename(folder)


def classpath(*folders):
    """The jars in each folder, and the classes in it."""
    return os.pathsep.join(f"{folder}{os.pathsep}{folder}/*" for folder in folders)


def java(folders, main, *arguments, heap="384m", flags=FAST_START):
    """The command for `main`: a class name, or the path of a `.java` file."""
    program = require_version("java", JAVA_VERSION)
    return [program, f"-Xmx{heap}", *flags, "-cp", classpath(*folders), main, *arguments]


def write_properties(path, properties):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    return path
