import json

import pytest

from resight.errors import ResightError
from resight.evaluation.labels import read_truth

BOX = [0, 0, 0.5, 0.5]


def read(folder, truth):
    (folder / "a.mp4").touch()
    (folder / "a.png").touch()
    (folder / "truth.json").write_text(truth if isinstance(truth, str) else json.dumps(truth))
    return read_truth(folder)


@pytest.mark.parametrize(
    ("truth", "cause"),
    [
        ("{", "cannot read"),
        ([], "must map"),
        ({}, "must map"),
        ({"gone.mp4": {}}, "not there, such as gone.mp4"),
        ({"a.png": {"gone.mp4": [[0, *BOX]]}}, "not there, such as gone.mp4"),
        ({"a.mp4": {"original": "gone.mp4", "edit": "crop", "span": [0, 1, 0, 1]}}, "such as gone.mp4"),
        ({"a.mp4": {"original": "a.mp4"}}, "a.mp4: .*needs edit and span"),
        ({"a.mp4": {"instance": None}}, "a.mp4, instance"),
        ({"a.mp4": {"boxes": [BOX]}}, "a.mp4, boxes, 0"),
        ({"a.mp4": {"boxes": []}}, "a.mp4, boxes"),
        ({"a.mp4": {"people": []}}, "needs fps and frames"),
        ({"a.mp4": {"people": [[[2, *BOX]]], "fps": 1, "frames": 2}}, "after the last"),
    ],
)
def test_faulty_labels_are_refused_with_their_place(tmp_path, truth, cause):
    with pytest.raises(ResightError, match=cause):
        read(tmp_path, truth)


def test_labels_come_tidied_and_none_is_added(tmp_path):
    labels = {"instance": 7, "status": "DONE", "boxes": [[1, *BOX], [0, *BOX]], "note": "mine"}
    assert read(tmp_path, {"a.mp4": labels}) == {
        "a.mp4": {"instance": "7", "status": "done", "boxes": [(0, *BOX), (1, *BOX)], "note": "mine"}
    }
