"""The SQL record of videos and results, on SQLite or PostgreSQL. It is the truth; the index follows it."""

from resight.storage.catalog import background_schema, derived_schema, examples_schema, hash_schema  # noqa: F401 (for their tables)
from resight.storage.catalog.database import Catalog

__all__ = ["Catalog"]
