"""Connections, transactions and migration, and all that differs between SQLite and PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import (
    URL,
    Column,
    Connection,
    Insert,
    MetaData,
    PrimaryKeyConstraint,
    Select,
    String,
    Table,
    Text,
    bindparam,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    select,
)
from sqlalchemy.exc import DataError, DBAPIError, SQLAlchemyError

from resight.errors import CatalogError, RefusedValueError, ResightError, StoreError
from resight.settings import Settings
from resight.storage.catalog.moderation_schema import metadata
from resight.storage.catalog.schema import FORMAT_VERSION, KEEPS_OUTBOX, flags

FILE_NAME = "catalog.sqlite"
BUSY_TIMEOUT_S = 60
"""An SQLite writer waits this long for another process's transaction."""
LINK = {"connect_timeout": 10, "keepalives_idle": 30, "keepalives_interval": 10, "tcp_user_timeout": 60_000}
"""Without these options, libpq would wait for hours on a server that has vanished."""
PAST_A_LIMIT = "54"
"""PostgreSQL gives an SQLSTATE of this class for a value that is too large, such as an overlong key."""
MIGRATION_LOCK = int.from_bytes(b"resight")
"""PostgreSQL's advisory lock of this key is held during a migration."""

IDS = bindparam("ids", expanding=True, type_=Text)
"""This stands for the ids in a query that is built once, since building costs more than running."""
VIDEO_ID = bindparam("video_id", type_=Text)
"""This stands for one video's id in such a query."""
AT_ONCE = 5000
"""One query takes so many ids, which is well under what SQLite and PostgreSQL accept."""
_stamp = Table(
    "alembic_version",
    MetaData(),
    Column("version_num", String(32), nullable=False),
    PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
)


class Catalog:
    """A pool of connections that threads may share. Every transaction may block, and raises CatalogError.

    A value that the database will not take raises RefusedValueError instead, since waiting cannot help.
    """

    def __init__(self, url: URL | str) -> None:
        with _store_faults():
            url = _parsed(url)
            self.is_sqlite = url.get_backend_name() == "sqlite"
            # SQLite's own way to wait for a lock is to sleep.
            self._write_lock: AbstractContextManager[object] = (
                threading.Lock() if self.is_sqlite else nullcontext()
            )
            if self.is_sqlite:
                self._open_sqlite(url)
            elif url.get_backend_name() not in ("postgresql", "postgres"):
                raise ResightError(f"the catalog must be SQLite or PostgreSQL, not {url.get_backend_name()}")
            else:
                link = {name: value for name, value in LINK.items() if name not in url.query}
                self._engine = create_engine(
                    url.set(drivername="postgresql+psycopg"),
                    pool_pre_ping=True,
                    # A pooler such as PgBouncer gives each transaction any of its connections, and a
                    # statement that was prepared on one is not on the others.
                    connect_args=link | {"prepare_threshold": None},
                )
                self._make_current()

    @classmethod
    def open(cls, settings: Settings) -> "Catalog":
        _refuse_if_lost(settings)
        catalog = cls(settings.catalog or URL.create("sqlite", database=str(settings.data / FILE_NAME)))
        if settings.kafka:
            catalog._keep_outbox()
        return catalog

    @staticmethod
    def require(settings: Settings) -> None:
        """Raise ResightError if the settings name a data folder that holds no library. Make nothing."""
        _refuse_if_lost(settings)
        is_unused = settings.catalog and settings.index and settings.blobs
        needed = settings.data if settings.catalog else settings.data / FILE_NAME
        with _store_faults():
            is_missing = not is_unused and not needed.exists()
        if is_missing and "data" in settings.model_fields_set:
            raise ResightError(
                f"there is no library in {settings.data}: check --data and RESIGHT_DATA, "
                "or begin one there with `resight ingest` or `resight bank create`"
            )

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Read from one snapshot, which no writer blocks."""
        with _store_faults(), self._engine.connect() as connection:
            if self.is_sqlite:
                # Sent through SQLAlchemy, this would take as long as most of the queries that follow it.
                connection.connection.cursor().execute("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Open a transaction, which must lock each video that it touches, and never call the index."""
        with self._write_lock, _store_faults(), self._engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def vacuum(self) -> None:
        """Rewrite SQLite's file without its freed bytes, and empty its log. Writers wait meanwhile."""
        with self._write_lock, _store_faults(), self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise CatalogError("catalog: a long read, such as a backup's, holds on to the log: try again")

    def close(self) -> None:
        self._engine.dispose()

    def _keep_outbox(self) -> None:
        """Turn the outbox on for good, so that even a process with no Kafka settings publishes deletions."""
        with self.reading() as connection:
            if connection.scalar(select(flags).where(flags.c.name == KEEPS_OUTBOX)):
                return
        with self.writing() as connection:
            connection.execute(insert_new(connection, flags), {"name": KEEPS_OUTBOX})

    def _open_sqlite(self, url: URL) -> None:
        Path(url.database or "").parent.mkdir(parents=True, exist_ok=True)
        self._engine = create_engine(url, connect_args={"timeout": BUSY_TIMEOUT_S, "isolation_level": None})
        event.listen(self._engine, "connect", _configure_sqlite)
        # Changing to a write-ahead log fails at once, with no wait, if another process is doing the same.
        with FileLock(f"{url.database}.lock"):
            self._make_current()

    def _make_current(self) -> None:
        with self.reading() as connection:
            if format_of(connection) == FORMAT_VERSION:
                return
        with self.writing() as connection:
            take_lock(connection, MIGRATION_LOCK)
            make_current(connection)


