"""One contract for Edge, qdrant-client's local mode and a server, and the life of the Edge process.

Set TEST_QDRANT_URL, and TEST_QDRANT_API_KEY if it needs one, to add a server. The tests make collections of
their own there, and drop them.
"""

import math
import os
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from qdrant_client import QdrantClient, models

from resight.errors import StoreError, VideoError
from resight.settings import Settings
from resight.storage.catalog.analyses import MajorObject, ObjectKey
from resight.storage.catalog.chunks import ChunkRecord
from resight.storage.index import collections, integrity
from resight.storage.index.chunks import ChunkIndex
from resight.storage.index.collections import BATCH, Collections, point_id
from resight.storage.index.objects import ObjectIndex
from resight.storage.index.server import QdrantServer
from resight.vision.local_features.chunks import SparseVector
from tests.fakes import MODEL_ID, embedding_of

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect", "ignore:Local mode performs")

SERVER = os.environ.get("TEST_QDRANT_URL")


@pytest.fixture(params=["edge", "local mode", *(["server"] if SERVER else [])])
def index(request, tmp_path):
    stores = {
        "qdrant_prefix": f"test-{uuid.uuid4().hex[:8]}",
        "qdrant_api_key": os.environ.get("TEST_QDRANT_API_KEY"),
        "qdrant_shards": 3,
    }
    settings = Settings(data=tmp_path, index=SERVER if request.param == "server" else None, stores=stores)
    if request.param == "local mode":
        index = ObjectIndex(Collections(QdrantServer(QdrantClient(":memory:")), settings.stores))
    else:
        index = ObjectIndex.open(settings)
    yield index
    integrity.clear_bookmark(index.collections)
    for name in index.collections.of_videos():
        index.collections.drop(name)
    index.close()


def major(video_id, thing, revision=1, model_id=MODEL_ID):
    return MajorObject(ObjectKey(video_id, revision, thing), thing, [embedding_of(thing, thing, model_id)])


def nearest(index, thing, outside=""):
    return [hit.key for hit in index.nearest([embedding_of(thing)], 10, outside)[0]]


def terms(*numbers):
    return SparseVector(np.array(numbers, np.uint32), np.ones(len(numbers), np.float32))


@pytest.fixture
def best(index):
    """Asks about four videos of one chunk each. Term 1 is common, and term 2 is rare."""
    held = {"a": terms(1, 2), "b": terms(1), "c": terms(1), "d": terms(2**21 + 5), "blank": terms()}
    videos = {point_id(video_id): video_id for video_id in held}
    chunks = ChunkIndex(index.collections)
    for _ in range(2):
        chunks.add((ChunkRecord(point_id(name), name, 1, 0, 1, "", 0, 0), held[name]) for name in held)
    return lambda query, limit=10, **more: {
        videos[key]: score for key, score in chunks.best(query, limit, **more)
    }


def edge_processes(settings):
    folder = str(settings.data / "index")
    return [
        each for each in psutil.Process().children() if each.status() != "zombie" and folder in each.cmdline()
    ]


def test_the_nearest_object_of_another_video_comes_first(index):
    index.add([major("a", "cat"), major("b", "dog"), major("b", "cat")])
    [hits] = index.nearest([embedding_of("cat")], 10, outside="a")
    assert [hit.key for hit in hits] == [ObjectKey("b", 1, "cat"), ObjectKey("b", 1, "dog")]
    assert hits[0].cosine == pytest.approx(1, abs=1e-3)


def test_adding_twice_adds_once(index):
    index.add([major("a", "cat")])
    index.add([major("a", "cat")])
    assert len(nearest(index, "cat")) == 1


def test_vectors_of_different_models_are_never_compared(index):
    index.add([major("a", "cat", model_id="another")])
    assert nearest(index, "cat") == []


def test_removal_is_exact_even_for_revisions_that_a_float_cannot_tell_apart(index):
    old, new = 2**62, 2**62 + 1
    index.add([major("a", "cat", old), major("a", "cat", new), major("b", "cat", old)])
    index.remove("a", old)
    assert set(nearest(index, "cat")) == {ObjectKey("a", new, "cat"), ObjectKey("b", old, "cat")}


def test_answers_keep_their_order_across_batches(index):
    things = [f"thing {number}" for number in range(2 * BATCH + 1)]
    index.add([major("a", thing) for thing in things])
    hits = index.nearest([embedding_of(thing) for thing in things], 1, outside="")
    assert [near[0].key.object_id for near in hits] == things


def test_ids_are_text(index):
    ids = ["a", "A", "a b", "a/../b", '"', "é" * 500, "1"]
    index.add([major(video_id, "cat") for video_id in ids])
    index.remove("a", 1)
    assert {key.video_id for key in nearest(index, "cat", outside="1")} == set(ids[1:-1])


