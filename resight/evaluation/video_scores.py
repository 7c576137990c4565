"""Scores what is found within each video: its handling, shots, subjects, links across shots and crowds."""

from collections.abc import Sequence
from contextlib import redirect_stdout
from io import StringIO
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from resight.errors import ResightError
from resight.evaluation.scoring import IngestedSet, best_object, boxes_at, f1, share
from resight.models.arrays import Array
from resight.v1.analysis_pb2 import Object
from resight.v1.video_pb2 import Status, Video
from resight.vision.detection.boxes import area, iou

_CUT_TOLERANCE_S = 0.1 + 1e-6
_DURATION_TOLERANCE_S = 0.3
_ASPECT_TOLERANCE = 0.02

_IGNORED_IOU = 0.5


def handling_scores(run: IngestedSet) -> dict[str, float]:
    return {"handled_right": fmean(_handled_right(video, labels) for video, labels in run.videos())}


def shot_scores(run: IngestedSet) -> dict[str, float]:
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


def subject_scores(run: IngestedSet) -> dict[str, float]:
    overlaps, majors = [], []
    for video, labels in run.videos():
        found, overlap = best_object(video.objects, labels["boxes"])
        overlaps.append(overlap)
        if labels["major"]:
            majors.append(found is not None and found.major)
    return {"mean_iou": fmean(overlaps), "among_majors": share(sum(majors), len(majors))}


def link_scores(run: IngestedSet) -> dict[str, float]:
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


def crowd_scores(run: IngestedSet) -> dict[str, float]:
    """Measure HOTA, MOTA and IDF1 for people, with TrackEval."""
    try:
        with redirect_stdout(StringIO()):
            from trackeval.metrics import CLEAR, HOTA, Identity
    except ImportError as error:
        raise ResightError("Scoring crowds needs TrackEval: install resight's `evaluate` extra.") from error
    sequences = [_sequence(video.objects, labels) for video, labels in run.videos()]
    quiet = {"PRINT_CONFIG": False}
    return {
        name.lower(): float(
            np.mean(metric.combine_sequences(dict(enumerate(map(metric.eval_sequence, sequences))))[name])
        )
        for name, metric in (("HOTA", HOTA()), ("MOTA", CLEAR(dict(quiet))), ("IDF1", Identity(dict(quiet))))
    }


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


def _sequence(objects: Sequence[Object], truth: dict[str, Any]) -> dict[str, Any]:
    """Put one scene in TrackEval's form."""
    frames, fps = truth["frames"], truth["fps"]
    people = _by_frame(truth["people"], frames, fps)
    ignored = np.array(truth.get("ignore", [])).reshape(-1, 5)
    times_s = np.arange(frames) / fps
    found = np.array([boxes_at(one, times_s) for one in objects if one.label == "person"]).reshape(
        -1, frames, 4
    )

    true_ids, found_ids, similarities = [], [], []
    for frame in range(frames):
        true, ours = (np.flatnonzero(area(boxes[:, frame])) for boxes in (people, found))
        labelled = np.vstack([people[true, frame], ignored[np.rint(ignored[:, 0] * fps) == frame, 1:]])
        overlaps = iou(labelled[:, None], found[ours, frame])
        rows, columns = linear_sum_assignment(overlaps * (overlaps >= _IGNORED_IOU), maximize=True)
        dropped = columns[(rows >= len(true)) & (overlaps[rows, columns] >= _IGNORED_IOU)]
        true_ids.append(true)
        found_ids.append(np.delete(ours, dropped))
        similarities.append(np.delete(overlaps[: len(true)], dropped, axis=1))
    return {
        "num_timesteps": frames,
        "num_gt_ids": len(people),
        "num_tracker_ids": len(found),
        "num_gt_dets": sum(map(len, true_ids)),
        "num_tracker_dets": sum(map(len, found_ids)),
        "gt_ids": true_ids,
        "tracker_ids": found_ids,
        "similarity_scores": similarities,
    }


def _by_frame(people: Sequence[Sequence[Sequence[float]]], frames: int, fps: float) -> Array:
    """Return people × frames × 4, with empty boxes where one is absent."""
    boxes = np.zeros((len(people), frames, 4))
    for person, rows in zip(boxes, map(np.array, people), strict=True):
        person[np.rint(rows[:, 0] * fps).astype(int)] = rows[:, 1:]
    return boxes
