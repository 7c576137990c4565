import json

import numpy as np
import pytest
import torch

from resight.errors import ResightError
from resight.matches.embeddings import embedding_messages, read_appearance
from resight.models.arrays import unit
from resight.models.heads import load_heads
from resight.settings import load_settings
from resight.training import examples, train
from resight.training.examples import PAPERS_CPSN, Subject, TrainingExample
from resight.training.fitting import pointwise
from resight.vision.reid.appearance import AppearanceFeatures
from resight.vision.reid.similarity import ObjectAppearance
from resight.vision.tracking import cpsn
from tests import clips


@pytest.fixture(autouse=True)
def _one_thread():
    """On tensors this small, torch's threads take several times as long as one."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def drowned(identities=48, videos=4):
    """Half of each vector tells who it is, and the louder half where the video was made."""
    random = np.random.default_rng(0)

    def vectors(identity, *shape):
        return unit(
            np.concatenate([np.broadcast_to(identity, (*shape, 8)), 2 * random.normal(size=(*shape, 8))], -1)
        )

    for number, identity in enumerate(random.normal(size=(identities, 8))):
        for _ in range(videos):
            view = AppearanceFeatures([*vectors(identity, 2), np.ones(1)], vectors(identity, 4))
            cells = np.repeat(vectors(identity, 1, 2, 1), 5, axis=2)
            yield TrainingExample(
                str(number), Subject(ObjectAppearance("person", [view]), cells.astype(np.float32))
            )


def test_training_finds_the_identity_under_the_noise_and_a_setting_selects_it(tmp_path):
    settings = load_settings(training={"steps": 100, "learning_rate": 0.02})
    report = train.train_on(list(drowned()), tmp_path / "model", settings)

    assert (report.heads, report.held_out_videos) == (["parts", "stripes", "stages"], 48)
    assert report.before["rank_1"] < 0.7 < 0.9 < report.after["rank_1"]
    assert report.before["cpsn_rank_1"] < 0.7 < 0.9 < report.after["cpsn_rank_1"]
    assert min(report.after["confident_precision"], report.after["confident_recall"]) > 0.75

    trained = load_settings(trained=tmp_path / "model", reid={"scoring": {"verified": 3}})
    assert trained.reid.model_id != settings.reid.model_id
    assert trained.reid.scoring.person.radius != settings.reid.scoring.person.radius
    assert (trained.tracking.cpsn.stages, trained.reid.scoring.verified) == ((2, 4), 3)
    view = next(drowned()).subject.appearance.views[0]
    stored = read_appearance(embedding_messages("id", [view], trained)[0])
    assert stored.stripes == pytest.approx(view.through(load_heads(trained.trained)).stripes, abs=1e-3)
    assert stored.stripes != pytest.approx(view.stripes, abs=0.1)


def test_too_few_identities_and_a_folder_in_use_are_refused(tmp_path):
    with pytest.raises(ResightError, match="needs 8 instances"):
        train.train_on(list(drowned(identities=7)), tmp_path / "model", load_settings())
    (tmp_path / "kept").touch()
    with pytest.raises(ResightError, match="in use"):
        train.train(tmp_path, tmp_path, load_settings())


def test_every_setting_that_the_first_release_wrote_to_a_model_folder_is_still_read(tmp_path):
    kinds = {kind: {"weights": [1, 2, 1], "radius": 0.2} for kind in ("person", "animal", "thing", "scene")}
    shares = ("stripe_weight", "face_weight", "face_radius", "expansion_match", "expansion_weight")
    counts = ("background", "plain_match", "uncrowded", "verified", "chance_points", "geometry_power")
    scoring = kinds | dict.fromkeys(shares, 0.5) | dict.fromkeys(counts, 5) | {"steepness": 4}
    looks = {"margin": 0.08, "standing_aspect": 0.625, "stripes": 4, "points": 400}
    tracking = {
        "cpsn": {"stages": [2, 4], "cross_layer": True, "neutral": 0.4, "weight": 8},
        "stitch": {"neutral_appearance": 0.5, "appearance_weight": 12},
    }
    reid = {"model": "facebook/dinov2-small", "side": 224, "heads_id": "", "looks": looks, "scoring": scoring}
    (tmp_path / "settings.json").write_text(json.dumps({"reid": reid, "tracking": tracking}))

    trained = load_settings(trained=tmp_path)
    retired = {"expansion_match": 0.5, "expansion_weight": 0.5, "uncrowded": 5}
    assert trained.reid.scoring.model_dump(mode="json") | retired == scoring
    assert (trained.tracking.cpsn.weight, trained.tracking.stitch.appearance_weight) == (8, 12)
    assert trained.reid.model_id == "facebook/dinov2-small#479ed646"


def test_a_folder_that_holds_no_model_is_named(tmp_path):
    with pytest.raises(ResightError, match=str(tmp_path)):
        load_settings(trained=tmp_path)


def test_the_similarity_that_is_trained_is_the_trackers():
    cells = unit(np.random.default_rng(0).normal(size=(3, 2, 18, 8)))
    expected = [cpsn.similarity(cells, one[None], PAPERS_CPSN) for one in cells]
    assert pointwise(torch.from_numpy(cells)).numpy() == pytest.approx(np.array(expected))


def test_real_videos_are_analysed_once_and_failed_ones_tried_again(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "cache_folder", lambda: tmp_path / "cache")
    clips.write_video(tmp_path / "cat.mp4", clips.still("chelsea", 1, (480, 320)))
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "truth.json").write_text(
        json.dumps({"cat.mp4": {"instance": 7}, "empty.mp4": {"instance": 7}})
    )

    examples.read_examples(tmp_path, load_settings())
    again = []
    [example] = examples.read_examples(tmp_path, load_settings(), lambda one, _: again.append(one.video_id))
    assert again == [str(tmp_path / "empty.mp4")]
    assert (example.instance, example.subject.appearance.label) == ("7", "cat")
    assert example.subject.cpsn_cells.shape == (2, 2, 18, 128)
