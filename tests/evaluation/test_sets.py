import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from resight.evaluation import video_scores
from resight.evaluation.scoring import IngestedSet
from resight.evaluation.sets import evaluate
from resight.evaluation.video_scores import crowd_scores
from resight.v1.analysis_pb2 import Box, Object, Shot, Tracklet
from resight.v1.video_pb2 import Video
from tests import reuploads, sightings

LEFT, RIGHT = [0.0, 0.0, 0.4, 0.4], [0.6, 0.0, 0.4, 0.4]


def run_of(labels, **video):
    return IngestedSet(SimpleNamespace(show=lambda _: Video(**video)), {"video": labels})


def thing(name, box, *spans_s):
    place = dict(zip("xywh", box, strict=True))
    tracklets = [Tracklet(boxes=[Box(time_s=time_s, **place) for time_s in span]) for span in spans_s]
    return Object(object_id=name, label="person", tracklets=tracklets)


def rows(box, *times_s):
    return [[time_s, *box] for time_s in times_s]


def test_a_transition_is_hit_once():
    shots = [Shot(start_s=start_s) for start_s in (0, 0.95, 1.2, 7)]
    assert video_scores.shot_scores(run_of({"transitions": [[1, 1.5], [4, 4]]}, shots=shots)) == {
        "shot_f1": 0.4
    }


def test_an_absent_object_overlaps_by_nothing():
    run = run_of({"boxes": rows(LEFT, 0, 1, 2, 3), "major": True}, objects=[thing("a", LEFT, (0, 1))])
    assert video_scores.subject_scores(run) == {"mean_iou": pytest.approx(0.5), "among_majors": 0}


def test_showings_are_linked_by_their_best_object():
    showings = [{"subject": name, "boxes": rows(LEFT, time_s)} for time_s, name in enumerate("aabb")]
    objects = [thing("a", LEFT, (0,), (1,)), thing("b", LEFT, (2,)), thing("c", LEFT, (3,))]
    assert video_scores.link_scores(run_of({"showings": showings}, objects=objects)) == {"link_f1": 2 / 3}


def test_an_ignored_person_costs_nothing_and_a_broken_track_halves_identity():
    labels = {"fps": 1, "frames": 4, "people": [rows(LEFT, 0, 1, 2, 3)], "ignore": rows(RIGHT, 0, 1)}
    objects = [thing("a", LEFT, (0, 1)), thing("b", LEFT, (2, 3)), thing("c", RIGHT, (0, 1))]
    assert crowd_scores(run_of(labels, objects=objects)) == pytest.approx(
        {"hota": 0.5**0.5, "mota": 0.75, "idf1": 0.5}
    )


def test_instances_are_scored_in_a_library_of_their_own(tmp_path, settings, fake_vision):
    shown = {"a": "rex", "b": "rex", "c": "tom", "d": "rex"}
    truth = {
        f"{name}.mp4": {"category": category, "instance": instance}
        for name, category, instance in zip(
            shown, ["dog", "dog", "cat", "cat"], ["rex", "rex", "tom", "tom"], strict=True
        )
    }
    for name, text in shown.items():
        (tmp_path / f"{name}.mp4").write_text(text)
    (tmp_path / "truth.json").write_text(json.dumps(truth), encoding="utf-8-sig")

    figures = evaluate(tmp_path, settings)
    assert (figures["confident_precision"], figures["confident_recall"], figures["rank_5"]) == (1 / 3, 0.5, 1)
    assert not settings.data.exists()


def test_a_video_with_no_other_of_its_instance_is_only_a_distractor(tmp_path, settings, fake_vision):
    shown = {"a.mp4": "rex", "b.mp4": "rex", "c.mp4": "tom"}
    for name, text in shown.items():
        (tmp_path / name).write_text(text)
    truth = {name: {"category": "pet", "instance": text} for name, text in shown.items()}
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    assert evaluate(tmp_path, settings)["rank_1"] == 1


def test_related_videos_are_scored_by_the_activities_of_other_people(tmp_path, settings, fake_vision):
    instances = ["row_ann", "row_ann", "row_bob", "ski_cy"]
    truth = {f"{n}.mp4": {"category": "action", "instance": each} for n, each in enumerate(instances)}
    for name in truth:
        (tmp_path / name).write_text("person")
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    assert evaluate(tmp_path, settings)["related_same_action"] == pytest.approx((1 + 1 + 2 + 0) / 20)


def test_a_set_of_examples_is_scored_by_searching_all_its_videos_and_no_example(
    tmp_path, settings, monkeypatch
):
    sightings.without_networks(monkeypatch)
    (folder := tmp_path / "set").mkdir()
    (folder / "flat-0.png").write_bytes(sightings.png())
    for name in ("labelled.mp4", "unlabelled.mp4"):
        (folder / name).write_bytes(sightings.video(shows_it=True))
    boxes = [[time_s, *sightings.BOX] for time_s in (1, 1.96)]
    (folder / "truth.json").write_text(json.dumps({"flat-0.png": {"labelled.mp4": boxes}}))
    ingested = []
    figures = evaluate(folder, settings, lambda outcome, _: ingested.append(Path(outcome.video_id).name))
    assert figures == {"flat_map": 1, "confident_precision": 0.5, "confident_recall": 1}
    assert sorted(ingested) == ["labelled.mp4", "unlabelled.mp4"]


def test_a_set_of_copies_is_scored_with_its_originals_in_first(tmp_path, settings, monkeypatch):
    reuploads.without_networks(monkeypatch)
    for name, clip in ("originals/a", "original"), ("uploads/a", "mirrored"), ("uploads/b", "other"):
        reuploads.write(tmp_path / f"{name}.mp4", clip)
    truth = {
        "uploads/a.mp4": {"original": "originals/a.mp4", "edit": "mirror", "span": [0, 3, 1, 4]},
        "uploads/b.mp4": {"original": None},
    }
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    figures = dict.fromkeys(("recall", "precision", "worst_edit_recall", "span_iou", "recall_mirror"), 1)
    assert evaluate(tmp_path, settings) == pytest.approx(figures, abs=0.1)
