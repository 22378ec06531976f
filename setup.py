"""Compiles the per-record modules with mypyc where a C compiler works.

They are the same source either way. With no compiler, in an editable install, or with
CDC_SIEVE_COMPILE=0, they stay plain Python. CDC_SIEVE_COMPILE=1 makes a failure fatal.
"""

import os
import sys
from pathlib import Path

from setuptools import setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

PER_RECORD = [
    "cli: apply event_lines",
    "events: canal copies debezium decoding event flat foresight keys operations picking reader",
    "events: record rows statements varint wrapper",
    "events/columns: decimals epochs filler reading scalar_writing scalars temporal",
    "events/columns: unavailable writing",
    "kafka: delivery fetching lanes longs packing partitioning producing queues unpacking wire",
    "sieve: combinations decisions plan route sifting table topic verdicts",
    "sieve: filtering hiding masking matching outside renames skipping styling writing",
    "sql: comparison expressions limits logic",
    "worker: ages sifter",
]
DIRECT_CALLS = ["-fno-semantic-interposition", "-fno-plt"]
CHOICE = os.environ.get("CDC_SIEVE_COMPILE")


class BuildAllOrNothing(build_ext):
    def run(self):
        if self.editable_mode:
            self.extensions = []
            return
        try:
            super().run()
        except BaseError, CCompilerError:
            if CHOICE == "1":
                raise
            self.warn("compiling failed; installing plain Python, which is slower")
            for output in self.get_outputs():
                Path(output).unlink(missing_ok=True)
            self.extensions = []


def extensions():
    if CHOICE == "0" or "bdist_wheel" not in sys.argv:
        return []
    from mypyc.build import mypycify

    paths = [
        f"service/cdc_sieve/{package}/{module}.py"
        for package, modules in (line.split(":") for line in PER_RECORD)
        for module in modules.split()
    ]
    # The build environment lacks most of our dependencies, and so their types.
    flags = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
    built = mypycify([*flags, *paths], opt_level="2", debug_level="0", group_name="cdc_sieve.hot")
    if sys.platform == "linux":
        for extension in built:
            # Else each call between compiled functions is indirect, and none is inlined.
            extension.extra_compile_args = [*extension.extra_compile_args, *DIRECT_CALLS]
    return built


setup(ext_modules=extensions(), cmdclass={"build_ext": BuildAllOrNothing})
