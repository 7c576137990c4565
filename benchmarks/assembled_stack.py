"""The speed baseline: resight's job assembled from open parts, untuned, in eager float32 PyTorch.

PySceneDetect finds shots; DETR at a long side of 608 and ByteTrack follow objects at 5 frames a second;
DINOv2-S embeds one crop a second; vPDQ hashes the file. Prints the seconds of video done in a second,
with the models already loaded:

    python -m benchmarks.assembled_stack [--signals] [--audfprint CLONE SONG] VIDEO...

`--signals` adds SigLIP and rapidocr on one frame a second, and compares the PDQ hashes with a list.
`--audfprint` looks for a song in each sound track, with a clone of github.com/dpwe/audfprint.
"""

import argparse
import sys
import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from importlib import import_module, resources
from typing import Any

import av
import cv2
import numpy as np
import scenedetect
import supervision
import torch
import vpdq
from trackers import ByteTrackTracker
from transformers import AutoModel, AutoModelForObjectDetection, SiglipVisionModel

from resight.models.arrays import Array, Picture
from resight.models.recipe import PINNED_REVISIONS
from resight.models.siglip import MODEL as SIGLIP

RATE = 5
LONG_SIDE = 608
MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
OCR_MODELS = {
    "Det": "PP-OCRv6_det_small.onnx",
    "Cls": "ch_ppocr_mobile_v2.0_cls_mobile.onnx",
    "Rec": "PP-OCRv6_rec_small.onnx",
}
LISTED_HASHES = 1000


class FrameSignals:
    """Checks a frame against a description and a text, and a frame's hash against a list."""

    def __init__(self) -> None:
        from rapidocr import EngineType, RapidOCR

        random = np.random.default_rng(0)
        self._encoder = _load(SiglipVisionModel, SIGLIP)
        self._description = random.standard_normal(self._encoder.config.hidden_size, np.float32)
        self._listed = random.integers(0, 256, (LISTED_HASHES, 32), np.uint8)
        # rapidocr brings no engine. All else is as it comes, and the paths keep it from downloading.
        options: dict[str, Any] = {"Global.log_level": "error"}
        for part, name in OCR_MODELS.items():
            options[f"{part}.engine_type"] = EngineType.OPENVINO
            options[f"{part}.model_path"] = str(resources.files("rapidocr") / "models" / name)
        self._read = RapidOCR(params=options)
        self.check_frame(cv2.putText(np.zeros((640, 360, 3), np.uint8), "Warm", (9, 99), 0, 2, (255,) * 3, 3))

    def check_frame(self, picture: Picture) -> tuple[float, bool]:
        vector = self._encoder(_tensor(picture, 224, 224, 0.5, 0.5)).pooler_output[0].numpy()
        return vector @ self._description, any(
            "example.com" in line for line in self._read(picture).txts or ()
        )

    def is_listed(self, pdq: str) -> bool:
        return np.bitwise_count(self._listed ^ np.frombuffer(bytes.fromhex(pdq), np.uint8)).sum(1).min() <= 31


class Audfprint:
    """It has the settings with which it scores best on `sounds`, and reads files through `ffmpeg`."""

    def __init__(self, clone: str, song: str) -> None:
        sys.path.append(clone)
        self._table = import_module("hash_table").HashTable()
        self._analyser = import_module("audfprint_analyze").Analyzer(density=100)
        self._matcher = import_module("audfprint_match").Matcher()
        self._analyser.maxpairsperpeak, self._matcher.threshcount = 8, 15
        self._analyser.ingest(self._table, song)
        self._analyser.shifts = 4  # as its `match` command sets

    def matches(self, path: str) -> Sequence[Array]:
        with av.open(path) as container:
            if not container.streams.audio:
                return []
        return self._matcher.match_file(self._analyser, self._table, path)[0]


class AssembledStack:
    def __init__(self, signals: FrameSignals | None = None, sound: Audfprint | None = None) -> None:
        self._signals, self._sound = signals, sound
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
                if self._signals and len(found) % RATE == 1:
                    self._signals.check_frame(picture)
        scenes = scenedetect.detect(path, scenedetect.AdaptiveDetector(), start_in_scene=True)
        _track(found, [start.seconds for start, _ in scenes])
        for frame in vpdq.computeHash(path):
            if self._signals:
                self._signals.is_listed(frame.hex)
        if self._sound:
            self._sound.matches(path)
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


def _tensor(
    picture: Picture, width: int, height: int, mean: Any = MEAN, deviation: Any = DEVIATION
) -> torch.Tensor:
    small = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)[..., ::-1]
    planes = ((small / np.float32(255) - mean) / deviation).transpose(2, 0, 1)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--signals", action="store_true")
    parser.add_argument("--audfprint", nargs=2, metavar=("CLONE", "SONG"))
    options = parser.parse_args()
    torch.set_grad_enabled(False)
    stack = AssembledStack(
        FrameSignals() if options.signals else None,
        Audfprint(*options.audfprint) if options.audfprint else None,
    )
    started = time.perf_counter()
    seconds = sum(map(stack.process, options.videos))
    print(f"{seconds / (time.perf_counter() - started):.3f}")


if __name__ == "__main__":
    main()
