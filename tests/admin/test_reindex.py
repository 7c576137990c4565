import shutil

import pytest

from resight import Library
from resight.admin import reindex
from resight.admin.doctor import examine
from resight.storage.catalog.analyses import MajorObject, ObjectKey
from resight.storage.files import Fingerprint
from resight.v1.upload_pb2 import Upload
from resight.videos import revisions
from tests.fakes import embedding_of
from tests.servers import on_both_catalogs

NAMES = [f"{number}.mp4" for number in range(5)]


@pytest.fixture(autouse=True)
def _short_pages(monkeypatch):
    monkeypatch.setattr(reindex, "PAGE", 2)


@pytest.fixture
def filled(library, write):
    library.ingest([write(name, f"cat {name}") for name in NAMES])
    return library


def in_index(stores):
    [hits] = stores.index().nearest([embedding_of("cat")], 100, outside="")
    return sorted({(hit.key.video_id) for hit in hits})


def index_is_well(settings):
    return next(finding for finding in examine(settings, {}) if finding.part == "index").ok


@on_both_catalogs
def test_a_lost_index_is_noticed_and_rebuilt(filled, settings):
    before = filled.matches("0.mp4", top=20)
    filled.close()
    shutil.rmtree(settings.data / "index")
    assert not index_is_well(settings)
    with Library(settings) as library:
        library.reindex()
        assert library.matches("0.mp4", top=20) == before
    assert index_is_well(settings)


def test_lookups_are_whole_at_every_step(filled):
    before, during = filled.matches("0.mp4", top=20), []
    filled.reindex(progress=lambda *_: during.append(filled.matches("0.mp4", top=20)))
    assert len(during) > 3
    assert all(each == before for each in during)


def test_an_interrupted_rebuild_goes_on_where_it_stopped(filled, stores):
    def interrupt(step, done):
        if "restored" in step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        filled.reindex(from_scratch=True, progress=interrupt)
    assert in_index(stores) == NAMES[:2]
    for expected in (3, 5):
        done = {}
        filled.reindex(progress=done.__setitem__)
        assert done["videos with their objects restored"] == expected
        assert in_index(stores) == NAMES


def test_points_of_a_video_that_is_deleted_meanwhile_do_not_stay(filled, stores, monkeypatch):
    add = stores.index().add

    def delete_then_add(majors):
        if any(major.key.video_id == "1.mp4" for major in majors):
            filled.delete("1.mp4")
        add(majors)

    monkeypatch.setattr(stores.index(), "add", delete_then_add)
    reindex.reindex(filled.settings, stores)
    assert "1.mp4" not in in_index(stores)


def test_stale_points_go_and_those_of_another_catalog_stay(filled, stores):
    replacement = Upload(video_id="2.mp4", revision=2**62)
    revisions.accept(stores.catalog, replacement, Fingerprint("", "other"))
    revisions.fail(stores.catalog, replacement, "bad")
    stores.index().add([MajorObject(ObjectKey("stranger", 1, "cat"), "cat", [embedding_of("cat")])])
    filled.reindex()
    assert in_index(stores) == ["0.mp4", "1.mp4", "3.mp4", "4.mp4", "stranger"]
