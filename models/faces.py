"""Runs the face networks with OpenCV, from a folder that the operator names."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from resight.errors import ModelError
from resight.models.arrays import Array, Picture

_STRIDE = 32
_SIDE = 112


class FaceNetworks:
    """The networks are safe to share between threads, which use them one at a time."""

    def __init__(self, folder: Path) -> None:
        detector, embedder = (_only_file(folder, name) for name in ("yunet", "sface"))
        # It warns, for each network, about an engine option that it sets itself.
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        self._lock = threading.Lock()
        # A file may load and still fail on every picture, so each network is tried once.
        blank = np.zeros((_SIDE, _SIDE, 3), np.uint8)
        with _blaming(detector, "opencv/face_detection_yunet"):
            self._detector = cv2.FaceDetectorYN.create(str(detector), "", (_STRIDE, _STRIDE), 0.5)
            self.detect(blank)
        with _blaming(embedder, "opencv/face_recognition_sface"):
            self._aligner = cv2.FaceRecognizerSF.create(str(embedder), "")
            # The aligner cannot embed with a file that lists its weights as inputs, as SFace's does.
            self._embedder = cv2.dnn.readNetFromONNX(str(embedder))
            self.embed(blank)

    def detect(self, picture: Picture) -> Array:
        """Return rows of a box, five landmarks and a score, in pixels."""
        rows, columns = (-side % _STRIDE for side in picture.shape[:2])
        padded = cv2.copyMakeBorder(picture, 0, rows, 0, columns, cv2.BORDER_CONSTANT)
        with self._lock:
            self._detector.setInputSize(padded.shape[1::-1])
            _, faces = self._detector.detect(padded)
        return np.empty((0, 15), np.float32) if faces is None else faces

    def align(self, picture: Picture, face: Array) -> Picture:
        """Crop the face at 112 pixels, with its landmarks where the embedder expects them."""
        return self._aligner.alignCrop(picture, face.astype(np.float32))

    def embed(self, aligned: Picture) -> Array:
        with self._lock:
            self._embedder.setInput(cv2.dnn.blobFromImage(aligned, size=(_SIDE, _SIDE), swapRB=True), "data")
            return np.array(self._embedder.forward()[0])


@cache
def face_networks(folder: Path) -> FaceNetworks:
    return FaceNetworks(folder)


@cache
def face_model_id(folder: Path) -> str:
    return hashlib.sha256(_only_file(folder, "sface").read_bytes()).hexdigest()


@contextmanager
def _blaming(file: Path, repository: str) -> Iterator[None]:
    try:
        yield
    except cv2.error as error:
        raise ModelError(
            f"face_models: OpenCV cannot run {file} ({error.err}): download it again from {repository}"
        ) from error


def _only_file(folder: Path, name: str) -> Path:
    files = sorted(folder.glob(f"*{name}*.onnx"))
    if len(files) != 1:
        raise ModelError(f"face_models: {folder} must hold one *{name}*.onnx, and holds {len(files)}")
    return files[0]
