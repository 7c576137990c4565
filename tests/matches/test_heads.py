"""With faces off, two people in one uniform are told apart by their heads."""

import numpy as np
import pytest

from resight.consumers.matcher import MatcherStage
from resight.matches.candidates import best_matches
from resight.matches.embeddings import embedding_messages
from resight.matches.match_listing import matches_of
from resight.settings.reid import GroupingSettings
from resight.storage.catalog import analyses
from resight.storage.files import Fingerprint
from resight.v1.upload_pb2 import Upload
from resight.videos import revisions
from resight.vision.reid.appearance import AppearanceFeatures
from resight.vision.reid.grouping import GROUPING_WEIGHTS, group_across_shots
from resight.vision.tracking.tracklets import Tracklet
from tests.fakes import features_of

AXES = np.eye(64)


def person(number, body, head, head_is_seen=True):
    """Two who are made with the same `body` and `head` lie that far apart in each."""

    def look(shared, own):
        return (1 - own) ** 0.5 * AXES[shared] + own**0.5 * AXES[number]

    clothes = look(-1, body)
    return AppearanceFeatures(
        [clothes] * 3, np.array([look(-2 if head_is_seen else -1, head), *[clothes] * 3])
    )


def add(people, settings, stores):
    """Return the videos that the first person's video matches."""
    matcher = MatcherStage(settings, stores)
    for number, view in enumerate(people):
        features = features_of(Upload(video_id=str(number), revision=1), ["person"])
        features.ClearField("embeddings")
        features.embeddings.extend(embedding_messages(features.objects[0].object_id, [view], settings))
        revisions.accept(stores.catalog, features.upload, Fingerprint("", str(number)))
        matcher(features)
    afresh = best_matches(analyses.majors_of(stores.catalog, "0"), 3, settings, stores)
    recorded = matches_of(stores.catalog, "0").objects
    assert {each.match_id for each in afresh if each.confident} == {each.match_id for each in recorded}
    return {each.other_video_id for each in recorded}


@pytest.mark.parametrize(
    ("head", "is_seen", "matched"), [(0.04, True, {"1"}), (0.11, True, set()), (0.11, False, {"1"})]
)
def test_one_uniform_is_no_match_if_the_heads_are_seen_to_differ(settings, stores, head, is_seen, matched):
    assert add([person(number, 0.1, head, is_seen) for number in (0, 1)], settings, stores) == matched


@pytest.mark.parametrize(("body", "head", "matched"), [(0.33, 0.04, {"1"}), (0.1, 0.11, set())])
def test_a_rare_look_matches_in_other_clothes_but_never_with_another_head(
    settings, stores, body, head, matched
):
    strangers = [person(number, 0.6, 0.5) for number in range(2, 29)]
    assert add([person(0, body, head), person(1, body, head), *strangers], settings, stores) == matched


@pytest.mark.parametrize(
    ("body", "head", "is_seen", "objects"),
    [(0.2, 0.05, True, 1), (0.2, 0.15, True, 2), (0.2, 0.15, False, 1), (0.08, 0.25, True, 1)],
    ids=["the same head", "another head", "no head seen", "a turned head"],
)
def test_a_link_across_shots_needs_the_heads_to_agree(body, head, is_seen, objects):
    people = [person(number, body, head, is_seen) for number in (0, 1)]
    tracklets = [Tracklet(shot, "person", 1.0, np.array([shot]), np.ones((1, 4))) for shot in (0, 1)]
    vectors = np.array([each.vector(GROUPING_WEIGHTS) for each in people])
    assert (
        len(group_across_shots(tracklets, vectors, GroupingSettings(), [each.head for each in people]))
        == objects
    )
