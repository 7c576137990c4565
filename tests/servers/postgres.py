"""PostgreSQL, which trusts whoever reaches its port on loopback."""

import signal
import uuid

import psycopg

from tests.servers.programs import debian_program, postgres_folder
from tests.servers.server import HOST, Server, free_ports, is_listening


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
        # Most servers sort text as English does. ICU can on any machine, whichever locales that has.
        self.run(self._programs / "initdb", *options, "--locale-provider=icu", "--icu-locale=en-US", "data")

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


class PgBouncer(Server):
    """It pools by transaction, so that all of its clients take turns on one connection to PostgreSQL."""

    def __init__(self, postgres):
        self._program, self._postgres = debian_program("pgbouncer", "usr/sbin/pgbouncer"), postgres
        super().__init__()
        [self.port] = free_ports(1)

    def new_database(self):
        return self._postgres.new_database().replace(f":{self._postgres.port}/", f":{self.port}/")

    def prepare(self):
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={HOST} port={self._postgres.port} user=resight\n"
            f"[pgbouncer]\nlisten_addr = {HOST}\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
        )

    def command(self):
        return [self._program, "pgbouncer.ini"]

    def is_ready(self):
        return is_listening(self.port)
