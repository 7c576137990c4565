import shutil
from pathlib import Path

import pytest

from resight import Library
from resight.models.classifier import files_of
from resight.v1.moderation_pb2 import KIND_CLASSIFIER
from resight.v1.recognition_pb2 import Classifier
from tests import sightings
from tests.moderation.conftest import Team
from tests.scenes_in_words import CAT, COFFEE, ROCKET, clip

MODEL = "microsoft/resnet-50"


@pytest.fixture
def vision(monkeypatch):
    sightings.without_networks(monkeypatch)


def test_a_classifier_in_a_folder_flags_its_label_and_outlives_the_folder(team, settings):
    Path("model").mkdir()
    for file in files_of(MODEL):
        shutil.copy(file, "model")
    team.upload(earlier=clip(ROCKET, COFFEE), cat=clip(CAT))
    choice = Classifier(model="model", label="Espresso", threshold=0.3)
    [added] = team.library.bank_classifier(team.bank("block"), choice)
    assert (added.entry.kind, added.entry.label, added.entry.matches) == (KIND_CLASSIFIER, "espresso", 1)

    shutil.rmtree("model")
    with Library(settings) as other:
        Team(other).upload(later=clip(COFFEE))
    assert team.actions() == {"earlier": "review", "later": "review", "cat": "allow"}
    [found] = team.verdicts.get("earlier").evidence
    assert [(each.start_s, each.end_s) for each in found.segments] == [pytest.approx((1, 2), abs=0.1)]
    team.verdicts.decide("later", "block")
    assert team.banks.entry(added.entry.entry_id).precision == 1


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"model": MODEL, "label": "expresso"}, "but has espresso"),
        ({"model": MODEL, "label": "crane"}, "several labels"),
        ({"model": MODEL, "label": "espresso", "threshold": 50}, "probability"),
        ({"model": ".", "label": "espresso"}, "needs a config.json"),
        ({"model": "./no/such/folder", "label": "espresso"}, "is no folder"),
    ],
)
def test_a_classifier_that_cannot_work_is_refused(team, choice, cause):
    [refused] = team.library.bank_classifier(team.bank("review"), Classifier(**choice))
    assert cause in refused.error
    assert not team.banks.entries("review")
