"""HOTA, MOTA and IDF1 for people, by TrackEval."""

from collections.abc import Sequence
from contextlib import redirect_stdout
from io import StringIO
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from resight.errors import ResightError
from resight.evaluation.overlap import boxes_at
from resight.evaluation.run import Run
from resight.models.arrays import Array
from resight.v1.analysis_pb2 import Object
from resight.vision.detection.boxes import area, iou

_IGNORED_IOU = 0.5


def crowd_scores(run: Run) -> dict[str, float]:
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


def _sequence(objects: Sequence[Object], truth: dict[str, Any]) -> dict[str, Any]:
    """One scene in TrackEval's form."""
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
    """People × frames × 4, with empty boxes where one is absent."""
    boxes = np.zeros((len(people), frames, 4))
    for person, rows in zip(boxes, map(np.array, people), strict=True):
        person[np.rint(rows[:, 0] * fps).astype(int)] = rows[:, 1:]
    return boxes
