"""Scores the object matches and the copies that were found between videos."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean

from resight.evaluation.arrival_order import order_scores
from resight.evaluation.labels import Truth
from resight.evaluation.related_scores import related_scores
from resight.evaluation.scoring import IngestedSet, Progress, best_object, share
from resight.library import Library
from resight.v1.match_pb2 import ObjectMatch
from resight.videos.admission import discover

_CANDIDATES = 10

Span = Sequence[float]
"""A span holds the start and end in the upload, then in the original."""


def instance_scores(run: IngestedSet) -> dict[str, float]:
    """Ranks are averaged over categories, so that a large category does not hide a small one.

    A video that alone shows its instance has nothing to rank, and only distracts the others.
    """
    sizes = Counter(labels["instance"] for labels in run.truth.values())
    ranks: dict[int, dict[str, list[bool]]] = {1: defaultdict(list), 5: defaultdict(list)}
    pairs: dict[str, set[frozenset[str]]] = {"confident": set(), "recorded": set()}
    for video_id, labels in run.truth.items():
        candidates = run.library.matches(video_id, top=_CANDIDATES).objects
        right = [_same(run, video_id, other) for other in _ranked_videos(candidates)]
        if sizes[labels["instance"]] > 1:
            for rank, by_category in ranks.items():
                by_category[labels["category"]].append(any(right[:rank]))
        for name, matches in ("confident", candidates), ("recorded", run.library.matches(video_id).objects):
            pairs[name] |= {frozenset((video_id, one.other_video_id)) for one in matches if one.confident}

    true_pairs = sum(size * (size - 1) / 2 for size in sizes.values())
    hits = {name: sum(_same(run, *pair) for pair in found) for name, found in pairs.items()}
    return {
        **{f"rank_{rank}": fmean(map(fmean, each.values())) for rank, each in ranks.items() if each},
        **{f"{name}_precision": share(hits[name], len(found)) for name, found in pairs.items()},
        **{f"{name}_recall": share(hits[name], true_pairs) for name in pairs},
        **order_scores(run.library.settings, list(run.truth), pairs["recorded"]),
        "reported_as_copies": _reported_as_copies(run),
        **related_scores(run),
        **{f"rank_1_{category}": fmean(right) for category, right in sorted(ranks[1].items())},
    }


def transplant_scores(run: IngestedSet) -> dict[str, float]:
    """Only the labelled subject's matches count, so a shared background earns nothing."""
    first, clean = [], []
    for video, labels in run.videos():
        subject, _ = best_object(video.objects, labels["boxes"])
        candidates = run.library.matches(video.video_id, top=_CANDIDATES).objects
        own = [match for match in candidates if subject and match.object_id == subject.object_id]
        wrong = [match for match in own if not _same(run, video.video_id, match.other_video_id)]
        first.append(bool(own) and own[0] not in wrong)
        clean.append(subject is not None and not any(match.confident for match in wrong))
    return {"rank_1": fmean(first), "clean": fmean(clean), "reported_as_copies": _reported_as_copies(run)}


def _reported_as_copies(run: IngestedSet) -> float:
    """Two videos of one object are not copies, so this share of the videos should be none."""
    return share_with_copies(found_copies(run.library, run.truth))


def _ranked_videos(best_first: Iterable[ObjectMatch]) -> list[str]:
    return list(dict.fromkeys(match.other_video_id for match in best_first))


def _same(run: IngestedSet, video_id: str, other_video_id: str) -> bool:
    return bool(run.truth[video_id]["instance"] == run.truth[other_video_id]["instance"])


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
    """Return the copied segments, by video and other video."""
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
    return edit_scores(by_edit, ious, pairs)


def edit_scores(by_edit: Mapping[str, Sequence[bool]], ious: Sequence[float], pairs: int) -> dict[str, float]:
    """Score a set of edits from which were caught, each catch's IoU, and the number of pairs reported."""
    recalls = {f"recall_{edit}": fmean(caught) for edit, caught in sorted(by_edit.items())}
    return {
        "recall": share(len(ious), sum(map(len, by_edit.values()))),
        "precision": share(len(ious), pairs),
        "worst_edit_recall": min(recalls.values(), default=1.0),
        "span_iou": fmean(ious) if ious else 0.0,
        **recalls,
    }


def span_iou(segments: Sequence[Span], true: Span) -> float:
    """Return the IoU of the segments' hull with the true span, averaged over both clocks."""
    return fmean(hull_iou([each[at : at + 2] for each in segments], *true[at : at + 2]) for at in (0, 2))


def hull_iou(intervals: Sequence[Sequence[float]], start_s: float, end_s: float) -> float:
    """Return the IoU of the hull of some intervals, each a start and an end, with the true interval."""
    starts = min(start for start, _ in intervals), start_s
    ends = max(end for _, end in intervals), end_s
    return max(0, min(ends) - max(starts)) / (max(ends) - min(starts))


def share_with_copies(found: Mapping[str, Mapping[str, Sequence[Span]]]) -> float:
    """Return the share of videos that are on either side of a copy, in a set that holds none."""
    paired = {each for video_id, others in found.items() for other in others for each in (video_id, other)}
    return len(paired) / max(1, len(found))