def test_scrolling_meets_each_point_once(index, monkeypatch):
    monkeypatch.setattr(collections, "SCROLL", 4)
    index.add([major(str(number), "cat") for number in range(10)])
    [name] = index.collections.of_videos()
    seen, start = index.collections.scroll(name)
    while start:
        points, start = index.collections.scroll(name, start)
        seen += points
    assert sorted(point.payload["video_id"] for point in seen) == list("0123456789")
    assert index.holds(ObjectKey("3", 1, "cat"))
    assert not index.holds(ObjectKey("3", 2, "cat"))


def test_a_dropped_collection_comes_back_empty(index):
    index.add([major("a", "cat")])
    index.collections.drop(*index.collections.of_videos())
    index.add([major("b", "cat")])
    assert nearest(index, "cat") == [ObjectKey("b", 1, "cat")]


def test_chunks_that_share_terms_are_found_and_a_rare_term_counts_for_more(best):
    scores = best(terms(1, 2**21 + 5))
    assert next(iter(scores)) == "d"
    assert scores.keys() == set("abcd")
    assert best(terms(1, 2**21 + 5), above=scores["a"] * 1.01).keys() == {"d"}
    assert best(terms(1, 2), limit=1).keys() == {"a"}
    assert best(terms(7)) == best(terms()) == {}


def test_a_term_weighs_by_its_frequency_in_the_whole_collection_as_that_changes(best, index):
    def weight(holders, points):
        return pytest.approx(math.log((points + 1) / (holders + 0.5)), rel=1e-3)

    assert best(terms(1)) == dict.fromkeys("abc", weight(3, 4))
    assert best(terms(2), within=["a"]) == {"a": weight(1, 4)}
    index.remove("b", 1)
    assert best(terms(1)) == dict.fromkeys("ac", weight(2, 3))


def test_a_servers_collection_of_the_first_release_is_not_weighed_twice():
    client = QdrantClient(":memory:")
    stored = Collections(QdrantServer(client), Settings().stores)
    name = stored.name("chunks", "vocabulary 1")
    client.create_collection(name, sparse_vectors_config={"terms": models.SparseVectorParams(modifier="idf")})
    vector = {"terms": models.SparseVector(indices=[1], values=[1])}
    client.upsert(name, [models.PointStruct(id=point_id("a"), vector=vector)])

    assert ChunkIndex(stored).best(terms(1), 1) == [(point_id("a"), pytest.approx(math.log(2 / 1.5)))]


def test_chunks_are_chosen_and_removed_by_video(best, index):
    assert best(terms(1), within=["a", "c", "d"]).keys() == {"a", "c"}
    assert best(terms(1), within=["a", "c"], outside="a").keys() == {"c"}
    index.remove("b", 1)
    assert best(terms(1)).keys() == {"a", "c"}


def test_the_bookmark_is_the_last_one_written_and_no_video_s_point(index):
    assert integrity.read_bookmark(index.collections) is None
    for position in ("a", "b"):
        integrity.write_bookmark(index.collections, integrity.Bookmark("step", position))
    assert integrity.read_bookmark(index.collections) == integrity.Bookmark("step", "b")
    assert index.collections.of_videos() == []


def test_a_vector_that_is_not_finite_is_refused(index):
    broken = major("a", "cat")
    broken.embeddings[0].vector = np.full(256, np.nan, "<f2").tobytes()
    with pytest.raises(VideoError, match="not finite"):
        index.add([broken])


def test_clients_share_one_process_which_ends_with_the_last(tmp_path):
    settings = Settings(data=tmp_path / ("a long name " * 15))
    clients = [ObjectIndex.open(settings) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: clients[number].add([major(str(number), "cat")]), range(4)))
    [process] = edge_processes(settings)

    for client in clients[:-1]:
        client.close()
    assert len(nearest(clients[-1], "cat")) == 4
    assert edge_processes(settings) == [process]

    clients[-1].close()
    assert psutil.wait_procs([process], timeout=30)[1] == []


def test_an_acknowledged_write_outlives_a_killed_process(stores, settings):
    stores.index().add([major("a", "cat")])
    [process] = edge_processes(settings)
    process.kill()
    assert nearest(stores.index(), "cat") == [ObjectKey("a", 1, "cat")]


def test_a_fault_in_edge_is_a_fault_of_the_store_and_the_process_goes_on(stores):
    stores.index().add([major("a", "cat")])
    short = major("b", "cat")
    short.embeddings[0].vector = short.embeddings[0].vector[:8]
    with pytest.raises(StoreError, match="index"):
        stores.index().add([short])
    assert len(nearest(stores.index(), "cat")) == 1
