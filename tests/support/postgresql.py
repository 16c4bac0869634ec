"""A real, throw-away PostgreSQL on 127.0.0.1."""

import os
import pwd
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.loopback import free_port
from tests.support.waiting import until

SPEED = ("fsync=off", "synchronous_commit=off", "full_page_writes=off", "shared_buffers=32MB")


def programs():
    """The folder that has `initdb`. Debian keeps it off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class Postgres:
    """Use it in a `with` block."""

    def __enter__(self):
        self.root, self.password = Path(tempfile.mkdtemp(prefix="forge-postgres-")), secrets.token_hex(8)
        (self.root / "password").write_text(self.password)
        self.as_user = {"cwd": self.root, "env": {"LANG": "C.UTF-8"}, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # it refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self.root, nobody.pw_uid, nobody.pw_gid)
            self.as_user |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self.port = free_port()
        options = ["--username=forge", "--pwfile=password", "--auth=password", "--no-sync", "--encoding=UTF8"]
        subprocess.run([programs() / "initdb", *options, "data"], check=True, **self.as_user)
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.root)

    def start(self):
        settings = [*SPEED, f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories="]
        command = [programs() / "postgres", "-D", "data", *(f"-c{setting}" for setting in settings)]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self.as_user)
        until("PostgreSQL is up", self._answers, 60)

    def stop(self):
        subprocess.run([programs() / "pg_ctl", "stop", "-D", "data", "--mode=fast"], **self.as_user)
        self.process.wait()

    def url(self, database="postgres"):
        return f"postgres://forge:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """Returns its URL."""
        name = f"forge_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _answers(self):
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True
