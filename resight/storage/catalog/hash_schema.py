"""The catalog's table for lists of hashes."""

from sqlalchemy import BigInteger, Column, Double, LargeBinary, Table, Text

from resight.storage.catalog.schema import metadata

hash_batches = Table(
    "hash_batches",
    metadata,
    Column("batch_id", Text, primary_key=True),
    # The next two are its job of looking back, as in the table of entries.
    Column("changes", BigInteger, nullable=False),
    Column("due_at", Double, index=True),
    # Its entries' hashes, packed.
    Column("records", LargeBinary, nullable=False),
)
