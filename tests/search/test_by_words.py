from pathlib import Path

import pytest

from resight import Library
from resight.search import by_words
from resight.storage.index.frames import KIND
from tests import sightings
from tests.scenes_in_words import ASTRONAUT, CAT, COFFEE, ROCKET, clip


@pytest.fixture
def library(settings, tmp_path, monkeypatch):
    sightings.without_networks(monkeypatch)
    monkeypatch.chdir(tmp_path)
    videos = {"cat": [CAT], "both": [ROCKET, CAT], "cup": [COFFEE], "person": [ASTRONAUT]}
    for name, shots in videos.items():
        Path(name).write_bytes(clip(*shots))
    with Library(settings) as library:
        library.ingest(list(videos))
        yield library


def confident(found):
    return sorted(hit.video_id for hit in found.hits if hit.confident)


def test_words_rank_every_current_video_once_at_its_best_keyframe(library):
    found = library.search_words("a rocket’s launch pad ")  # noqa: RUF001
    assert (found.query, len(found.hits), found.hits[0].video_id) == ("a rocket’s launch pad ", 4, "both")  # noqa: RUF001
    assert found.hits == library.search_words("A rocket's launch pad").hits
    assert [hit.score for hit in found.hits] == sorted((hit.score for hit in found.hits), reverse=True)

    [hit] = library.search_words("a cat", videos=["both", "cup"], top=1).hits
    assert (hit.video_id, 1 <= hit.boxes[1].time_s < 2) == ("both", True)
    assert not library.search_words("a cat", uploaders=["nobody"]).hits
    library.delete("cat")
    assert confident(library.search_words("a cat")) == ["both"]


def test_a_lost_index_is_filled_again_before_it_answers(library):
    library.search_words("a cat")
    collections = library._stores.index().collections
    collections.discard(*collections.of_videos(KIND))
    assert confident(library.search_words("a cat")) == ["both", "cat"]
    library.reindex(from_scratch=True)
    assert collections.count(*collections.of_videos(KIND)) == 5


def test_a_search_with_a_deadline_says_that_uploads_are_still_being_read(library):
    assert library.search_words("a cat", deadline_s=0).timed_out
    found = library.search_words("a cat", deadline_s=600)
    assert (confident(found), found.timed_out) == (["both", "cat"], False)


def test_a_preview_counts_every_flag_and_changes_nothing(library, monkeypatch):
    monkeypatch.setattr(by_words, "FIRST_PAGE", 1)
    preview = library.preview("a cat")
    assert (preview.flagged_videos, preview.examined_videos, preview.flagged_share) == (2, 4, 0.5)
    assert {hit.video_id for hit in preview.best} == {"both", "cat"}
    assert {hit.video_id for hit in preview.borderline} == {"cup", "person"}
    assert not any(verdict.evidence for verdict in library.verdicts.every())
