"""A verdict's evidence, as a moderator is shown it."""

from resight.moderation.banks import entries
from resight.rendering.moments import FrameView, MatchedFrames, matched_frames
from resight.storage.catalog import Catalog, analyses
from resight.v1.match_pb2 import Segment
from resight.v1.moderation_pb2 import KIND_COPY, Evidence


def evidence_moment(
    catalog: Catalog, video_id: str, evidence: Evidence | None, step: int | None
) -> MatchedFrames | None:
    """With no evidence, it steps through the whole video. None if the video has no keyframes."""
    analysis = analyses.analysis_of(catalog, video_id)
    if evidence is None:
        return matched_frames(analysis, [Segment(end_s=float("inf"))], (), None, step)
    contents = entries.contents_of(catalog, evidence.entry_id)
    theirs = contents if evidence.kind == KIND_COPY or contents is None else FrameView(0)
    return matched_frames(analysis, evidence.segments, evidence.boxes, theirs, step)
