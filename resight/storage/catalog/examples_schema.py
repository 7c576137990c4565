"""The catalog's table of what moderators have said of descriptions and classifiers."""

from sqlalchemy import Boolean, Column, Double, LargeBinary, Table, Text

from resight.storage.catalog.schema import metadata

# A row is a decision on a video that the entry flagged, or a picture that was added to the entry.
examples = Table(
    "examples",
    metadata,
    Column("entry_id", Text, primary_key=True),
    Column("example_id", Text, primary_key=True),
    Column("positive", Boolean, nullable=False),
    # Null for a picture.
    Column("video_id", Text, index=True),
    Column("time_s", Double, nullable=False),
    Column("name", Text, nullable=False),
    Column("added_by", Text, nullable=False),
    Column("added_at", Double, nullable=False),
    # In little-endian float16. Null if nothing is learnt from it: then it only counts towards the precision.
    Column("vector", LargeBinary),
    # A small JPEG of a picture.
    Column("thumbnail", LargeBinary),
)
