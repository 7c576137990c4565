"""Queries by any number of ids."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Select, Text, bindparam

from resight.storage.catalog.database import Catalog

IDS = bindparam("ids", expanding=True, type_=Text)
"""Stands for the ids in a query that is built once, which costs more than running it."""
AT_ONCE = 5000
"""Well under the number of parameters that SQLite and PostgreSQL accept."""


def rows_for(catalog: Catalog, query: Select[*tuple[Any, ...]], ids: Iterable[str]) -> list[Any]:
    """The rows of a query that holds `IDS`, from one snapshot."""
    listed = list(ids)
    if not listed:
        return []
    with catalog.reading() as connection:
        batches = ({"ids": listed[start : start + AT_ONCE]} for start in range(0, len(listed), AT_ONCE))
        return [row for batch in batches for row in connection.execute(query, batch).all()]
