"""The speed baseline: resight's job assembled from open parts, untuned, in eager float32 PyTorch.

PySceneDetect finds shots; DETR at a long side of 608 and ByteTrack follow objects at 5 frames a second;
DINOv2-S embeds one crop a second; vPDQ hashes the file. Prints the seconds of video done in a second,
with the models already loaded:

    python -m benchmarks.assembled_stack VIDEO...
"""

import sys
import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

import av
import cv2
import numpy as np
import scenedetect
import supervision
import torch
import vpdq
from trackers import ByteTrackTracker
from transformers import AutoModel, AutoModelForObjectDetection

from resight.models.arrays import Array, Picture
from resight.models.recipe import PINNED_REVISIONS

RATE = 5
LONG_SIDE = 608
MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


class AssembledStack:
    def __init__(self) -> None:
        self._detector = _load(AutoModelForObjectDetection, "facebook/detr-resnet-50")
        self._embedder = _load(AutoModel, "facebook/dinov2-small")
        blank = np.zeros((640, 360, 3), np.uint8)
        self._detect(blank)
        self._embed(blank, np.array([0, 0, 1, 1]))

    def process(self, path: str) -> float:
        """Do the whole job on one file, and return its length in seconds."""
        found: list[tuple[float, Array]] = []
        for time_s, picture in _frames(path):
            if time_s >= len(found) / RATE:
                found.append((time_s, rows := self._detect(picture)))
                if len(rows) and len(found) % RATE == 1:
                    self._embed(picture, max(rows, key=lambda row: row[2] * row[3] * row[4])[:4])
        scenes = scenedetect.detect(path, scenedetect.AdaptiveDetector(), start_in_scene=True)
        _track(found, [start.seconds for start, _ in scenes])
        vpdq.computeHash(path)
        return time_s

    def _detect(self, picture: Picture) -> Array:
        """Rows of x, y, w, h, score and class."""
        scale = LONG_SIDE / max(picture.shape[:2])
        output = self._detector(_tensor(picture, *(round(side * scale) for side in picture.shape[1::-1])))
        scores, classes = output.logits[0].softmax(-1)[:, :-1].max(-1)
        boxes = output.pred_boxes[0].numpy()
        boxes[:, :2] -= boxes[:, 2:] / 2
        return np.c_[boxes, scores, classes][scores.numpy() > 0.3]

    def _embed(self, picture: Picture, box: Array) -> Array:
        x, y, w, h = (box.clip(0, 1) * np.tile(picture.shape[1::-1], 2)).astype(int)
        output = self._embedder(_tensor(picture[y : y + h + 1, x : x + w + 1], 224, 224))
        return torch.nn.functional.normalize(output.pooler_output)[0].numpy()


def _load(loader: Any, name: str) -> Any:
    return loader.from_pretrained(name, revision=PINNED_REVISIONS[name]).eval()


def _frames(path: str) -> Iterator[tuple[float, Picture]]:
    with av.open(path) as container:
        for frame in container.decode(video=0):
            yield frame.time, frame.to_ndarray(format="bgr24")


def _tensor(picture: Picture, width: int, height: int) -> torch.Tensor:
    small = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)[..., ::-1]
    planes = ((small / np.float32(255) - MEAN) / DEVIATION).transpose(2, 0, 1)
    return torch.from_numpy(np.ascontiguousarray(planes[None]))


def _track(found: Sequence[tuple[float, Array]], starts_s: Sequence[float]) -> None:
    trackers = [
        ByteTrackTracker(frame_rate=RATE, track_activation_threshold=0.9, high_conf_det_threshold=0.9)
        for _ in starts_s
    ]
    for time_s, rows in found:
        corners = np.c_[rows[:, :2], rows[:, :2] + rows[:, 2:4]] * 1000
        detections = supervision.Detections(corners, confidence=rows[:, 4], class_id=rows[:, 5].astype(int))
        trackers[max(0, bisect_right(starts_s, time_s + 1e-3) - 1)].update(detections)


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    stack = AssembledStack()
    started = time.perf_counter()
    seconds = sum(map(stack.process, sys.argv[1:]))
    print(f"{seconds / (time.perf_counter() - started):.3f}")
