"""Runs the face networks with OpenCV, from a folder that the operator names."""

import hashlib
import threading
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from resight.errors import ModelError
from resight.models.arrays import Array, Picture

_STRIDE = 32


class FaceNetworks:
    """The networks are safe to share between threads, which use them one at a time."""

    def __init__(self, folder: Path) -> None:
        detector, embedder = (_only_file(folder, name) for name in ("yunet", "sface"))
        # It warns, for each network, about an engine option that it sets itself.
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        try:
            self._detector = cv2.FaceDetectorYN.create(str(detector), "", (_STRIDE, _STRIDE), 0.5)
            self._embedder = cv2.FaceRecognizerSF.create(str(embedder), "")
        except cv2.error as error:
            raise ModelError(f"OpenCV cannot load the face networks in {folder}: {error.err}") from error
        self._lock = threading.Lock()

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
        return self._embedder.alignCrop(picture, face.astype(np.float32))

    def embed(self, aligned: Picture) -> Array:
        with self._lock:
            return np.array(self._embedder.feature(aligned)[0])


@cache
def face_networks(folder: Path) -> FaceNetworks:
    return FaceNetworks(folder)


@cache
def face_model_id(folder: Path) -> str:
    return hashlib.sha256(_only_file(folder, "sface").read_bytes()).hexdigest()


def _only_file(folder: Path, name: str) -> Path:
    files = sorted(folder.glob(f"*{name}*.onnx"))
    if len(files) != 1:
        raise ModelError(f"face_models: {folder} must hold one *{name}*.onnx, and holds {len(files)}")
    return files[0]
