"""PostgreSQL, which trusts whoever reaches its port on loopback."""

import signal
import uuid

import psycopg

from tests.servers.programs import postgres_folder
from tests.servers.server import HOST, Server, free_ports


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # ends every backend at once, and the next start recovers from the log

    def __init__(self):
        self._programs = postgres_folder()
        super().__init__()
        [self.port] = free_ports(1)

    def new_database(self):
        """Make an empty database, and return its URL, for RESIGHT_CATALOG."""
        name = f"test_{uuid.uuid4().hex[:8]}"
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql+psycopg://resight@{HOST}:{self.port}/{name}"

    def prepare(self):
        options = ["--username=resight", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        self.run(self._programs / "initdb", *options, "data")

    def command(self):
        return [self._programs / "postgres", "-D", "data", "-h", HOST, "-p", str(self.port), "-k", "", "-F"]

    def is_ready(self):
        try:
            self._connect().close()
        except psycopg.OperationalError:
            return False
        return True

    def _connect(self):
        return psycopg.connect(host=HOST, port=self.port, user="resight", dbname="postgres", autocommit=True)
