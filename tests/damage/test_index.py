"""An index that has lost something is noticed and repaired before any video is allowed."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from qdrant_client import QdrantClient

from resight import Library
from resight.admin.doctor import examine
from resight.consumers import matcher
from resight.copies import recorded_copies
from resight.damage import recovery
from resight.damage.recovery import Recovery
from resight.errors import VectorIndexError
from resight.storage.catalog.moderation_schema import evidence
from resight.storage.catalog.schema import copy_groups
from resight.storage.index.collections import Collections, connect
from resight.storage.index.server import QdrantServer
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK
from tests.damage import harm
from tests.damage.harm import copy_folder
from tests.reuploads import content
from tests.servers import on_both_catalogs
from tests.servers.server import wait_for
from tests.storage.test_edge import Direct, held, write

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect", "ignore:Local mode performs")


def upload(library, **videos):
    """Ingest some fake videos, and return their verdicts' actions."""
    for name, things in videos.items():
        Path(name).write_text(things)
    library.ingest(list(videos))
    return [library.verdicts.get(name).action for name in videos]


def ban(library, video_id):
    object_id = library.show(video_id).objects[0].object_id
    assert not library.bank_stored("banned", [video_id], object_id=object_id)[0].error


def matched(library, video_id):
    return {match.other_video_id for match in library.matches(video_id, withheld_too=True).objects}


@pytest.fixture
def library(settings, fake_vision, tmp_path, monkeypatch):
    """A mug was banned before `tmp_path/older` was copied from its index, and a vase afterwards."""
    monkeypatch.chdir(tmp_path)
    with Library(settings) as library:
        library.banks.create("banned", "block")
        upload(library, mug="mug")
        ban(library, "mug")
        if not settings.index:
            copy_folder(settings.data / "index", tmp_path / "older")
        upload(library, vase="vase", lamp="lamp")
        ban(library, "vase")
    with Library(settings) as library:
        yield library


def deleted(index, settings):
    shutil.rmtree(index)


def emptied(index, settings):
    for path in index.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def rolled_back(index, settings):
    shutil.rmtree(index)
    copy_folder("older", index)


def overwritten_by_an_older_copy(index, settings):
    copy_folder("older/shards", index / "shards")


def replaced_by_another_catalogs(index, settings):
    with Library(settings.embedded_in(settings.data.with_name("theirs"))) as theirs:
        upload(theirs, stranger="lamp")
    shutil.rmtree(index)
    copy_folder("theirs/index", index)


def without_one_collection(index, settings):
    shutil.rmtree(next(index.glob("shards/*bank_objects*")))


def without_one_entry(index, settings):
    with closing(Collections(connect(settings), settings.stores)) as collections:
        [name] = collections.of_videos("bank_objects")
        collections.delete(name, {"entry_id": min(collections.owners(name))})


def with_emptied_files(index, settings):
    for path in index.glob("shards/**/*"):
        if path.is_file():
            harm.empty(path)


@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize(
    "loss",
    [
        deleted,
        emptied,
        rolled_back,
        overwritten_by_an_older_copy,
        replaced_by_another_catalogs,
        without_one_collection,
        without_one_entry,
        with_emptied_files,
    ],
)
def test_no_loss_lets_a_banned_thing_through_or_costs_a_match(library, settings, loss, is_open):
    if is_open:
        assert upload(library, bowl="bowl") == [ACTION_ALLOW]
    loss(settings.data / "index", settings)
    actions = upload(library, one="mug", two="vase", three="lamp")
    assert actions == [ACTION_BLOCK, ACTION_BLOCK, ACTION_ALLOW]
    assert matched(library, "three") == {"lamp"}


@on_both_catalogs
def test_entries_come_first_and_videos_that_came_meanwhile_are_matched_again(library, settings, monkeypatch):
    monkeypatch.setattr(matcher, "REPAIR_S", 0)
    shutil.rmtree(settings.data / "index")
    assert upload(library, one="mug", two="lamp") == [ACTION_BLOCK, ACTION_ALLOW]
    assert not matched(library, "two")
    with closing(Stores(settings)) as stores:
        Recovery(settings, stores).catch_up()
    assert matched(library, "two") == {"lamp"}


def test_a_service_repairs_its_index_though_no_upload_comes(library, settings, stores, monkeypatch):
    def is_well():
        return all(finding.ok for finding in examine(settings, {}))

    monkeypatch.setattr(recovery, "IDLE_S", 0.2)
    shutil.rmtree(settings.data / "index")
    assert not is_well()
    stopping = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(Recovery(settings, stores).run, stopping)
        try:
            wait_for(is_well)
        finally:
            stopping.set()


