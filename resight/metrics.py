"""Every metric. A label's values come from a short fixed list, and never from a user's text."""

from prometheus_client import Counter, Gauge, Histogram

OUTCOMES = ("done", "partial", "failed", "deleted", "skipped")
STORES = ("broker", "catalog", "index", "blobs")
FAULTS = ("event", "video", "unavailable", "crashes", "internal", "damaged", "outranked")

_WORK_S = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 90, 180, 600, 1800, 3600, 4 * 3600, 24 * 3600)
_CALL_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)

VIDEOS = Counter(
    "resight_videos_total",
    "Events that a stage is through with, by outcome: done, partial, failed, deleted or skipped.",
    ["stage", "lane", "outcome"],
)
VIDEO_SECONDS = Counter(
    "resight_video_seconds_total",
    "Seconds of video that a stage is through with.",
    ["stage", "lane", "outcome"],
)
STAGE_SECONDS = Histogram(
    "resight_stage_seconds", "The time that a stage took over one video.", ["stage", "lane"], buckets=_WORK_S
)
UPLOAD_TO_MATCH_SECONDS = Histogram(
    "resight_upload_to_match_seconds",
    "The time from an upload's event to the recording of its matches.",
    ["lane"],
    buckets=_WORK_S,
)
MATCHES = Counter("resight_matches_total", "Matches recorded, by kind: object or copy.", ["kind"])

CONSUMER_LAG = Gauge(
    "resight_consumer_lag", "Events in this worker's partitions that are not yet finished.", ["stage", "lane"]
)
IN_FLIGHT = Gauge("resight_in_hand", "Events that this worker has taken and not finished.", ["stage", "lane"])
STALLED_SECONDS = Gauge(
    "resight_stalled_seconds",
    "How long a stage has had events in flight without finishing one.",
    ["stage", "lane"],
)
RETRIES = Counter(
    "resight_retries_total",
    "Tries that failed and will be repeated, by cause: broker, catalog, index, blobs, upload or other.",
    ["stage", "cause"],
)
DEAD_LETTERS = Counter(
    "resight_dead_letters_total",
    "Events given up on, by fault: event, video, unavailable, crashes, internal, damaged or outranked.",
    ["stage", "fault"],
)
PUBLISHED = Counter("resight_published_total", "Events published from the outbox.", ["topic"])
OUTBOX_ROWS = Gauge("resight_outbox_rows", "Events that wait in the outbox. Every matcher reports the same.")
READY = Gauge("resight_ready", "1 while a part of this process can do its work.", ["part"])

# Read from the catalog, since any process may change a verdict. Every `serve` reports the same.
RECENT_VERDICTS = Gauge(
    "resight_recent_verdicts", "Verdicts given or changed in the last five minutes, by action.", ["action"]
)
REVIEW_BACKLOG = Gauge("resight_review_backlog", "Videos in the review queue.")
REVIEW_WAIT_SECONDS = Gauge("resight_review_wait_seconds", "How long the oldest of them has waited.")
SUSPENDED_ENTRIES = Gauge("resight_held_entries", "Entries that matched a flood, and wait for a person.")
ENTRY_JOBS = Gauge("resight_entry_jobs", "Entries whose last change has not yet reached every verdict.")

GRPC_CALLS = Counter("resight_grpc_calls_total", "gRPC calls, by status code.", ["method", "code"])
GRPC_SECONDS = Histogram(
    "resight_grpc_seconds", "The time that a gRPC call took.", ["method"], buckets=_CALL_S
)


def start_stage(stage: str, lane: str) -> None:
    """Show a stage's series at zero. Prometheus sees no increase in a series that is born at one."""
    STAGE_SECONDS.labels(stage, lane)
    for outcome in OUTCOMES:
        VIDEOS.labels(stage, lane, outcome)
        VIDEO_SECONDS.labels(stage, lane, outcome)
    for cause in (*STORES, "upload", "other"):
        RETRIES.labels(stage, cause)
    for fault in FAULTS:
        DEAD_LETTERS.labels(stage, fault)
    if stage == "matcher":
        UPLOAD_TO_MATCH_SECONDS.labels(lane)
        MATCHES.labels("object")
        MATCHES.labels("copy")
