"""Scores the copies that were found against a labelled set."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

Span = Sequence[float]
"""Start and end in the upload, then in the original."""


@dataclass(frozen=True, slots=True)
class CopyScores:
    recall: float
    precision: float
    span_iou: float
    recall_by_edit: dict[str, float]

    @property
    def worst_edit_recall(self) -> float:
        return min(self.recall_by_edit.values(), default=0.0)


def score_copies(
    truth: Mapping[str, Mapping[str, Any]], found: Mapping[str, Mapping[str, Sequence[Span]]]
) -> CopyScores:
    """`found` holds segments by upload and other video. Pairs of two uploads count for nothing."""
    pairs = sum(other not in truth for upload in truth for other in found.get(upload, {}))
    by_edit: dict[str, list[bool]] = defaultdict(list)
    ious = []
    for upload, label in truth.items():
        if label["original"]:
            segments = found.get(upload, {}).get(label["original"])
            by_edit[label["edit"]].append(bool(segments))
            if segments:
                ious.append(span_iou(segments, label["span"]))
    return CopyScores(
        recall=len(ious) / max(1, sum(map(len, by_edit.values()))),
        precision=len(ious) / max(1, pairs),
        span_iou=fmean(ious) if ious else 0.0,
        recall_by_edit={edit: fmean(caught) for edit, caught in sorted(by_edit.items())},
    )


def span_iou(segments: Sequence[Span], true: Span) -> float:
    """The IoU of the segments' hull with the true span, averaged over both clocks."""
    ious = []
    for at in (0, 2):
        starts = min(segment[at] for segment in segments), true[at]
        ends = max(segment[at + 1] for segment in segments), true[at + 1]
        ious.append(max(0, min(ends) - max(starts)) / (max(ends) - min(starts)))
    return fmean(ious)


def share_with_copies(found: Mapping[str, Mapping[str, Sequence[Span]]]) -> float:
    """The share of videos that are on either side of a copy, in a set that holds none."""
    paired = {each for video_id, others in found.items() for other in others for each in (video_id, other)}
    return len(paired) / max(1, len(found))
