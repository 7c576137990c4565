"""The catalog's tables. Each change here needs a migration, whose number becomes the format version."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    DateTime,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    event,
    text,
)

FORMAT_VERSION = "0010"

metadata = MetaData()

_UNREAD = text("fetch_error IS NOT NULL")

# A row outlives its video, so that no late message undoes a deletion.
videos = Table(
    "videos",
    metadata,
    Column("video_id", Text, primary_key=True),
    # Of the newest request.
    Column("newest_revision", BigInteger, nullable=False),
    # Of the request that brought the present bytes. Messages, blobs and points carry this one.
    Column("revision", BigInteger, nullable=False),
    Column("status", SmallInteger, nullable=False),
    Column("error", Text, nullable=False),
    Column("uri", Text, nullable=False, index=True),
    Column("stamp", Text, nullable=False),
    Column("sha256", Text, nullable=False, index=True),
    Column("uploader_id", Text, index=True),
    Column("uploaded_at", DateTime(timezone=True), index=True),
    # When the present bytes were asked for.
    Column("arrived_at", DateTime(timezone=True), index=True),
    Column("visibility", SmallInteger),
    # Of the request that gave the visibility, which need not have named a file.
    Column("visibility_revision", BigInteger),
    # Kept out of recommendations, since no verdict allows it.
    Column("withheld", Boolean),
    # Why the newest request brought no bytes, if the video has kept the results of earlier ones.
    Column("fetch_error", Text),
    # That request may have named other bytes, which nobody has examined or decided on.
    Column("outdated", Boolean),
    # Of the same bytes as sha256. Release 0.1.0 kept none.
    Column("md5", Text),
    Index("ix_videos_status_video_id", "status", "video_id"),
    Index("ix_videos_status_arrived_at", "status", "arrived_at", "video_id"),
    Index("ix_videos_unread", "newest_revision", "video_id", sqlite_where=_UNREAD, postgresql_where=_UNREAD),
    # A search for the start of an id needs the order of bytes, whatever the database's collation.
    Index("ix_videos_id_bytes", "video_id", postgresql_ops={"video_id": 'COLLATE "C"'}),
)

# An Analysis message, without its upload and chunks.
analyses = Table(
    "analyses",
    metadata,
    Column("video_id", Text, primary_key=True),
    Column("features", LargeBinary, nullable=False),
)

major_objects = Table(
    "major_objects",
    metadata,
    Column("object_id", Text, primary_key=True),
    Column("video_id", Text, primary_key=True, index=True),
    Column("revision", BigInteger, nullable=False),
    Column("label", Text, nullable=False),
    # An ObjectEmbeddings message.
    Column("embeddings", LargeBinary, nullable=False),
)

# Where each chunk's local features lie.
chunks = Table(
    "chunks",
    metadata,
    # Also its point's id in the index.
    Column("chunk_id", Text, primary_key=True),
    Column("video_id", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("start_s", Double, nullable=False),
    Column("end_s", Double, nullable=False),
    Column("blob", Text, nullable=False),
    Column("offset", Integer, nullable=False),
    Column("size", Integer, nullable=False),
    # A ChunkKeyframes message, so that a search reads no whole analysis.
    Column("keyframes", LargeBinary, nullable=False),
    Index("ix_chunks_video_id_start_s", "video_id", "start_s"),
)

# One row a pair, from the side of the video that found it.
matches = Table(
    "matches",
    metadata,
    Column("match_id", Text, primary_key=True),
    Column("video_id", Text, nullable=False, index=True),
    Column("object_id", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("other_video_id", Text, nullable=False, index=True),
    Column("other_object_id", Text, nullable=False),
    Column("other_label", Text, nullable=False),
    Column("score", Double, nullable=False),
)

# An Outline message, so that a check for copies reads no whole analysis.
outlines = Table(
    "outlines",
    metadata,
    Column("video_id", Text, primary_key=True),
    Column("shots", LargeBinary, nullable=False),
)

# Two rows a pair, one from each side.
copies = Table(
    "copies",
    metadata,
    Column("video_id", Text, primary_key=True),
    Column("other_video_id", Text, primary_key=True, index=True),
    Column("match_id", Text, nullable=False),
    Column("score", Double, nullable=False),
    # How many of the two videos it covers nearly all of.
    Column("whole_sides", SmallInteger, nullable=False),
    # A Copy message, without which video came first.
    Column("copy", LargeBinary, nullable=False),
    # A viral clip's earliest video has a row for every copy, and a page reads only the best.
    Index("ix_copies_video_id_score", "video_id", "score"),
)

# A row for each video that is in a group of copies.
copy_groups = Table(
    "copy_groups",
    metadata,
    Column("video_id", Text, primary_key=True),
    Column("earliest_id", Text, nullable=False, index=True),
)

# Two rows a pair, one from each side.
dismissals = Table(
    "dismissals",
    metadata,
    Column("video_id", Text, primary_key=True),
    Column("other_video_id", Text, primary_key=True, index=True),
)

# Revisions whose blobs and points are still to be removed.
superseded = Table(
    "superseded",
    metadata,
    Column("video_id", Text, primary_key=True),
    Column("revision", BigInteger, primary_key=True, autoincrement=False),
)

# One row: which index belongs to this catalog, and how far its repair has come.
index_state = Table(
    "index_state",
    metadata,
    Column("key", SmallInteger, primary_key=True, autoincrement=False),
    # Random. The index holds it too.
    Column("catalog_id", Text, nullable=False),
    # Rises each time that the index is found to have lost something.
    Column("generation", BigInteger, nullable=False),
    Column("phase", SmallInteger, nullable=False),
    # The id of the last video that the repair has passed.
    Column("position", Text, nullable=False),
    # Seconds since the epoch.
    Column("leased_until", Double, nullable=False),
)

# The writes that the index has acknowledged: a row for each video or entry in each collection.
index_receipts = Table(
    "index_receipts",
    metadata,
    Column("sequence", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("collection", Text, nullable=False),
    Column("owner_id", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    # One of its points, and how many it has at least.
    Column("point_id", Text, nullable=False),
    Column("points", Integer, nullable=False),
    Index("ix_index_receipts_owner", "owner_id", "revision", "collection", unique=True),
    Index("ix_index_receipts_collection", "collection", "sequence", "points"),
)

# Videos that were checked without an entry, whose blobs were damaged. An empty entry_id stands for the other
# videos, which were still being restored to the index.
rechecks = Table(
    "rechecks",
    metadata,
    Column("entry_id", Text, primary_key=True),
    Column("video_id", Text, primary_key=True, index=True),
)

# Finished videos that are set aside, since one of their blobs is damaged.
damaged_videos = Table(
    "damaged_videos",
    metadata,
    Column("video_id", Text, primary_key=True),
    # What its row said before, for when the blob is put back.
    Column("status", SmallInteger, nullable=False),
    Column("error", Text, nullable=False),
)

damaged_entries = Table(
    "damaged_entries",
    metadata,
    Column("entry_id", Text, primary_key=True),
    Column("blob", Text, nullable=False),
)

# Events that are not yet published. Without AUTOINCREMENT, SQLite would use a removed row's number again.
outbox = Table(
    "outbox",
    metadata,
    Column("sequence", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("topic", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("event", LargeBinary, nullable=False),
    # Seconds since the epoch.
    Column("leased_until", Double, nullable=False),
    sqlite_autoincrement=True,
)

# What is true of the whole catalog, whatever the settings of the process that opens it.
flags = Table("flags", metadata, Column("name", Text, primary_key=True))
KEEPS_OUTBOX = "keeps_outbox"

audit = Table(
    "audit",
    metadata,
    Column("sequence", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("at", DateTime(timezone=True), nullable=False),
    Column("actor", Text, nullable=False),
    Column("act", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("details", JSON, nullable=False),
    Index("ix_audit_actor_sequence", "actor", "sequence"),
    Index("ix_audit_subject_sequence", "subject", "sequence"),
)


def make_append_only(table: Table, connection: Connection, **_event: object) -> None:
    """Add triggers that let a table's rows be added, and never changed or removed."""
    name, refusal = table.name, f"'{table.name} is append-only'"
    if connection.dialect.name == "sqlite":
        for change in ("update", "delete"):
            connection.exec_driver_sql(
                f"CREATE TRIGGER {name}_no_{change} BEFORE {change} ON {name} "
                f"BEGIN SELECT RAISE(ABORT, {refusal}); END"
            )
        return
    connection.exec_driver_sql(
        f"CREATE FUNCTION {name}_refuse() RETURNS trigger LANGUAGE plpgsql "
        f"AS $$ BEGIN RAISE EXCEPTION {refusal}; END $$"
    )
    connection.exec_driver_sql(
        f"CREATE TRIGGER {name}_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON {name} "
        f"EXECUTE FUNCTION {name}_refuse()"
    )


event.listen(audit, "after_create", make_append_only)

# What finds an audit record besides its subject: a dismissal's other video, an entry's name and external id.
audit_aliases = Table(
    "audit_aliases",
    metadata,
    Column("alias", Text, primary_key=True),
    Column("sequence", BigInteger, primary_key=True, autoincrement=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("rights", Text, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("revoked_at", DateTime(timezone=True)),
)

# Work that a Kafka consumer has begun.
attempts = Table(
    "attempts",
    metadata,
    Column("event", Text, primary_key=True),
    Column("attempt", Text, primary_key=True),
    Column("alone", Boolean, nullable=False),
)

signed_uris = Table(
    "signed_uris",
    metadata,
    Column("video_id", Text, primary_key=True),
    Column("revision", BigInteger, primary_key=True, autoincrement=False),
    Column("uri", Text, nullable=False),
)

submissions = Table(
    "submissions",
    metadata,
    Column("video_id", Text, primary_key=True),
    Column("digest", Text, nullable=False),
)
