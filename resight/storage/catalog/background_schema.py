"""The catalog's tables from which object matches are scored again as the library grows."""

from sqlalchemy import Boolean, Column, Double, LargeBinary, Table, Text

from resight.storage.catalog.schema import metadata

# Each pair of objects that matches or may yet come to, so that it can be scored again without its vectors.
near_pairs = Table(
    "near_pairs",
    metadata,
    Column("match_id", Text, primary_key=True),
    Column("video_id", Text, nullable=False, index=True),
    Column("object_id", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("other_video_id", Text, nullable=False, index=True),
    Column("other_object_id", Text, nullable=False),
    Column("other_label", Text, nullable=False),
    # In radii, before any scaling.
    Column("distance", Double, nullable=False),
    Column("by_face", Boolean, nullable=False),
)

# A major object's distances to its nearest neighbours, and the scale of its radius that follows from them.
backgrounds = Table(
    "backgrounds",
    metadata,
    Column("video_id", Text, primary_key=True),
    Column("object_id", Text, primary_key=True),
    Column("neighbours", LargeBinary, nullable=False),
    Column("scale", Double, nullable=False),
    Column("ceiling", Double, nullable=False),
)
