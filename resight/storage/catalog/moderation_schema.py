"""The catalog's tables for moderation. Times are seconds since the epoch."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
    select,
)

from resight.storage.catalog.schema import metadata as metadata
from resight.v1.moderation_pb2 import (
    ENTRY_STATE_ENABLED,
    ENTRY_STATE_HELD,
    ENTRY_STATE_REMOVED,
    KIND_HASH,
    EntryState,
    Kind,
)

banks = Table(
    "banks",
    metadata,
    Column("name", Text, primary_key=True),
    Column("action", SmallInteger, nullable=False),
    Column("trial", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("version", BigInteger, nullable=False, server_default="1"),
)

entries = Table(
    "entries",
    metadata,
    Column("entry_id", Text, primary_key=True),
    Column("bank", Text, nullable=False),
    Column("kind", SmallInteger, nullable=False),
    Column("state", SmallInteger, nullable=False),
    Column("name", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("external_id", Text, nullable=False),
    Column("confirmed", Boolean, nullable=False),
    Column("added_by", Text, nullable=False),
    Column("added_at", Double, nullable=False),
    Column("duration_s", Double, nullable=False),
    Column("label", Text, nullable=False),
    # Of a video's file.
    Column("sha256", Text, nullable=False, index=True),
    # The next four are its job: the work of bringing the index and the verdicts into line with it.
    # Rises with each change, so that a job knows whether it has served the last.
    Column("changes", BigInteger, nullable=False),
    Column("must_look_back", Boolean, nullable=False),
    Column("progress", Double, nullable=False),
    # From when any process may take the job. Null when there is none.
    Column("due_at", Double, index=True),
    Index("ix_entries_bank_entry_id", "bank", "entry_id"),
    Index("ix_entries_state_kind", "state", "kind"),
    Index("ix_entries_bank_external_id", "bank", "external_id"),
    Index("ix_entries_bank_name", "bank", "name"),
    Index("ix_entries_bank_added_at", "bank", "added_at", "entry_id"),
    Index("ix_entries_kind_added_at", "kind", "added_at", "entry_id"),
)

# An EntryContents message: where an entry's keyframes, strip and local features lie, and its embeddings.
entry_contents = Table(
    "entry_contents",
    metadata,
    Column("entry_id", Text, primary_key=True),
    Column("features", LargeBinary, nullable=False),
)

evidence = Table(
    "evidence",
    metadata,
    Column("entry_id", Text, primary_key=True),
    Column("video_id", Text, primary_key=True, index=True),
    # An Evidence message, with only what the match itself tells.
    Column("found", LargeBinary, nullable=False),
    # When the upload came. Null if it was found by looking back, which is no flood.
    Column("live_at", Double),
    Column("while_held", Boolean, nullable=False),
    Index("ix_evidence_entry_id_live_at", "entry_id", "live_at"),
)

# What a video of an allow bank itself shows of another entry.
exemptions = Table(
    "excuses",
    metadata,
    Column("allowed_id", Text, primary_key=True),
    Column("entry_id", Text, primary_key=True, index=True),
    # An Evidence message, with no segment if it shows nothing.
    Column("found", LargeBinary, nullable=False),
)

# A row outlives a replacement, so that its version never repeats.
verdicts = Table(
    "verdicts",
    metadata,
    Column("video_id", Text, primary_key=True),
    # Null while it is retracted.
    Column("action", SmallInteger),
    # Since when it has been in the review queue, if it is.
    Column("opened_at", Double),
    Column("changed_at", Double, nullable=False),
    Column("decided_at", Double),
    Column("verdict", LargeBinary, nullable=False),
    # The moderator whose decision is under appeal.
    Column("appealed_from", Text),
    # Its place in the review queue, which is in rising order of this.
    Column("queue_rank", Double),
    Index("ix_verdicts_queue_rank", "queue_rank", "video_id"),
    Index("ix_verdicts_opened_at", "opened_at", "video_id"),
    Index("ix_verdicts_decided_at", "decided_at", "video_id"),
    Index("ix_verdicts_action", "action", "changed_at", "video_id"),
)

# The latest decision on each file that a video has had, since an earlier file may be sent again.
decisions = Table(
    "decisions",
    metadata,
    Column("video_id", Text, primary_key=True),
    # The content key of the bytes that it was made on.
    Column("content", Text, primary_key=True),
    # A Decision message.
    Column("decision", LargeBinary, nullable=False),
)

open_reports = Table(
    "open_reports",
    metadata,
    Column("video_id", Text, primary_key=True),
    # A Reports message.
    Column("reports", LargeBinary, nullable=False),
)

counted_reports = Table(
    "counted_reports",
    metadata,
    Column("video_id", Text, primary_key=True),
    Column("report_id", Text, primary_key=True),
)

holds = Table(
    "holds",
    metadata,
    Column("hold_id", Text, primary_key=True),
    Column("video_id", Text, nullable=False),
    # The content key of the bytes that it keeps.
    Column("content", Text, nullable=False),
    # A Hold message, and a HoldContents message that says where the copies of its keyframes lie.
    Column("hold", LargeBinary, nullable=False),
    Column("features", LargeBinary, nullable=False),
    Index("ix_holds_video_id_hold_id", "video_id", "hold_id"),
)

# The case that each browser has open: a video's or an entry's.
claims = Table(
    "claims",
    metadata,
    Column("reviewer", Text, primary_key=True),
    Column("moderator", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("until", Double, nullable=False),
)


MATCHING = (ENTRY_STATE_ENABLED, ENTRY_STATE_HELD)
"""An entry is matched in these states."""

IS_MATCHING = entries.c.state.not_in([state for state in EntryState.values() if state not in MATCHING])
"""This is worded to fit no index, or SQLite would read nearly every entry through the index of states."""

IS_KEPT = entries.c.state != ENTRY_STATE_REMOVED
"""A removed entry keeps its row until its job is done."""

HAS_MATCHES = select(evidence.c.entry_id).where(evidence.c.entry_id == entries.c.entry_id).exists()

HAS_BLOBS = entries.c.kind.in_([kind for kind in Kind.values() if kind != KIND_HASH])
"""Hashes lie in the catalog alone. This fits the index of kinds, and so passes over millions at no cost."""
