"""Child processes that log to a file and cannot outlive this one."""

import shutil
import signal
import subprocess
from functools import cache
from pathlib import Path
from unittest import SkipTest

from tests.servers.waiting import PATIENCE_SECONDS, wait_for


def require(program):
    """The program's path. Without it the test is skipped, which CI turns into a failure."""
    path = shutil.which(program)
    if path is None:
        raise SkipTest(f"{program} is not on PATH")
    return path


@cache
def _guard():
    """Leads the children's process group, and kills it when our end of its pipe closes.

    Unlike an exit handler, that also happens when this process is killed.
    """
    script = "trap '' HUP; read -r _; kill -s KILL 0"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, process_group=0, **quiet)


def run(command, timeout=600, **options):
    """Runs a command to its end and returns its standard output; a failure shows all of it."""
    words = [str(word) for word in command]
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    done = subprocess.run(
        words,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
        process_group=_guard().pid,
        **options,
    )
    if done.returncode != 0:
        raise RuntimeError(f"{words} exited {done.returncode}\n{done.stdout}\n{done.stderr}")
    return done.stdout


class Process:
    """A long-running command, which can be started again after it ends. `with` starts and kills.

    `core` pins it to one CPU. Other options go to `subprocess.Popen`.
    """

    def __init__(self, command, log_path, core=None, **options):
        pin = [] if core is None else [require("taskset"), "-c", core]
        self.command = [str(word) for word in (*pin, *command)]
        self.log_path = Path(log_path)
        self.options = options
        self._child = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()

    def start(self):
        assert not self.running, "already started"
        self.log_path.parent.mkdir(parents=True, exist_ok=True)
        with self.log_path.open("ab") as log:
            self._child = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                process_group=_guard().pid,
                **self.options,
            )
        return self

    @property
    def pid(self):
        return self._child.pid

    @property
    def running(self):
        return self._child is not None and self._child.poll() is None

    def signal(self, number):
        self._child.send_signal(number)

    def wait(self, timeout=PATIENCE_SECONDS):
        """Its exit code, once it has ended."""
        wait_for(lambda: not self.running, "the process to end", timeout, 0.02, self.log_tail)
        return self._child.returncode

    def stop(self, timeout=PATIENCE_SECONDS):
        """SIGTERM; returns the exit code."""
        self.signal(signal.SIGTERM)
        return self.wait(timeout)

    def kill(self):
        if self.running:
            self.signal(signal.SIGKILL)
            self.wait()

    def log(self):
        """Standard output and error, of every start so far."""
        return self.log_path.read_text(encoding="utf-8", errors="replace")

    def log_tail(self):
        return f"--- end of {self.log_path}\n{self.log()[-6000:]}"

    def wait_for(self, condition, what, timeout=PATIENCE_SECONDS, interval=0.1):
        """Like `waiting.wait_for`, but fails at once if the process ends, and shows its log."""

        def holds():
            was_running = self.running
            result = condition()
            if not result and not was_running:
                raise RuntimeError(f"exit {self.wait()} before {what}\n{self.log_tail()}")
            return result

        return wait_for(holds, what, timeout, interval, self.log_tail)
