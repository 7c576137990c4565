import logging
import os
import shutil
import sys
import threading
from pathlib import Path

import pytest

from resight import Library
from resight.consumers.pipeline import capacity
from resight.errors import ModelError
from resight.settings.video import Limits, VideoSettings
from resight.v1.video_pb2 import STATUS_DONE, STATUS_FAILED, STATUS_PARTIAL, STATUS_PENDING
from tests.servers import on_both_catalogs


def ids(outcomes):
    return [outcome.video_id for outcome in outcomes]


def labels(library, video_id):
    return [found.label for found in library.show(video_id).objects]


def test_an_id_is_the_path_as_typed_normalised_after_the_prefix(library, write):
    write("videos/deep/a.mp4", "cat")
    write("b.mp4", "dog")
    assert ids(library.ingest("./videos//deep/../")) == ["videos/deep/a.mp4"]
    assert ids(library.ingest("b.mp4", id_prefix="site/")) == ["site/b.mp4"]


def test_a_folder_gives_its_videos_and_counts_the_rest(library, write, caplog):
    for name in ("A.MP4", "b.gif", "c.Ts", "sub/d.mkv", "notes.txt", "._A.MP4", ".hidden/e.mp4"):
        write(f"v/{name}", name)
    Path("v/sub/loop").symlink_to("..")
    with caplog.at_level(logging.INFO, "resight"):
        assert ids(library.ingest(["v", "v/b.gif"])) == ["v/A.MP4", "v/b.gif", "v/c.Ts", "v/sub/d.mkv"]
    assert "Skipped 3 " in caplog.text


def test_a_file_reached_by_another_spelling_keeps_its_id_and_is_not_decoded(library, write, fake_vision):
    path = write("v/a.mp4", "cat")
    Path("link").symlink_to("v")
    os.link(path, "hard.mp4")
    library.ingest("v")
    for spelling in ("v", path.absolute(), "link/a.mp4", "hard.mp4"):
        [outcome] = library.ingest(spelling)
        assert (outcome.video_id, outcome.status, outcome.unchanged) == ("v/a.mp4", STATUS_DONE, True)
    assert fake_vision.decoded == ["a.mp4"]


@on_both_catalogs
def test_two_files_with_the_same_bytes_are_two_videos_and_stay_so_when_moved(library, write, fake_vision):
    write("v/a.mp4", "cat")
    write("v/b.mp4", "cat")
    library.ingest("v")
    shutil.copytree("v", "moved")
    shutil.rmtree("v")

    assert ids(library.ingest(["moved/b.mp4", "moved/a.mp4"])) == ["v/b.mp4", "v/a.mp4"]
    assert library.show("v/a.mp4").uri.endswith("/moved/a.mp4")
    assert (list(library.video_ids()), len(fake_vision.decoded)) == (["v/a.mp4", "v/b.mp4"], 2)

    shutil.copy("moved/a.mp4", "c.mp4")
    assert ids(library.ingest("c.mp4")) == ["c.mp4"]


def test_files_that_swap_names_keep_their_ids(library, write):
    write("v/a.mp4", "cat"), write("v/b.mp4", "dog")
    library.ingest("v")
    write("v/a.mp4", "dog"), write("v/b.mp4", "cat")
    assert [(each.video_id, each.unchanged) for each in library.ingest("v")] == [
        ("v/b.mp4", True),
        ("v/a.mp4", True),
    ]


@on_both_catalogs
def test_other_bytes_under_a_finished_id_are_refused_naming_both_paths(library, write, monkeypatch):
    first, second = write("one/a.mp4", "cat").resolve(), write("two/a.mp4", "dog").resolve()
    monkeypatch.chdir(first.parent)
    library.ingest("a.mp4")
    monkeypatch.chdir(second.parent)

    [refusal] = library.ingest("a.mp4")
    assert refusal.status == STATUS_FAILED
    assert all(words in refusal.error for words in (str(first), str(second), "--replace"))
    assert labels(library, "a.mp4") == ["cat"]

    library.ingest("a.mp4", replace=True)
    assert labels(library, "a.mp4") == ["dog"]


