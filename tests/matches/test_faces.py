"""With the real face networks, detector and embedder."""

import cv2
import numpy as np
import pytest

from resight import Library
from resight.errors import ModelError
from resight.matches.faces import face_index
from resight.models.faces import face_networks
from resight.models.samples import sample_pictures
from resight.storage.catalog import analyses
from resight.vision.reid.faces import describe_face
from tests import clips
from tests.face_models import face_models

HER = np.array([0.04, 0.02, 0.68, 0.98])
NOBODY = np.empty((0, 4))


def astronaut():
    return sample_pictures()["astronaut"]


def in_other_clothes():
    """Her face, mirrored, with all around it in other colours."""
    picture = astronaut()[..., ::-1].copy()
    picture[30:190, 160:290] = astronaut()[30:190, 160:290]
    return picture[:420, ::-1].copy()


def face_in(picture, box=HER, others=NOBODY):
    return describe_face([(picture, box, others)], face_networks(face_models()))


def people(matches):
    return [one.other_video_id for one in matches.objects if one.confident and one.label == "person"]


def test_a_face_belongs_to_the_person_whom_it_fits_best():
    behind_her = np.array([0.3, 0.0, 0.7, 1.0])
    assert face_in(astronaut(), HER, behind_her[None]) is not None
    assert face_in(astronaut(), behind_her, HER[None]) is None


def test_a_tiny_or_blurred_face_is_not_used():
    assert face_in(cv2.resize(astronaut(), (110, 110), interpolation=cv2.INTER_AREA)) is None
    assert face_in(cv2.GaussianBlur(astronaut(), (0, 0), 5)) is None


def test_a_folder_without_the_networks_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"must hold one \*yunet\*.onnx"):
        face_networks(tmp_path)


def test_a_face_finds_a_person_in_other_clothes_only_while_faces_are_on(settings, stores, tmp_path):
    pictures = {"first.mp4": astronaut(), "second.mp4": in_other_clothes()}
    paths = [clips.write_video(tmp_path / name, [one[..., ::-1]] * 10) for name, one in pictures.items()]
    with Library(settings) as library:
        first, second = (outcome.video_id for outcome in library.ingest(paths))
        assert not people(library.matches(first))
    assert not stores.index().collections.of_videos("faces")

    with_faces = settings.model_copy(update={"face_models": face_models()})
    with Library(with_faces) as library:
        library.reindex(rematch=True)
        assert people(library.matches(first)) == [second]

        keys = [major.key for major in analyses.majors_of(stores.catalog, first)]
        [face] = face_index(with_faces, stores).of(keys).values()
        assert face @ face_in(astronaut()) > 0.8

        library.purge_faces()
        assert not stores.index().collections.of_videos("faces")
        assert not people(library.matches(first, top=5))
        library.ingest(clips.write_video(tmp_path / "third.mp4", [astronaut()[..., ::-1]] * 5))
        assert stores.index().collections.of_videos("faces")
