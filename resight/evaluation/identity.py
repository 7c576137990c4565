"""Figures of object matches between videos."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean

from resight.evaluation.copies import found_copies, share_with_copies
from resight.evaluation.overlap import best_object
from resight.evaluation.run import Run, share
from resight.v1.match_pb2 import ObjectMatch

_CANDIDATES = 10


def instance_scores(run: Run) -> dict[str, float]:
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
        "reported_as_copies": _reported_as_copies(run),
        **{f"rank_1_{category}": fmean(right) for category, right in sorted(ranks[1].items())},
    }


def transplant_scores(run: Run) -> dict[str, float]:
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


def _reported_as_copies(run: Run) -> float:
    """Two videos of one object are not copies, so this share of the videos should be none."""
    return share_with_copies(found_copies(run.library, run.truth))


def _ranked_videos(best_first: Iterable[ObjectMatch]) -> list[str]:
    return list(dict.fromkeys(match.other_video_id for match in best_first))


def _same(run: Run, video_id: str, other_video_id: str) -> bool:
    return bool(run.truth[video_id]["instance"] == run.truth[other_video_id]["instance"])