def test_an_edit_is_noticed_even_if_size_and_date_are_kept(library, write):
    before = write("a.mp4", "cat").stat()
    library.ingest("a.mp4")
    os.utime(write("a.mp4", "dog"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert library.ingest("a.mp4")[0].status == STATUS_FAILED


def test_new_bytes_at_an_old_path_are_a_new_video_under_a_new_prefix(library, write):
    library.ingest(write("drop.mp4", "cat"), id_prefix="monday/")
    library.ingest(write("drop.mp4", "dog"), id_prefix="tuesday/")
    assert [labels(library, each) for each in library.video_ids()] == [["cat"], ["dog"]]


@pytest.mark.parametrize(("text", "status"), [("broken", STATUS_FAILED), ("cut", STATUS_PARTIAL)])
@on_both_catalogs
def test_failed_and_partial_videos_stop_nothing_and_are_tried_again(
    library, write, fake_vision, text, status
):
    write("v/a.mp4", text), write("v/b.mp4", "cat")
    for _ in range(2):
        assert [outcome.status for outcome in library.ingest("v")] == [status, STATUS_DONE]
    assert library.show("v/a.mp4").error
    assert fake_vision.decoded.count("a.mp4") == 2

    write("v/a.mp4", "cat")
    assert library.ingest("v")[0].status == STATUS_DONE
    assert not library.show("v/a.mp4").error


def test_a_missing_file_is_reported_and_changes_nothing(library, write):
    library.ingest(write("a.mp4", "cat"))
    Path("a.mp4").unlink()
    outcomes = library.ingest(["a.mp4", "typo.mp4"])
    assert all(each.status == STATUS_FAILED and "No such file" in each.error for each in outcomes)
    assert (list(library.video_ids()), labels(library, "a.mp4")) == (["a.mp4"], ["cat"])


def test_oversized_and_special_files_fail_without_being_read(library, settings, write):
    os.truncate(write("v/huge.mp4", ""), 1 << 40)
    os.mkfifo("v/pipe.mp4")
    small = settings.model_copy(update={"video": VideoSettings(limits=Limits(max_bytes=1000))})
    with Library(small) as strict:
        huge, pipe = strict.ingest("v")
    assert "max_bytes is 1,000" in huge.error
    assert "not a regular file" in pipe.error
    assert library.show("v/huge.mp4").status == STATUS_FAILED


@pytest.mark.skipif(sys.platform == "darwin", reason="APFS takes only UTF-8 names")
@on_both_catalogs
def test_a_name_that_is_not_utf8_works_throughout(library, write):
    name = os.fsdecode(b"caf\xe9.mp4")
    assert ids(library.ingest(write(name, "cat"))) == ["caf\\xe9.mp4"]
    assert library.ingest(name)[0].unchanged
    assert labels(library, name) == labels(library, "caf\\xe9.mp4") == ["cat"]


def test_a_bug_in_a_stage_fails_only_that_video(library, write, fake_vision):
    write("v/a.mp4", "cat"), write("v/b.mp4", "dog")
    fake_vision.while_tracking = lambda shots: 1 / (shots.upload.video_id != "v/a.mp4")
    failed, done = library.ingest("v")
    assert (failed.status, done.status) == (STATUS_FAILED, STATUS_DONE)
    assert "ZeroDivisionError" in failed.error


def test_a_network_that_cannot_load_blames_no_video(library, write, fake_vision, monkeypatch):
    def unreachable(*_):
        raise ModelError("no hub")

    with monkeypatch.context() as patch:
        patch.setattr(fake_vision, "tracklets", unreachable)
        with pytest.raises(ModelError):
            library.ingest(write("a.mp4", "cat"))
    assert library.show("a.mp4").status == STATUS_PENDING
    assert library.ingest("a.mp4")[0].status == STATUS_DONE


@on_both_catalogs
def test_a_video_deleted_during_its_ingest_stops_nothing(library, settings, write, fake_vision):
    def delete_first(shots):
        if shots.upload.video_id == "v/a.mp4":
            with Library(settings) as other:
                other.delete("v/a.mp4")

    write("v/a.mp4", "cat"), write("v/b.mp4", "cat")
    fake_vision.while_tracking = delete_first
    library.ingest("v")
    assert list(library.video_ids()) == ["v/b.mp4"]


def test_several_videos_are_in_flight_at_once_but_no_more_than_the_capacity(
    library, settings, write, fake_vision
):
    in_flight = capacity(settings)
    for number in range(2 * in_flight):
        write(f"v/{number}.mp4", f"thing{number}")
    decoded = []
    together = threading.Barrier(in_flight, action=lambda: decoded.append(len(fake_vision.decoded)))
    fake_vision.while_tracking = lambda _: together.wait(timeout=30)
    library.ingest("v")
    assert decoded == [in_flight, 2 * in_flight]
