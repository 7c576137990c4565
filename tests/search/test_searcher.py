import shutil
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pytest

from resight import Library, Settings
from resight.errors import PictureError, RequestError, StoreError, UnknownVideoError
from resight.search import shortlists, stored_chunks
from resight.storage.catalog import chunks
from resight.v1.upload_pb2 import Upload
from resight.videos import revisions
from tests import sightings
from tests.servers import on_both_catalogs
from tests.sightings import BOX, png, sure

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


@pytest.fixture
def settings(settings):
    """A shortlist of three chunks, out of six, so that the index must choose."""
    return Settings(
        data=settings.data,
        catalog=settings.catalog,
        search={"shortlist": {"chunks": 3, "unhurried_chunks": 3}},
    )


@pytest.fixture
def library(settings, tmp_path, monkeypatch):
    sightings.without_networks(monkeypatch)
    monkeypatch.setattr("resight.storage.packs.PACK_BYTES", 1)
    monkeypatch.chdir(tmp_path)
    for name in "abc":
        Path(f"{name}.mp4").write_bytes(sightings.video(shows_it=name != "c"))
    with Library(settings) as library:
        library.ingest(["a.mp4", "b.mp4", "c.mp4"])
        yield library


def test_a_thing_is_found_in_time_and_space_through_the_index(library):
    found = library.search(png())
    assert sure(found) == ["a.mp4", "b.mp4"]
    assert (found.examined_chunks, found.total_chunks, found.timed_out) == (3, 6, False)
    first, *_, last = found.hits[0].boxes
    assert (first.time_s, last.time_s) == pytest.approx((1, 2), abs=0.1)
    assert (first.x, first.y, first.w, first.h) == pytest.approx(BOX, abs=0.02)
    assert library.search(png()) == library.search(png(), deadline_s=600) == found
    assert len(library.search(png(), top=1).hits) == 1

    assert sure(library.search("a.mp4", at_s=1.01, box=BOX)) == ["a.mp4", "b.mp4"]
    with pytest.raises(RequestError, match=r"lasts 2\.00 s"):
        library.search("a.mp4", at_s=9)
    with pytest.raises(UnknownVideoError):
        library.search(png(), videos=["z.mp4"])
    with pytest.raises(PictureError, match="blank"):
        library.search(png(np.zeros((64, 64))))

    late = library.search(png(), deadline_s=0)
    assert (late.examined_chunks, late.timed_out) == (0, True)


@on_both_catalogs
def test_filters_choose_the_videos(library, stores, monkeypatch):
    for name, uploader, days in ("a", "ann", 0), ("b", "bob", 1), ("c", "bob", 2):
        said = {"uploader_id": uploader, "uploaded_at": NOON + timedelta(days)}
        revisions.describe(stores.catalog, Upload(video_id=f"{name}.mp4", revision=2**62, **said))
    just_after = (NOON + timedelta(seconds=1)).astimezone(timezone(timedelta(hours=-5)))
    assert sure(library.search(png(), videos="./b.mp4")) == ["b.mp4"]
    assert sure(library.search(png(), uploaders=["bob"])) == ["b.mp4"]
    assert sure(library.search(png(), since=just_after)) == ["b.mp4"]
    assert sure(library.search(png(), since=NOON, before=NOON + timedelta(1))) == ["a.mp4"]
    assert library.search(png(), uploaders=["nobody"]).total_chunks == 0
    monkeypatch.setattr(shortlists, "MAX_NAMED_VIDEOS", 1)
    assert sure(library.search(png(), uploaders=["bob"])) == ["b.mp4"]


def test_deletion_leaves_no_chunk_and_reindex_restores_the_rest(library, stores, settings):
    library.delete("a.mp4")
    [name] = stores.index().collections.of_videos()
    assert {point.payload["video_id"] for point in stores.index().collections.scroll(name)[0]} == {
        "b.mp4",
        "c.mp4",
    }
    assert len(list(settings.data.rglob("*.features"))) == 4
    before = library.search(png())
    assert (sure(before), before.total_chunks) == (["b.mp4"], 4)
    library.reindex(from_scratch=True)
    assert library.search(png()) == before


@pytest.mark.parametrize("step", ["read_chunks", "load_keyframes"])
def test_a_video_that_is_deleted_during_a_search_is_left_out(library, monkeypatch, step):
    real, waiting = getattr(stored_chunks, step), ["a.mp4"]

    def delete_first(*arguments):
        while waiting:
            library.delete(waiting.pop())
        return real(*arguments)

    monkeypatch.setattr(stored_chunks, step, delete_first)
    assert sure(library.search(png())) == ["b.mp4"]


def test_lost_features_are_a_fault_and_not_an_empty_answer(library, stores, settings):
    shutil.rmtree((settings.data / "blobs" / chunks.chunks_of(stores.catalog, "a.mp4")[0].blob).parent)
    with pytest.raises(StoreError, match="blobs"):
        library.search(png())
    assert sure(library.search(png())) == ["b.mp4"]
