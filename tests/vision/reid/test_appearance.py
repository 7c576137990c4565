from dataclasses import replace

import cv2
import numpy as np
import pytest

from resight.matches.embeddings import embedding_messages, read_appearance
from resight.settings import Settings
from resight.settings.reid import ReidSettings, SceneSettings, ScoringSettings
from resight.vision.reid.appearance import AppearanceFeatures, extract_appearance
from resight.vision.reid.kinds import kind_of
from resight.vision.reid.majors import is_blank
from resight.vision.reid.similarity import ObjectAppearance, distances_to, scores, view_similarity
from tests import networks
from tests.pictures import WHOLE, pasted, photo, plain

SETTINGS = ReidSettings()
BOX = np.array([0.3, 0.15, 0.4, 0.7])


def appearance(picture, label, box=BOX):
    """Describe a box as the matcher sees it, after a trip through its message."""
    view = extract_appearance(picture, box, kind_of(label), networks.embedder(), SETTINGS.looks, points=True)
    return ObjectAppearance(
        label, [read_appearance(one) for one in embedding_messages("id", [view], Settings())]
    )


def test_one_animal_in_two_places_matches_and_two_in_one_place_do_not():
    here, there = photo("motorcycle_left"), photo("rocket")
    cat = appearance(pasted(here, "chelsea", BOX, oval=True), "cat")
    same_cat = appearance(pasted(there, "chelsea", BOX, oval=True), "dog")
    other = appearance(pasted(here, "coffee", BOX, oval=True), "cat")
    same, different = scores(cat, [same_cat, other], SETTINGS.scoring)
    assert same > SETTINGS.confident_score > 0.1 > different


def test_inliers_raise_a_things_score():
    left, right = (appearance(photo(f"motorcycle_{side}"), "scene", WHOLE) for side in ("left", "right"))
    strict = SceneSettings(radius=0.02)
    checked, unchecked = (
        scores(left, [right], ScoringSettings(scene=strict, verified=count))[0] for count in (10, 0)
    )
    assert 1 - checked < (1 - unchecked) / 2


def test_inliers_in_one_corner_prove_less_than_as_many_all_over():
    view = appearance(photo("motorcycle_left"), "scene", WHOLE).views[0]
    points = view.points.points

    def distance_sharing(chosen):
        """The other object has points in the same places, and only the chosen ones look the same."""
        descriptors = np.where(np.isin(np.arange(len(points)), chosen)[:, None], view.points.descriptors, 0)
        other = replace(at_distance(0.2).views[0], points=replace(view.points, descriptors=descriptors))
        query = replace(at_distance(0).views[0], points=view.points)
        return distances_to(
            ObjectAppearance("cup", [query]), [ObjectAppearance("cup", [other])], SETTINGS.scoring
        )[0]

    in_a_corner, all_over = np.argsort(points[:, :2].sum(1))[:25], np.arange(25) * (len(points) // 25)
    assert distance_sharing(all_over) < 0.6 * distance_sharing(in_a_corner)


def test_stripes_tell_a_red_top_from_red_trousers():
    def dressed(rows):
        picture = photo("camera")
        picture[rows] = picture[rows] * [0.3, 0.3, 1]
        return appearance(picture, "person", WHOLE).views[0]

    top, trousers = dressed(slice(160)), dressed(slice(160, None))
    with_stripes, without = (
        view_similarity(top, trousers, "person", ScoringSettings(stripe_weight=weight)) for weight in (1, 0)
    )
    assert with_stripes < without - 0.05


def at_distance(distance, label="dog", face=None):
    return ObjectAppearance(
        label, [AppearanceFeatures([np.array([1 - distance, np.sqrt(1 - (1 - distance) ** 2)])])], face
    )


def test_a_common_appearance_needs_a_closer_match():
    query, near = at_distance(0), at_distance(0.18)
    assert scores(query, [near] + [at_distance(0.6)] * 30, SETTINGS.scoring)[0] > 0.5
    assert scores(query, [near] + [at_distance(0.25)] * 30, SETTINGS.scoring)[0] < 0.5


def test_many_videos_of_one_object_do_not_crowd_each_other_out():
    assert scores(at_distance(0), [at_distance(0.1)] * 50, SETTINGS.scoring).min() > 0.9
    assert scores(at_distance(0), [at_distance(0.2)] + [at_distance(0.01)] * 50, SETTINGS.scoring)[0] > 0.5


def test_faces_decide_between_people_only_where_both_show_one():
    mine, theirs = np.eye(2)
    query = at_distance(0, "person", mine)
    others = [
        at_distance(0.5, "person", mine),
        at_distance(0.05, "person", theirs),
        at_distance(0.05, "person"),
    ]
    assert (scores(query, others, SETTINGS.scoring) > 0.5).tolist() == [True, False, True]


def test_an_object_keeps_its_mean_and_only_its_distinct_views():
    front, back = (AppearanceFeatures([vector] * 3) for vector in np.eye(2, dtype=np.float32))
    assert len(embedding_messages("id", [front, front], Settings())) == 1
    kept = [read_appearance(one).parts[0] for one in embedding_messages("id", [front, back], Settings())]
    assert np.array(kept) == pytest.approx(np.array([[0.707, 0.707], [1, 0], [0, 1]]), abs=1e-3)


def test_flat_frames_gradients_captions_and_logos_are_blank():
    gradient = np.broadcast_to(np.linspace(0, 255, 576, dtype=np.uint8)[:, None], (320, 576, 3)).copy()
    captioned = cv2.putText(plain(0), "Thanks for watching", (60, 170), 0, 1.4, (255, 255, 255), 3)
    with_logo = pasted(plain(20), "coffee", [0.85, 0.05, 0.1, 0.15])
    assert all(map(is_blank, [plain(0), plain(255), gradient, captioned, with_logo]))


def test_a_dark_scene_and_a_thing_on_white_are_not_blank():
    assert not is_blank(photo("coffee") // 4)
    assert not is_blank(pasted(plain(255), "coffee", [0.4, 0.3, 0.2, 0.4]))


def test_an_animal_of_no_sure_class_is_compared_as_an_animal():
    cat, cup = (replace(appearance(photo("chelsea"), label), label="object") for label in ("cat", "cup"))
    assert (cat.kind_with(cat), cup.kind_with(cup), cat.kind_with(cup)) == ("animal", "thing", "thing")
