"""PostgreSQL from the machine's own installation."""

import getpass
import os
import shutil
import signal
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.servers.ports import HOST, free_port
from tests.servers.processes import Process, require, run


def _program(name):
    # Debian keeps the server's programs off PATH.
    installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return installed[-1] if installed else require(name)


class Postgres:
    """A running server, with one superuser and a database of the same name."""

    def __init__(self, port, user):
        self.port = port
        self.user = user

    def psql(self, *arguments, database=None):
        """The rows that psql printed, each a line."""
        address = ["-h", HOST, "-p", self.port, "-U", self.user, "-d", database or self.user]
        plain = ["--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "-v", "ON_ERROR_STOP=1"]
        return run([_program("psql"), *address, *plain, *arguments]).splitlines()


@contextmanager
def postgres(log_path, user, server_options=()):
    initdb, port = _program("initdb"), free_port()
    # It refuses to run as root, and its own account cannot enter pytest's folders.
    account = "postgres" if os.geteuid() == 0 else getpass.getuser()
    with tempfile.TemporaryDirectory(prefix="postgres-") as data:
        shutil.chown(data, account)
        as_account = {"user": account, "cwd": data}
        run([initdb, "--no-sync", "-A", "trust", "-E", "UTF8", "-U", user, data], **as_account)
        command = [_program("postgres"), "-D", data, "-h", HOST, "-p", port, "-k", data, "-F"]
        with Process([*command, *server_options], log_path, **as_account) as server:
            pid_file = Path(data) / "postmaster.pid"
            server.wait_for(
                lambda: pid_file.exists() and "ready" in pid_file.read_text().split(), "PostgreSQL"
            )
            database = Postgres(port, user)
            try:
                database.psql("-c", f"CREATE DATABASE {user}", database="postgres")
                yield database
            finally:
                # Unlike SIGKILL, this lets it end its own children and free its shared memory.
                server.signal(signal.SIGQUIT)
                server.wait()