def test_a_lookup_repairs_the_index_that_it_needs(library, settings):
    before = library.matches("lamp", top=5, withheld_too=True)
    shutil.rmtree(settings.data / "index")
    assert before.objects
    assert library.matches("lamp", top=5, withheld_too=True) == before


def test_a_new_entry_looks_back_only_over_a_whole_index(library, settings):
    upload(library, second="lamp")
    shutil.rmtree(settings.data / "index")
    ban(library, "lamp")
    assert library.verdicts.get("second").action == ACTION_BLOCK


def test_a_whole_index_is_left_alone(library, caplog):
    library.delete("lamp")
    upload(library, vase="other bytes", bowl="bowl")
    for change in "disable", "enable", "remove":
        library.banks.change(change, "banned")
        library.banks.settle()
        upload(library, **{change: "bowl"})
    library.compact()
    library.reindex()
    assert "index" not in caplog.text


class TestOnAServer:
    @pytest.fixture
    def client(self, monkeypatch):
        client = QdrantClient(":memory:")
        monkeypatch.setattr(client, "close", lambda: None)
        monkeypatch.setattr(QdrantServer, "at", lambda *_: QdrantServer(client))
        return client

    @pytest.fixture
    def settings(self, settings, client):
        """With one video at a time, since the local mode cannot be shared between threads."""
        one = {"inference": {"cores": 1}, "pipeline": {"videos_per_core": 1}}
        return type(settings)(data=settings.data, index="http://qdrant", **one)

    def test_lost_collections_are_written_again(self, library, client):
        for collection in client.get_collections().collections:
            client.delete_collection(collection.name)
        assert upload(library, one="vase", two="lamp") == [ACTION_BLOCK, ACTION_ALLOW]
        assert matched(library, "two") == {"lamp"}

    @pytest.mark.parametrize("is_labelled", [True, False])
    def test_another_catalogs_index_is_refused_and_left_as_it_is(self, library, client, is_labelled):
        def contents():
            return {each.name: client.count(each.name) for each in client.get_collections().collections}

        if not is_labelled:
            client.delete_collection(next(name for name in contents() if "of_catalog" in name))
        before = contents()
        with Library(library.settings.model_copy(update={"data": library.settings.data / "b"})) as other:
            for act in lambda: upload(other, one="mug"), lambda: other.reindex(from_scratch=True):
                with pytest.raises(VectorIndexError, match="belongs to another catalog"):
                    act()
        assert contents() == before
        assert upload(library, two="mug") == [ACTION_BLOCK]


def test_rematching_finds_copies_and_evidence_again(site):
    site.ingest("first", content("mirrored"))
    site.ingest("second", content("branded"))
    with closing(Stores(site.settings)) as stores, stores.catalog.writing() as connection:
        for table in evidence, recorded_copies.copies, copy_groups:
            connection.execute(table.delete())
    site.library.reindex(rematch=True)
    assert [each.entry_name for each in site.library.verdicts.get("first").evidence] == ["clip.mp4"]
    assert [each.other_video_id for each in site.library.matches("first", withheld_too=True).copies] == [
        "second"
    ]


def test_a_collection_that_opens_and_cannot_be_read_is_dropped(settings):
    """One that the release wrote has no inventory."""
    with closing(Collections(connect(settings), settings.stores)) as collections:
        write(collections, range(5))
    for damage, pattern in (harm.missing, "inventory.json"), (harm.empty, "payload_storage/page_0.dat"):
        damage(next(settings.data.rglob(pattern)))
    with closing(Collections(connect(settings), settings.stores)) as collections:
        write(collections, [])
        assert held(collections) == []


@pytest.mark.parametrize("damage", harm.EVERY_HARM)
def test_a_collection_with_a_damaged_file_answers_in_full_or_is_dropped(settings, tmp_path, damage):
    whole = tmp_path / "whole"
    with closing(Direct(whole)) as direct:
        name = write(Collections(direct, settings.stores), range(5))
        direct.engine.flush(closing=True)
    files = sorted(path.relative_to(whole) for path in whole.rglob("*") if path.is_file())
    for number, file in enumerate(files):
        copy_folder(whole, copy := tmp_path / str(number))
        damage(copy / file)
        with closing(Direct(copy)) as direct:
            collections = Collections(direct, settings.stores)
            assert not collections.count(name) or held(collections) == list(range(5)), file
