import pytest

from resight import UnknownVideoError
from resight.storage.catalog import videos
from resight.v1.video_pb2 import STATUS_DONE


@pytest.fixture(autouse=True)
def _three_videos(library, write):
    for name, text in {"a.mp4": "cat dog", "b.mp4": "cat", "c.mp4": "cup"}.items():
        library.ingest(write(name, text))


def test_an_older_video_lists_its_match_with_a_newer_one(library):
    [match] = library.matches("a.mp4").objects
    assert (match.label, match.other_video_id, match.confident) == ("cat", "b.mp4", True)
    assert not library.matches("c.mp4").objects


def test_top_gives_each_major_objects_best_candidates_confident_or_not(library):
    found = library.matches("a.mp4", top=1).objects
    assert [(match.label, match.confident) for match in found] == [("cat", True), ("dog", False)]
    assert found[0] == library.matches("a.mp4").objects[0]
    assert len(library.matches("a.mp4", top=10).objects) == 4


def test_delete_erases_all_that_came_from_a_video_and_it_can_come_back(library, settings):
    library.delete("b.mp4")

    assert list(library.video_ids()) == ["a.mp4", "c.mp4"]
    assert not library.matches("a.mp4").objects
    assert {match.other_video_id for match in library.matches("a.mp4", top=10).objects} == {"c.mp4"}
    kept = {path.read_text() for path in (settings.data / "blobs").rglob("*") if path.is_file()}
    assert kept == {"cat dog", "cup"}

    assert library.ingest("b.mp4")[0].status == STATUS_DONE
    assert len(library.matches("a.mp4").objects) == 1


@pytest.mark.parametrize("operation", ["show", "matches", "delete"])
def test_an_unknown_or_deleted_id_is_an_error(library, operation):
    library.delete("b.mp4")
    for video_id in ("b.mp4", "never.mp4", "%", ""):
        with pytest.raises(UnknownVideoError):
            getattr(library, operation)(video_id)


def test_a_path_to_the_file_will_do_for_an_id(library, tmp_path):
    assert library.show("./a.mp4").video_id == library.show(str(tmp_path / "a.mp4")).video_id == "a.mp4"


def test_ids_are_listed_across_pages(library, monkeypatch):
    monkeypatch.setattr(videos, "PAGE", 1)
    assert list(library.video_ids()) == ["a.mp4", "b.mp4", "c.mp4"]
