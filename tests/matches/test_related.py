import shutil

import numpy as np
import pytest

from resight import Library
from resight.errors import RequestError
from resight.matches import similar_videos, topics
from resight.matches.export import current_video_vectors
from resight.search.frame_outputs import FrameOutputs
from resight.search.frame_vectors import FrameVectors
from resight.storage.catalog import analyses
from resight.vision.recognition.scoring import with_baseline
from tests.topics import fake_topics  # noqa: F401

SHOWN = {"asked": "cat", "same": "cat dog", "yak": "yak", "emu": "emu", "elk": "elk", "card": " "}


@pytest.fixture
def library(settings, fake_vision, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, things in SHOWN.items():
        (tmp_path / name).write_text(things)
    with Library(settings) as library:
        library.ingest(list(SHOWN))
        yield library


def named(library, video_id="asked"):
    return {video.video_id for video in library.related(video_id).related}


def flag(library, video_id):
    library.banks.create("banned", "block")
    library.bank_stored("banned", video_id, object_id=library.show(video_id).objects[0].object_id)


def test_identical_objects_come_first_and_scores_fall_down_the_list(library):
    found = library.related("asked").related
    assert [video.identical_object for video in found] == [True, False, False, False]
    assert (found[0].video_id, found[0].reason.label) == ("same", "cat")
    scores = [video.score for video in found]
    assert scores == sorted(scores, reverse=True)
    assert scores[0] >= 0.5 > scores[1] >= scores[-1] > 0
    assert library.related("asked", top=2).related[:] == found[:2]
    with pytest.raises(RequestError, match="from 1 to 100"):
        library.related("asked", top=0)


def test_a_video_with_no_major_object_relates_to_nothing(library):
    assert named(library, "card") == set()
    assert "card" not in named(library)


def test_flagged_and_deleted_videos_are_neither_named_nor_exported(library, settings, stores):
    flag(library, "yak")
    library.delete("emu")
    assert named(library) == {"same", "elk"}
    vectors = {row.video_id: np.array(row.vector) for row in current_video_vectors(settings, stores)}
    assert vectors.keys() == {"asked", "same", "elk"}
    assert vectors["asked"] @ vectors["asked"] == pytest.approx(1, abs=1e-3)
    assert vectors["asked"] @ vectors["same"] > vectors["asked"] @ vectors["elk"]


def test_the_list_reaches_past_the_graph(library, monkeypatch):
    monkeypatch.setattr(similar_videos, "GRAPH_VIDEOS", 2)
    found = library.related("asked").related
    assert len(found) == 4
    assert [video.score for video in found] == sorted((video.score for video in found), reverse=True)


def test_a_lost_index_is_repaired_before_the_answer(library, settings):
    shutil.rmtree(settings.data / "index")
    assert named(library) == {"same", "yak", "emu", "elk"}


def test_topics_cost_nothing_until_asked_for_and_then_keep_up(library, tmp_path, fake_topics):  # noqa: F811
    assert fake_topics == []
    assert library.related("emu").related[0].video_id == "elk"
    library.related("yak")
    assert sorted(fake_topics) == ["cat", "cat dog", "elk", "emu", "yak"]
    (tmp_path / "new").write_text("eel")
    library.ingest("new")
    assert fake_topics[5:] == ["eel"]


def test_a_keyframe_that_words_embedded_is_not_embedded_again(library, stores, fake_topics, monkeypatch):  # noqa: F811
    def stored(_, video_id):
        times_s = np.array(
            [[each.time_s] * 3 for each in analyses.analysis_of(stores.catalog, video_id).keyframes]
        )
        vector = with_baseline(np.eye(26)[ord(SHOWN[video_id][0]) % 26], np.eye(26))
        return 1, FrameOutputs(times_s, np.tile(vector, (len(times_s), 1)))

    monkeypatch.setattr(FrameVectors, "stored", stored)
    assert library.related("emu").related[0].video_id == "elk"
    assert fake_topics == []


def test_without_words_the_objects_rank_alone_and_no_network_is_loaded(library, monkeypatch):
    monkeypatch.setattr(topics, "load_encoder", lambda _: pytest.fail("SigLIP was loaded"))
    assert named(library) == {"same", "yak", "emu", "elk"}
