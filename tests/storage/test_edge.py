"""Edge indexes itself while it answers, and loses nothing to a kill."""

import json
import random
import shutil
import time
from contextlib import closing

import numpy as np
import pytest
from qdrant_client import QdrantClient

from resight.errors import StoreError
from resight.settings import Settings
from resight.storage.index.backend import (
    Point,
    Query,
    Terms,
)
from resight.storage.index.collections import VIDEO_FIELDS, Collections, connect, point_id
from resight.storage.index.edge.engine import Engine
from resight.storage.index.server import QdrantServer
from tests.servers.server import wait_for_end
from tests.storage.test_index import edge_processes

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect")

FRESH, SIZE = 20, 32
SMALL_SEGMENTS = {"indexing": {"fresh_points": FRESH}}


class Direct:
    """An engine in this process, whose builds advance only when a test says so."""

    def __init__(self, folder):
        self.engine = Engine(folder)

    def __getattr__(self, method):
        return getattr(self.engine, method)

    def build(self):
        while self.engine.is_indexing():
            self.engine.advance_build()


@pytest.fixture
def settings(tmp_path):
    return Settings(data=tmp_path / "data", stores=SMALL_SEGMENTS)


@pytest.fixture
def direct(tmp_path):
    with closing(Direct(tmp_path / "shards")) as direct:
        yield direct


def vector_of(number):
    return np.random.default_rng(number).normal(size=SIZE).tolist()


def terms_of(number):
    terms = np.unique(np.random.default_rng(number).zipf(1.3, 30) % 500)
    return Terms(terms.tolist(), [1 + number / 64] * len(terms))


def write(collections, numbers, sparse=False):
    name = collections.name("things", "model")
    collections.ensure(name, None if sparse else SIZE, VIDEO_FIELDS)
    points = [
        Point(
            point_id(number),
            terms_of(number) if sparse else vector_of(number),
            {"video_id": str(number), "revision": 1},
        )
        for number in numbers
    ]
    collections.upsert(name, points)
    return name


def held(collections):
    """By a query, which would show a point twice if two segments answered for it."""
    request = Query(vector_of(0), limit=1000)
    [hits] = collections.query(collections.name("things", "model"), [request])
    return sorted(int(hit.payload["video_id"]) for hit in hits)


def segment_sizes(folder):
    """As they were built. None stands for a segment that has no index."""
    [listed] = folder.rglob("parts.json")
    return [size for _, size in json.loads(listed.read_text())["parts"]]


def test_segments_are_indexed_and_merged_as_a_binary_counter_carries(direct, settings, tmp_path):
    collections = Collections(direct, settings.stores)
    for start in range(0, 5 * FRESH, FRESH):
        write(collections, range(start, start + FRESH))
        direct.build()
    assert segment_sizes(tmp_path) == [FRESH, 4 * FRESH, None]
    assert len(list(tmp_path.rglob("graph.bin"))) == 2
    assert held(collections) == list(range(5 * FRESH))


def test_what_is_deleted_or_written_again_during_a_build_stays_so(direct, settings):
    collections = Collections(direct, settings.stores)
    name = write(collections, range(FRESH))
    direct.engine.start_build()
    for _ in range(2):
        direct.engine.advance_build()  # some points have now been read, and some not
    for number in range(0, FRESH, 2):
        collections.remove(str(number), 1)
    again = [Point(point_id(number), vector_of(0), {"video_id": "-1"}) for number in (1, 3, 5)]
    collections.upsert(name, again)
    direct.build()
    collections.remove("7", 1)
    direct.close()
    direct.engine = Engine(direct.engine._folder)
    collections.remove("9", 1)
    assert held(collections) == [-1, -1, -1, *range(11, FRESH, 2)]


def test_a_video_is_left_out_whichever_segment_holds_it(direct, settings):
    collections = Collections(direct, settings.stores)
    write(collections, range(FRESH))
    direct.build()
    name = write(collections, [FRESH, FRESH + 1])
    requests = [Query(vector_of(0), 100, except_video=each) for each in ("3", str(FRESH), "nobody")]
    for batch in requests, requests[:1], requests[1:2]:
        for request, hits in zip(batch, collections.query(name, batch), strict=True):
            expected = set(map(str, range(FRESH + 2))) - {request.except_video}
            assert {hit.payload["video_id"] for hit in hits} == expected


def test_terms_weigh_in_every_segment_what_they_would_in_one_collection(direct, settings):
    scores = []
    for connection in direct, QdrantServer(QdrantClient(":memory:")):
        collections = Collections(connection, settings.stores)
        write(collections, range(FRESH), sparse=True)
        direct.build()
        name = write(collections, range(FRESH - 3, FRESH + 5), sparse=True)
        collections.remove("4", 1)
        request = Query(terms_of(4), limit=10, with_payload=False)
        scores.append({hit.id: hit.score for hit in collections.query(name, [request])[0]})
    assert scores[0] == pytest.approx(scores[1], rel=1e-2)


def test_a_failed_build_is_reported_and_the_old_segments_answer(direct, settings):
    collections = Collections(direct, settings.stores)
    write(collections, range(FRESH))
    direct.engine.start_build()
    direct.engine.build._child.kill()
    with pytest.raises(RuntimeError, match="a build failed"):
        direct.build()
    assert held(collections) == list(range(FRESH))


def test_no_acknowledged_write_or_deletion_is_lost_to_a_kill_at_any_moment(settings):
    chance, expected = random.Random(0), set()
    with closing(Collections(connect(settings), settings.stores)) as collections:
        for start in range(0, 8 * FRESH, FRESH):
            write(collections, range(start, start + FRESH))
            expected |= set(range(start, start + FRESH))
            time.sleep(chance.uniform(0, 0.3))
            for number in chance.sample(sorted(expected), 3):
                collections.remove(str(number), 1)
                expected.remove(number)
            [process] = edge_processes(settings)
            builders = process.children()
            process.kill()
            assert held(collections) == sorted(expected)
            wait_for_end(*builders)
        collections.settle()
        assert held(collections) == sorted(expected)
    sizes = segment_sizes(settings.data)
    assert sizes.count(None) == 1
    assert len(list(settings.data.rglob("edge_config.json"))) == len(sizes)


def test_a_build_outlasts_the_last_client_and_then_the_process_ends(settings):
    with closing(Collections(connect(settings), settings.stores)) as collections:
        write(collections, range(FRESH))
        [process] = edge_processes(settings)
    wait_for_end(process)
    assert segment_sizes(settings.data) == [FRESH, None]


def test_a_build_leaves_alone_a_new_data_folder_at_its_own_one_s_path(settings):
    with closing(Collections(connect(settings), settings.stores)) as collections:
        write(collections, range(FRESH))
        [process] = edge_processes(settings)
    shutil.move(settings.data, settings.data.with_name("old"))
    with closing(Collections(connect(settings), settings.stores)) as collections:
        write(collections, [100])
        wait_for_end(process)
    assert segment_sizes(settings.data) == [None]
    assert segment_sizes(settings.data.with_name("old")) == [FRESH, None]


def test_a_collection_that_another_process_dropped_is_made_again(settings):
    with (
        closing(Collections(connect(settings), settings.stores)) as ours,
        closing(Collections(connect(settings), settings.stores)) as theirs,
    ):
        name = write(ours, range(FRESH))
        theirs.drop(name)
        with pytest.raises(StoreError, match="no collection"):
            held(theirs)
        write(ours, [100])
        assert held(ours) == [100]
