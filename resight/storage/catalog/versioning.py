"""Brings a catalog to the present format. Alembic is slow to import, so only an old catalog loads it."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, PrimaryKeyConstraint, String, Table, inspect, select

from resight.errors import StoreError
from resight.storage.catalog.moderation_schema import metadata
from resight.storage.catalog.schema import FORMAT_VERSION

_stamp = Table(
    "alembic_version",
    MetaData(),
    Column("version_num", String(32), nullable=False),
    PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
)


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
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option(
        "script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%")
    )
    command.upgrade(settings, to)
