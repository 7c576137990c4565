"""Scores search by example: trajectory mAP, and the precision and recall of confident hits."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from statistics import fmean

import numpy as np

from resight.evaluation.scoring import FOUND_OVERLAP, Progress, rows_of, share
from resight.identifiers import id_for_path
from resight.library import Library
from resight.models.arrays import Array
from resight.v1.search_pb2 import Sightings
from resight.videos.admission import discover
from resight.vision.detection.boxes import area, interpolate, iou
from resight.vision.instance_search.sightings import Sighting

FRAMES_A_SECOND = 25
TOP = 100

TrueBoxes = Mapping[str, Sequence[Sequence[float]]]
"""These are one example's rows of time and box, by video."""


def sighting_scores(
    library: Library,
    folder: Path,
    truth: Mapping[str, TrueBoxes],
    progress: Progress,
) -> dict[str, float]:
    """Ingest every video in a set's folder, labelled or not, and search for each example."""
    examples = {folder / example for example in truth}
    library.ingest([path for path in discover([folder]).paths if path not in examples], progress=progress)
    hits = {example: read_hits(library.search(folder / example, top=TOP)) for example in truth}
    by_id = {
        example: {id_for_path(folder / video): boxes for video, boxes in videos.items()}
        for example, videos in truth.items()
    }
    return score_sightings(hits, by_id)


def read_hits(found: Sightings) -> list[Sighting]:
    return [Sighting(hit.video_id, hit.score, hit.confident, rows_of(hit.boxes)) for hit in found.hits]


def trajectory_overlap(found: Array, truth: Array) -> float:
    """Return the mean IoU of two lists of time and box, over the frames where either has a box."""
    first, last = min(found[0, 0], truth[0, 0]), max(found[-1, 0], truth[-1, 0])
    times_s = np.arange(round(first * FRAMES_A_SECOND), round(last * FRAMES_A_SECOND) + 1) / FRAMES_A_SECOND
    ours, theirs = (interpolate(rows[:, 0], rows[:, 1:], times_s) for rows in (found, truth))
    either = (area(ours) > 0) | (area(theirs) > 0)
    return float(iou(ours, theirs)[either].mean()) if either.any() else 0.0


def average_precision(hits: Sequence[Sighting], truth: TrueBoxes) -> float:
    """Score hits that come best first. A video counts once: further hits in it are false."""
    found: set[str] = set()
    total = 0.0
    for rank, hit in enumerate(hits[:TOP], start=1):
        unfound = hit.video_id in truth and hit.video_id not in found
        if unfound and trajectory_overlap(hit.boxes, np.array(truth[hit.video_id])) >= FOUND_OVERLAP:
            found.add(hit.video_id)
            total += len(found) / rank
    return total / len(truth)


def score_sightings(
    hits: Mapping[str, Sequence[Sighting]], truth: Mapping[str, TrueBoxes]
) -> dict[str, float]:
    """Score the hits of every example against its truth. An example's kind is its name up to a hyphen."""
    by_kind: dict[str, list[float]] = {}
    for example, videos in truth.items():
        if videos:  # an example that no video shows has no ranking to judge
            kind = PurePosixPath(example).stem.partition("-")[0]
            by_kind.setdefault(kind, []).append(average_precision(hits.get(example, ()), videos))
    claimed = {(example, hit.video_id) for example in truth for hit in hits.get(example, ()) if hit.confident}
    true = {(example, video) for example, videos in truth.items() for video in videos}
    return {f"{kind}_map": fmean(precisions) for kind, precisions in by_kind.items()} | {
        "confident_precision": share(len(claimed & true), len(claimed)),
        "confident_recall": share(len(claimed & true), len(true)),
    }
