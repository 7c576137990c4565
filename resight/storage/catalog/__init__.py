"""The SQL record of videos and results, on SQLite or PostgreSQL. It is the truth; the index follows it."""

from resight.storage.catalog.database import Catalog

__all__ = ["Catalog"]
