"""The catalog's table of what is derived from keyframes on demand."""

from sqlalchemy import BigInteger, Column, Index, LargeBinary, Table, Text

from resight.storage.catalog.schema import metadata

derived_data = Table(
    "derived_data",
    metadata,
    # Says what was derived, and by which model.
    Column("name", Text, primary_key=True),
    Column("video_id", Text, primary_key=True, index=True),
    Column("revision", BigInteger, nullable=False),
    # A digest of the keyframes that it came from, which an exact duplicate shares.
    Column("source", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Index("ix_derived_data_source_name", "source", "name"),
)
