"""The GPU's code, on torch's CPU device."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from resight.errors import ModelError
from resight.models import batched
from resight.models.arrays import unit
from resight.models.detector import Detector
from resight.models.embedder import Embedder
from resight.settings import Settings
from resight.settings.vision import InferenceSettings, TifnSettings
from resight.vision.detection.boxes import iou
from resight.vision.detection.detections import detect
from resight.vision.detection.tifn import Tifn
from resight.vision.tracking import cpsn
from resight.vision.tracking.motion import camera_motion
from tests import networks
from tests.pictures import pasted, photo

CUDA = InferenceSettings(device="cuda")
SETTINGS = Settings()
BOX = np.array([0.55, 0.2, 0.3, 0.7])
PICTURE = pasted(photo("rocket"), "astronaut", BOX)


@pytest.fixture(scope="module")
def in_torch():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batched, "gpu", lambda: torch.device("cpu"))
        return Detector(SETTINGS.detection, CUDA), Embedder(SETTINGS.reid, CUDA)


@pytest.fixture(scope="module")
def both(in_torch):
    """Each detector with its encoding, torch's first."""
    return [
        (one, one.encode(PICTURE, SETTINGS.detection.pixels)) for one in (in_torch[0], networks.detector())
    ]


@pytest.fixture
def maps_stay_put(monkeypatch):
    """As on a GPU, numpy cannot read a tensor that was not brought over."""
    read = torch.Tensor.numpy
    monkeypatch.setattr(torch.Tensor, "__array__", lambda *_, **__: pytest.fail("numpy read a map"))
    monkeypatch.setattr(torch.Tensor, "cpu", read)


@pytest.mark.usefixtures("maps_stay_put")
def test_torch_finds_what_openvino_finds(both):
    ours, theirs = (detect(*each) for each in both)
    assert iou(theirs.boxes[0], ours.boxes).max() > 0.85


@pytest.mark.usefixtures("maps_stay_put")
def test_tifn_and_cpsn_work_on_maps_that_stay_on_the_device(both):
    attention, cells = [], []
    for detector, encoding in both:
        tifn = Tifn(detector, TifnSettings(local_semantic=True))
        tifn.detect(encoding)
        attention.append(tifn.attention(encoding))
        cells.append(cpsn.appearances(encoding.maps, BOX[None], SETTINGS.tracking.cpsn))
        assert camera_motion(encoding.maps[3], encoding.maps[3], BOX[None]) == pytest.approx(np.eye(2, 3))
    assert all(isinstance(each, torch.Tensor) for each in both[0][1].maps.values())
    assert np.corrcoef(attention[0].ravel(), attention[1].ravel())[0, 1] > 0.9
    assert (cells[0] * cells[1]).sum(-1).mean() > 0.95


@pytest.mark.parametrize("aspect", [1, 0.625])
def test_torch_embeds_as_openvino_does(in_torch, aspect):
    ours, theirs = (embed(photo("chelsea"), aspect) for embed in (in_torch[1], networks.embedder()))
    assert unit(ours.summary) @ unit(theirs.summary) > 0.97
    assert (unit(ours.cells) * unit(theirs.cells)).sum(-1).mean() > 0.97


def test_a_picture_gets_the_same_boxes_in_a_batch_as_alone(in_torch):
    def boxes(name):
        return detect(in_torch[0], in_torch[0].encode(photo(name), 256 * 448)).boxes

    names = ["astronaut", "chelsea", "camera", "motorcycle_left"]
    with ThreadPoolExecutor(len(names)) as threads:
        together = list(threads.map(boxes, names))
    assert all(iou(boxes(name)[0], own).max() > 0.9 for name, own in zip(names, together, strict=True))


class Gated(torch.nn.Module):
    """Doubles its input once the gate is open, and refuses a negative one."""

    def __init__(self):
        super().__init__()
        self.entered, self.gate, self.batches = threading.Event(), threading.Event(), []

    def forward(self, values):
        self.batches.append(len(values))
        self.entered.set()
        self.gate.wait(30)
        if (values < 0).any():
            raise ValueError("negative")
        return (2 * values,)


def test_calls_that_wait_share_batches_by_shape_and_get_their_own_results():
    network = batched.BatchedNetwork(module := Gated(), batch=3, device=torch.device("cpu"))
    inputs = [np.full((1, width), number, np.float32) for number, width in enumerate([2, 2, 2, 5, 2, 2])]
    with ThreadPoolExecutor(len(inputs)) as threads:
        calls = [threads.submit(network, inputs[0])]
        module.entered.wait(30)
        calls += [threads.submit(network, each) for each in inputs[1:]]
        while len(network._waiting) < len(inputs) - 1:
            module.gate.wait(0.01)
        module.gate.set()
    assert [call.result()[0].tolist() for call in calls] == [(2 * each).tolist() for each in inputs]
    assert sorted(module.batches) == [1, 1, 1, 3]
    with pytest.raises(ValueError, match="negative"):
        network(-inputs[1])
    assert network(inputs[1])[0].tolist() == [[2, 2]]


def test_a_missing_gpu_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ModelError, match=r"inference\.device is cuda, but PyTorch .* cannot use one"):
        Detector(SETTINGS.detection, CUDA)
