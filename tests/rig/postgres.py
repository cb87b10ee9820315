"""A real PostgreSQL server on loopback, with its data in a folder of the caller's."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from itertools import count

import psycopg

from tests.rig.machine import bin_folder

START_SECONDS = 60
# PostgreSQL refuses to run as root, which is the only user in the sandbox. In its own namespace it has another id.
AS_PLAIN_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]


class Server:
    def __init__(self, port):
        self.port = port
        self._databases = count()

    def address(self, database, user="postgres"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        """Create an empty database, and return its name."""
        name = f"team_{next(self._databases)}"
        self.execute("postgres", f"CREATE DATABASE {name} {options}")
        return name

    def execute(self, database, statement):
        """Run a statement as the superuser, and return its rows."""
        with psycopg.connect(self.address(database), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None


@contextmanager
def running_server(folder):
    programs = (bin_folder("postgres") / "postgres").resolve().parent
    prefix = AS_PLAIN_USER if os.getuid() == 0 else []
    options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
    subprocess.run([*prefix, programs / "initdb", *options, folder], check=True, capture_output=True)

    server = Server(free_port())
    settings = ["-h", "127.0.0.1", "-p", str(server.port), "-k", "", "-F"]  # no Unix socket, and no fsync
    with (folder / "server.log").open("w") as log:
        process = subprocess.Popen([*prefix, programs / "postgres", "-D", folder, *settings], stderr=log)
    try:
        _wait_until_ready(server, process, folder)
        yield server
    finally:
        process.send_signal(signal.SIGQUIT)  # stop at once, whoever is connected
        process.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _wait_until_ready(server, process, folder):
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline and process.poll() is None:
        try:
            server.execute("postgres", "SELECT 1")
            return
        except psycopg.OperationalError:
            time.sleep(0.05)
    raise RuntimeError(f"PostgreSQL did not start:\n{(folder / 'server.log').read_text()}")
