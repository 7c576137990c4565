"""A network that cannot be trusted is refused when it is loaded, with the way to mend it."""

import shutil

import cv2
import numpy as np
import openvino
import pytest
from openvino import opset13

from resight.errors import ModelError
from resight.models import runtime, text_reader
from resight.models.compiler.precision import Draft, build
from resight.models.faces import FaceNetworks
from resight.models.recipe import MANIFEST, BuildManifest, Recipe
from resight.models.text_reader import TextNetworks
from resight.search import descriptions
from resight.settings.vision import InferenceSettings
from tests.face_models import face_models

WEIGHTS = np.random.default_rng(0).normal(size=(256, 256)).astype(np.float32)
RECIPE = Recipe("embedder", "a product of matrices", "float32")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A build of a small network, which has been loaded once, so that OpenVINO has cached it too."""
    values = opset13.parameter([8, 256], np.float32)
    model = openvino.Model([opset13.matmul(values, opset13.constant(WEIGHTS), False, False)], [values])
    openvino.save_model(model, tmp_path / "draft.xml", False)
    draft = Draft(tmp_path / "draft.xml", (), [], [[WEIGHTS[:8]]], [[WEIGHTS[:8] @ WEIGHTS]])
    manifest = BuildManifest(parts={"part": build(draft, tmp_path / "part.xml", "float32")})
    (tmp_path / MANIFEST).write_text(manifest.model_dump_json())
    monkeypatch.setattr(Recipe, "folder", lambda *_: tmp_path)
    runtime.load(RECIPE, InferenceSettings())
    return tmp_path


def cut(content):
    return content[: len(content) // 2]


def with_a_hole(content):
    quarter = len(content) // 4
    return content[:quarter] + bytes(quarter) + content[2 * quarter :]


@pytest.mark.parametrize("harm", [cut, with_a_hole])
@pytest.mark.parametrize("name", ["manifest.json", "part.xml", "part.bin", "part.outputs.npz"])
def test_a_damaged_build_names_the_folder_to_remove(folder, name, harm):
    for cached in folder.glob("*.blob"):
        cached.unlink()
    (folder / name).write_bytes(harm((folder / name).read_bytes()))
    with pytest.raises(ModelError, match=f"Remove {folder}"):
        runtime.load(RECIPE, InferenceSettings())


def test_damage_to_openvinos_own_cache_is_noticed_too(folder):
    [cached] = folder.glob("*.blob")
    cached.chmod(0o644)
    cached.write_bytes(with_a_hole(cached.read_bytes()))
    with pytest.raises(ModelError, match=f"Remove {folder}"):
        runtime.load(RECIPE, InferenceSettings())


@pytest.mark.parametrize("name", ["detector.bin", "recogniser.bin"])
def test_text_networks_whose_weights_have_changed_are_refused(tmp_path, monkeypatch, name):
    for file in text_reader._converted():
        for part in (file, file.with_suffix(".bin")):
            shutil.copy(part, tmp_path)
    weights = np.fromfile(tmp_path / name, np.float32)
    weights[(weights > 0.01) & (weights < 0.4)] *= -1  # sizes and scales stay, so that the file loads
    weights.tofile(tmp_path / name)
    converted = tmp_path / "detector.xml", tmp_path / "recogniser.xml"
    monkeypatch.setattr(text_reader, "_converted", lambda: converted)
    with pytest.raises(ModelError, match=f"Remove {tmp_path}") as refusal:
        TextNetworks(InferenceSettings())
    assert "plain word" in str(refusal.value.__cause__)


@pytest.mark.parametrize("harm", [cut, with_a_hole, lambda _: b""])
def test_a_damaged_background_of_descriptions_names_the_file_to_remove(tmp_path, monkeypatch, harm):
    path = tmp_path / "networks" / f"background-{descriptions.MODEL_ID}.npy"
    path.parent.mkdir()
    np.save(path, np.eye(64, dtype=np.float32))
    path.write_bytes(harm(path.read_bytes()))
    monkeypatch.setattr(descriptions, "cache_folder", lambda: tmp_path)
    with pytest.raises(ModelError, match=f"Remove {path}"):
        descriptions._background.__wrapped__(InferenceSettings())


def test_sface_runs_as_it_is_published_although_it_lists_its_weights_as_inputs(tmp_path):
    import onnx

    model = onnx.load(next(face_models().glob("*sface*.onnx")))
    assert len(model.graph.input) > 1
    del model.graph.input[1:]
    onnx.save(model, tmp_path / "edited.onnx")
    face = np.random.default_rng(0).integers(0, 255, (112, 112, 3), np.uint8)
    [expected] = cv2.FaceRecognizerSF.create(str(tmp_path / "edited.onnx"), "").feature(face)
    assert FaceNetworks(face_models()).embed(face) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("name", "other"), [("sface", "yunet"), ("yunet", "sface")])
def test_a_face_network_that_is_cut_short_or_mistaken_is_named_with_its_source(tmp_path, name, other):
    sound = shutil.copy(next(face_models().glob(f"*{other}*.onnx")), tmp_path / f"{other}.onnx")
    for content in (cut(next(face_models().glob(f"*{name}*.onnx")).read_bytes()), sound.read_bytes()):
        (tmp_path / f"{name}.onnx").write_bytes(content)
        with pytest.raises(ModelError, match=f"{name}.onnx .* download it again .*_{name}"):
            FaceNetworks(tmp_path)
