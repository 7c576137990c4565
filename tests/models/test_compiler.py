import numpy as np
import pytest
import torch
from transformers import YolosConfig, YolosForObjectDetection, YolosImageProcessor

from resight.errors import ModelError
from resight.models.compiler import precision
from resight.models.compiler.blueprints import NetworkPart
from resight.models.compiler.conversion import draft
from resight.models.detector import Detector
from resight.settings.vision import DetectionSettings, InferenceSettings
from resight.vision.detection.detections import select
from tests import networks
from tests.pictures import photo


class Offset(torch.nn.Module):
    """Its result is a small difference of large numbers, which half precision loses."""

    def __init__(self, offset):
        super().__init__()
        self.layer, self.offset = torch.nn.Linear(64, 64, bias=False), offset

    def forward(self, values):
        return (self.layer(values + self.offset),)


def compiled(offset, folder):
    torch.manual_seed(0)
    with torch.no_grad():
        part = NetworkPart(
            Offset(offset).eval(), lambda count, _: [(torch.randn(1, 16, 64),) for _ in range(count)]
        )
        return precision.build(draft(part, folder / "draft.xml"), folder / "part.xml", "int8")


def test_a_precision_that_changes_the_results_gives_way_to_float32(tmp_path):
    build = compiled(5000, tmp_path)
    assert (build.precision, build.error) == ("float32", pytest.approx(0, abs=1e-3))


def test_results_that_no_precision_reproduces_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(precision.Network, "__call__", lambda _, values: (values * np.nan,))
    with pytest.raises(ModelError, match="differs from torch"):
        compiled(0, tmp_path)


@pytest.mark.parametrize(
    ("name", "label"), [("chelsea", "cat"), ("astronaut", "person"), ("coffee", "spoon")]
)
@pytest.mark.parametrize("size", [(576, 320), (200, 360)])
def test_the_compiled_detector_names_what_it_sees(name, label, size):
    detector, settings = networks.detector(), DetectionSettings()
    encoding = detector.encode(photo(name, size), settings.pixels)
    found = select(*detector.decode(encoding, np.ones(encoding.grid)))
    assert label in [detector.labels[number] for number in found.classes[found.scores > 0.7].argmax(1)]


def test_a_detector_of_another_family_loads_from_a_folder_and_is_steered(tmp_path, monkeypatch):
    monkeypatch.setattr("resight.models.recipe.cache_folder", lambda: tmp_path / "cache")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = YolosConfig(**sizes, image_size=[64, 96], id2label={0: "kite", 1: "yak"}, initializer_range=0.3)
    YolosForObjectDetection(config).save_pretrained(tmp_path / "model")
    YolosImageProcessor(size={"height": 64, "width": 96}).save_pretrained(tmp_path / "model")

    detector = Detector(DetectionSettings(model=str(tmp_path / "model")), InferenceSettings())
    encoding = detector.encode(photo("rocket"), pixels=0)
    attention = np.ones(encoding.grid)
    unsteered, boxes = detector.decode(encoding, attention)
    attention[0, 0] = 0.3
    assert (detector.labels, encoding.grid, boxes.shape) == ({0: "kite", 1: "yak"}, (2, 3), (100, 4))
    assert detector.decode(encoding, attention)[0].sum() > unsteered.sum()


def test_a_model_that_cannot_be_read_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("resight.models.recipe.cache_folder", lambda: tmp_path / "cache")
    with pytest.raises(ModelError, match=f"Could not prepare the detector {tmp_path}"):
        Detector(DetectionSettings(model=str(tmp_path)), InferenceSettings())
