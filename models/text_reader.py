"""Runs PP-OCR's two networks with OpenVINO: one finds lines of text, and the other reads a line.

Their weights come inside the rapidocr package, so nothing is downloaded. None of that package's code runs.
"""

import hashlib
import unicodedata
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import cv2
import numpy as np
import openvino
from filelock import FileLock
from openvino import opset13

from resight.errors import ModelError
from resight.models import trial
from resight.models.arrays import Array, Picture
from resight.models.recipe import cache_folder
from resight.models.runtime import Network, core
from resight.settings.vision import InferenceSettings

MODEL_ID = "PP-OCRv6 small"
_DETECTOR, _RECOGNISER = "PP-OCRv6_det_small.onnx", "PP-OCRv6_rec_small.onnx"
_GRAPH_VERSION = 2
"""Raise it whenever the networks are converted otherwise, so that old files are not used."""

LINE_HEIGHT = 48
_DETECTOR_STEPS, _RECOGNISER_STEPS = (64, 64), (LINE_HEIGHT, 64)
"""An input's height and width are padded to multiples of these, since each new shape is slow at first."""
_BLANK = 0
_TRIAL_WORD = "market"
_TRIAL_OVERLAP = 0.3
"""The pixels found must have this IoU with the word's box. More may refuse a sound detector."""


class TextNetworks:
    """Threads may share the networks. Each call keeps one core busy."""

    def __init__(self, inference: InferenceSettings) -> None:
        detector, recogniser = _converted()
        self._symbols = ["", *alphabet(), " "]
        with trial.reading_cache(f"The compiled form of {MODEL_ID}", detector.parent):
            self._detector = Network(detector, inference.precision, inference.cores)
            self._recogniser = Network(recogniser, inference.precision, inference.cores)
            self._try_on_a_word()

    def find(self, picture: Picture) -> Array:
        """Return how likely each pixel is to lie in the core of a line."""
        height, width = picture.shape[:2]
        [logits] = self._detector(_as_input(picture, _DETECTOR_STEPS))
        return np.asarray((1 + np.tanh(logits[0, 0, :height, :width] / 2)) / 2)

    def read(self, line: Picture) -> tuple[str, list[float]]:
        """Read a level line that is `LINE_HEIGHT` high. Return its text, and each character's confidence."""
        likelihoods, symbols = (each[0] for each in self._recogniser(_as_input(line, _RECOGNISER_STEPS)))
        return _decoded(likelihoods, symbols, self._symbols)

    def _try_on_a_word(self) -> None:
        """Damaged weights may load without complaint, and then find no text in any video."""
        line = np.full((LINE_HEIGHT, 4 * LINE_HEIGHT, 3), 255, np.uint8)
        cv2.putText(line, _TRIAL_WORD, (16, 36), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (0, 0, 0), 2)
        left, top, width, height = cv2.boundingRect(255 - line[..., 0])
        found = self.find(line) > 0.5
        within = found[top : top + height, left : left + width].sum()
        overlap = within / (found.sum() + width * height - within)
        if overlap < _TRIAL_OVERLAP or _TRIAL_WORD not in self.read(line)[0]:
            raise ValueError("the networks cannot find and read a plain word")


@cache
def alphabet() -> list[str]:
    """List the characters that the recogniser knows."""
    listed: str = core().read_model(_weights(_RECOGNISER)).get_rt_info(["framework", "character"]).astype(str)
    return listed.splitlines()


def _decoded(likelihoods: Array, symbols: Array, names: list[str]) -> tuple[str, list[float]]:
    """Decode CTC greedily, from the two likeliest symbols of each step.

    A character is as sure as its best step, unless another letter nearly came out before the next does.
    """
    text, peaks, rivals, previous = [], [], [], _BLANK
    for (likelihood, second_likelihood), (best, second) in zip(likelihoods, symbols, strict=True):
        if best not in (_BLANK, previous):
            text.append(names[best])
            peaks.append(0.0)
            rivals.append(0.0)
        previous = best
        is_same = bool(text) and _plain(names[second]) == _plain(text[-1])
        if best != _BLANK:
            peaks[-1] = max(peaks[-1], likelihood + is_same * second_likelihood)
        elif text and names[second].strip() and not is_same:
            rivals[-1] = max(rivals[-1], second_likelihood)
    return "".join(text), [float(min(peak, 1 - rival)) for peak, rival in zip(peaks, rivals, strict=True)]


def _plain(character: str) -> str:
    """Drop the case, the accent and the width of a character. Doubt about those is no doubt of the letter."""
    return unicodedata.normalize("NFKD", character)[:1].lower()


def _as_input(picture: Picture, steps: tuple[int, int]) -> Array:
    rows, columns = (-side % step for side, step in zip(picture.shape, steps, strict=False))
    padded = cv2.copyMakeBorder(picture, 0, rows, 0, columns, cv2.BORDER_CONSTANT, value=(128, 128, 128))
    return np.asarray(cv2.dnn.blobFromImage(padded, 1 / 127.5, mean=(127.5, 127.5, 127.5)))


def _weights(name: str) -> Path:
    path = Path(str(distribution("rapidocr").locate_file(f"rapidocr/models/{name}")))
    if not path.exists():
        raise ModelError(f"the installed rapidocr lacks {name}: install the version that resight asks for")
    return path


def _converted() -> tuple[Path, Path]:
    """Return the two networks in OpenVINO's format. The first use on a machine writes them, in a second."""
    identity = f"{_GRAPH_VERSION} {distribution('rapidocr').version} {MODEL_ID} {openvino.get_version()}"
    folder = cache_folder() / "networks" / f"text-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
    detector, recogniser, finished = folder / "detector.xml", folder / "recogniser.xml", folder / "finished"
    if not finished.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if not finished.exists():
                openvino.save_model(_logits(core().read_model(_weights(_DETECTOR))), detector, False)
                openvino.save_model(_best_two(core().read_model(_weights(_RECOGNISER))), recogniser, False)
                finished.touch()
    return detector, recogniser


def _logits(detector: openvino.Model) -> openvino.Model:
    """Cut off the last sigmoid. OpenVINO takes its one channel a pixel at a time, for a tenth of the pass."""
    sigmoid = detector.get_results()[0].input_value(0).get_node()
    return openvino.Model([sigmoid.input_value(0)], detector.get_parameters())


def _best_two(recogniser: openvino.Model) -> openvino.Model:
    """Make the recogniser give only the two likeliest of its 18,710 symbols at each step."""
    likelihoods = recogniser.get_results()[0].input_value(0)
    best = opset13.topk(likelihoods, 2, axis=-1, mode="max", sort="value")
    return openvino.Model(best.outputs(), recogniser.get_parameters())
