"""Measures TIFN as its paper does: by the detector's average precision at every frame.

    python -m benchmarks.detection_ap SET

Only each clip's subject is labelled, so detections elsewhere in the picture count neither way.
Prints a Markdown table.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import av
import numpy as np

from resight.evaluation.labels import read_truth
from resight.models.arrays import Array, Picture
from resight.models.detector import Detector
from resight.settings import Settings, load_settings
from resight.settings.vision import TifnSettings
from resight.vision.detection.boxes import area, interpolate, iou
from resight.vision.detection.detections import Detections, detect
from resight.vision.detection.tifn import Tifn

HIT_IOU = 0.5
ELSEWHERE_IOU = 0.2
"""A detection that overlaps the subject less than this is taken for another object."""

VARIANTS = {
    "Local semantic": TifnSettings(local_semantic=True),
    "Local semantic and local location": TifnSettings(local_semantic=True, local_location=True),
    "Local semantic and global semantic": TifnSettings(local_semantic=True, global_semantic=True),
    "All three maps": TifnSettings(local_semantic=True, local_location=True, global_semantic=True),
}
"""These are the rows of the paper's table 1."""


def labelled_frames(path: Path, truth: Array) -> Iterator[tuple[Picture, Array]]:
    with av.open(str(path)) as container:
        for frame in container.decode(video=0):
            box = interpolate(truth[:, 0], truth[:, 1:], np.array([frame.time]))[0]
            if area(box):
                yield frame.to_ndarray(format="bgr24"), box


def judged(detections: Detections, box: Array) -> Array:
    """Return rows of score and hit. Only the best-scoring detection on the subject is a hit."""
    overlaps = iou(detections.boxes, box)
    hits = (overlaps >= HIT_IOU) & (np.cumsum(overlaps >= HIT_IOU) == 1)
    return np.c_[detections.scores, hits][overlaps >= ELSEWHERE_IOU]


def average_precision(frames: list[Array]) -> float:
    """Return the area under the interpolated curve of precision and recall, as ImageNet VID does."""
    scores, hits = np.concatenate(frames).T
    hits = hits[np.argsort(-scores, kind="stable")]
    precisions = hits.cumsum() / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precisions[::-1])[::-1] @ hits / len(frames))


def main(folder: Path, settings: Settings) -> None:
    detector, truth = Detector(settings.detection, settings.inference), read_truth(folder)
    precisions: dict[str, list[float]] = defaultdict(list)
    costs_s: dict[str, list[float]] = defaultdict(list)
    for name, labels in truth.items():
        methods = {"No TIFN": partial(detect, detector)} | {
            variant: Tifn(detector, maps).detect for variant, maps in VARIANTS.items()
        }
        frames = defaultdict(list)
        for picture, box in labelled_frames(folder / name, np.array(labels["boxes"])):
            encoding = detector.encode(picture, settings.detection.pixels)
            for variant, method in methods.items():
                started_s = time.process_time()
                frames[variant].append(judged(method(encoding), box))
                costs_s[variant].append(time.process_time() - started_s)
        for variant, own in frames.items():
            precisions[variant].append(average_precision(own))
        print(name, *(f"{own[-1]:.3f}" for own in precisions.values()), file=sys.stderr, flush=True)

    print("| Variant | Mean AP | CPU for a frame, after the backbone |\n|---|---|---|")
    for variant, own in precisions.items():
        print(f"| {variant} | {np.mean(own):.3f} | {1000 * np.mean(costs_s[variant]):.1f} ms |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), load_settings(inference={"cores": 1}))
