"""Figures of what is found within each video: its handling, shots, subjects and links across shots."""

from itertools import combinations
from statistics import fmean
from typing import Any

from resight.evaluation.overlap import best_object
from resight.evaluation.run import Run, f1, share
from resight.v1.video_pb2 import Status, Video

_CUT_TOLERANCE_S = 0.1 + 1e-6
_DURATION_TOLERANCE_S = 0.3
_ASPECT_TOLERANCE = 0.02


def handling_scores(run: Run) -> dict[str, float]:
    return {"handled_right": fmean(_handled_right(video, labels) for video, labels in run.videos())}


def shot_scores(run: Run) -> dict[str, float]:
    hits = found = true = 0
    for video, labels in run.videos():
        cuts_s = _cuts_s(video)
        found, true = found + len(cuts_s), true + len(labels["transitions"])
        for start_s, end_s in labels["transitions"]:
            near = [cut for cut in cuts_s if start_s - _CUT_TOLERANCE_S <= cut <= end_s + _CUT_TOLERANCE_S]
            if near:
                hits += 1
                cuts_s.remove(near[0])
    return {"shot_f1": f1(hits, found, true)}


def subject_scores(run: Run) -> dict[str, float]:
    overlaps, majors = [], []
    for video, labels in run.videos():
        found, overlap = best_object(video.objects, labels["boxes"])
        overlaps.append(overlap)
        if labels["major"]:
            majors.append(found is not None and found.major)
    return {"mean_iou": fmean(overlaps), "among_majors": share(sum(majors), len(majors))}


def link_scores(run: Run) -> dict[str, float]:
    hits = found = true = 0
    for video, labels in run.videos():
        showings = [
            (one["subject"], best_object(video.objects, one["boxes"])[0]) for one in labels["showings"]
        ]
        for (subject, first), (other_subject, second) in combinations(showings, 2):
            linked = first is not None and second is not None and first.object_id == second.object_id
            same = subject == other_subject
            hits, found, true = hits + (linked and same), found + linked, true + same
    return {"link_f1": f1(hits, found, true)}


def _cuts_s(video: Video) -> list[float]:
    return [shot.start_s for shot in video.shots[1:]]


def _handled_right(video: Video, labels: dict[str, Any]) -> bool:
    aspect, cuts_s = video.width / max(video.height, 1), _cuts_s(video)
    true_cuts_s = labels.get("cuts_s", cuts_s)
    return (
        Status.Name(video.status) == f"STATUS_{labels['status'].upper()}"
        and abs(aspect - labels.get("aspect", aspect)) <= _ASPECT_TOLERANCE * aspect
        and abs(video.duration_s - labels.get("duration_s", video.duration_s)) <= _DURATION_TOLERANCE_S
        and len(video.objects) == labels.get("objects", len(video.objects))
        and len(cuts_s) == len(true_cuts_s)
        and all(abs(cut - true) <= _CUT_TOLERANCE_S for cut, true in zip(cuts_s, true_cuts_s, strict=True))
    )
