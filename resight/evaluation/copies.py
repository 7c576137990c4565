"""Scores the copies that were found against a labelled set."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean

from resight.evaluation.labels import Truth
from resight.evaluation.run import Progress, share
from resight.library import Library
from resight.videos.discovery import discover

Span = Sequence[float]
"""Start and end in the upload, then in the original."""


def copy_scores(library: Library, folder: Path, truth: Truth, progress: Progress) -> dict[str, float]:
    """The originals go in first: all in `originals/`, and any other that a label names."""
    named = {folder / labels["original"] for labels in truth.values() if labels["original"]}
    stored = discover([folder / "originals"]).paths if (folder / "originals").is_dir() else []
    originals, uploads = sorted({*stored, *named}), [folder / name for name in truth]
    names = {}
    for paths in originals, uploads:
        outcomes = library.ingest(
            paths, progress=progress and (lambda outcome, _: progress(outcome, len(originals) + len(uploads)))
        )
        for path, outcome in zip(paths, outcomes, strict=True):
            names[outcome.video_id] = path.relative_to(folder).as_posix()
    found = {
        names[video_id]: {names[other]: spans for other, spans in others.items()}
        for video_id, others in found_copies(library, names).items()
    }
    return score_copies(truth, found)


def found_copies(library: Library, video_ids: Iterable[str]) -> dict[str, dict[str, list[Span]]]:
    """Segments, by video and other video."""
    return {
        video_id: {
            copy.other_video_id: [
                (each.start_s, each.end_s, each.other_start_s, each.other_end_s) for each in copy.segments
            ]
            for copy in library.matches(video_id).copies
        }
        for video_id in video_ids
    }


def score_copies(truth: Truth, found: Mapping[str, Mapping[str, Sequence[Span]]]) -> dict[str, float]:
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
    recalls = {f"recall_{edit}": fmean(caught) for edit, caught in sorted(by_edit.items())}
    return {
        "recall": share(len(ious), sum(map(len, by_edit.values()))),
        "precision": share(len(ious), pairs),
        "worst_edit_recall": min(recalls.values(), default=1.0),
        "span_iou": fmean(ious) if ious else 0.0,
        **recalls,
    }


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