def damage_of(error: BaseException | None) -> CatalogError | None:
    """Return the error to give users, if SQLite's says that the catalog's file is damaged."""
    if getattr(error, "sqlite_errorname", "") not in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
        return None
    return CatalogError(f"catalog: its file is damaged ({error}): restore a backup into a new folder")


def _refuse_if_lost(settings: Settings) -> None:
    """A new catalog in place of a lost one would have no banks, and so would allow everything."""
    path = settings.data / FILE_NAME
    with _store_faults():
        if settings.catalog or settings.blobs or (path.exists() and path.stat().st_size):
            return
        has_blobs = any(
            any(settings.data.glob(f"blobs/*/{folder}/*/*")) for folder in ("videos", "entries", "holds")
        )
    if has_blobs:
        raise ResightError(
            f"the catalog {path} is missing or empty, though the folder holds blobs: "
            "restore a backup into a new folder"
        )


def _parsed(url: URL | str) -> URL:
    """Parse a URL. Errors leave it out, since a mistyped one has its password in an unknown place."""
    advice = "the catalog's URL is malformed: write @, : and / in a password as %40, %3A and %2F"
    try:
        parsed = make_url(url)
    except ValueError:
        raise ResightError(advice) from None
    if "@" in (parsed.host or "") or (parsed.host and "@" in (parsed.database or "")):
        raise ResightError(advice)
    return parsed


def take_lock(connection: Connection, key: int) -> None:
    """Wait for other transactions that took this key. SQLite admits one writer anyway."""
    if connection.dialect.name != "sqlite":
        connection.execute(select(func.pg_advisory_xact_lock(key)))


def insert_new(connection: Connection, table: Table) -> Insert:
    """Return an INSERT that leaves alone the rows that are already there."""
    return _insert_new(connection.dialect.name, table)


@cache
def _insert_new(dialect: str, table: Table) -> Insert:
    statement: Insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table).on_conflict_do_nothing()
    return statement


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    # No fsync at each commit. A killed process loses nothing; a power cut may lose the last commits, whole.
    connection.execute("PRAGMA synchronous = NORMAL")
    # SQLite's own function knows only ASCII.
    connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)


@contextmanager
def _store_faults() -> Iterator[None]:
    try:
        yield
    except (OverflowError, UnicodeEncodeError) as error:  # the drivers raise these bare
        raise RefusedValueError(f"the catalog cannot hold a value: {error}") from error
    except DBAPIError as error:
        if isinstance(error, DataError) or str(getattr(error.orig, "sqlstate", "")).startswith(PAST_A_LIMIT):
            cause = str(error.orig).partition("\n")[0]
            raise RefusedValueError(f"the catalog cannot hold a value: {cause}") from error
        raise damage_of(error.orig) or CatalogError(f"catalog: {error.orig}") from error
    except (SQLAlchemyError, OSError, ImportError) as error:
        raise CatalogError(f"catalog: {error}") from error


def rows_for(catalog: Catalog, query: Select[*tuple[Any, ...]], ids: Iterable[str]) -> list[Any]:
    """Read the rows of a query that holds `IDS`, from one snapshot."""
    listed = list(ids)
    if not listed:
        return []
    with catalog.reading() as connection:
        batches = ({"ids": listed[start : start + AT_ONCE]} for start in range(0, len(listed), AT_ONCE))
        return [row for batch in batches for row in connection.execute(query, batch).all()]


def format_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table(_stamp.name):
        return None
    return str(connection.scalar(select(_stamp.c.version_num)))


def make_current(connection: Connection) -> None:
    """Create or migrate the tables. The caller keeps other processes out."""
    found = format_of(connection)
    if found is None:
        metadata.create_all(connection, checkfirst=False)
        _stamp.create(connection)
        connection.execute(_stamp.insert().values(version_num=FORMAT_VERSION))
    elif found > FORMAT_VERSION:
        raise StoreError(f"catalog: its format is {found}, from a newer resight than this ({FORMAT_VERSION})")
    elif found < FORMAT_VERSION:
        upgrade(connection)


def upgrade(connection: Connection, to: str = "head") -> None:
    """Run the migrations. Alembic is slow to import, so only an old catalog loads it."""
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option(
        "script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%")
    )
    command.upgrade(settings, to)
