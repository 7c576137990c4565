import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from resight.api.search import _clock
from resight.search import searcher as operation
from resight.v1.search_service_pb2 import SearchRequest
from resight.v1.search_service_pb2_grpc import SearchServiceStub
from resight.v1.upload_pb2 import VISIBILITY_PRIVATE
from tests import sightings
from tests.api.client import TIMEOUT_S, refused
from tests.sightings import BOX, png, sure

READER, MODERATOR = "r" * 16, "m" * 16


@pytest.fixture
def fake_vision(monkeypatch):
    sightings.without_networks(monkeypatch)


def search(client, token=None, timeout_s=TIMEOUT_S, **fields):
    metadata = [("authorization", f"Bearer {token}")] if token else None
    call = SearchServiceStub(client.channel).Search
    return call(SearchRequest(**fields), metadata=metadata, timeout=timeout_s).sightings


def test_a_picture_or_a_moment_finds_the_videos_that_the_caller_may_see(serve):
    client = serve()
    client.finished(client.stream("open", sightings.video(True), uploader_id="ann"))
    client.finished(client.stream("hidden", sightings.video(True), visibility=VISIBILITY_PRIVATE))
    client.finished(client.stream("without", sightings.video(False)))
    found = search(client, picture=png())
    assert (sure(found), found.examined_chunks, found.total_chunks) == (["open"], 4, 4)
    moment = {"moment": {"video_id": "hidden", "time_s": 1.5}, "box": dict(zip("xywh", BOX, strict=True))}
    assert sure(search(client, **moment)) == ["open"]
    assert search(client, picture=png(), uploader_ids=["ann"]).total_chunks == 2
    assert search(client, picture=png(), video_ids=["hidden"]).total_chunks == 0
    client.stop_server()

    client = serve({"read_tokens": READER, "moderate_tokens": MODERATOR})
    assert sure(search(client, MODERATOR, picture=png(), include_private=True)) == ["hidden", "open"]
    with refused("PERMISSION_DENIED", "moderate"):
        search(client, READER, picture=png(), include_private=True)


def test_a_bad_request_is_refused_with_its_cause(client):
    for cause, fields in {
        "give an example": {},
        "unreadable": {"picture": bytes(6 << 20)},
        "too small": {"picture": png(sightings.THING[:8, :8])},
        "not within": {"picture": png(), "box": {"x": 20, "y": 20, "w": 50, "h": 50}},
        "top must": {"picture": png(), "top": 1001},
        "uploader_id": {"picture": png(), "uploader_ids": ["\0"]},
        "not a time": {"picture": png(), "uploaded_from": {"seconds": 2**60}},
    }.items():
        with refused("INVALID_ARGUMENT", cause):
            search(client, **fields)
    with refused("NOT_FOUND"):
        search(client, moment={"video_id": "nobody"})


def test_a_search_that_runs_out_of_time_answers_and_says_so(serve):
    client = serve(search={"serving": {"limit_s": 1e-6}})
    client.finished(client.stream("open", sightings.video(True)))
    found = search(client, picture=png())
    assert (found.timed_out, found.examined_chunks, found.total_chunks) == (True, 0, 2)


@pytest.mark.parametrize("left_s", [-100, 100])
def test_time_is_up_once_the_caller_has_gone_however_late_that_is(left_s):
    now = time.monotonic()
    assert _clock(SimpleNamespace(is_active=lambda: False), now + left_s) >= max(now, now + left_s)


def test_searches_leave_threads_for_other_lookups(serve, monkeypatch):
    client, begun, go = serve({"threads": 2}), threading.Event(), threading.Event()
    prepare = operation.prepare
    monkeypatch.setattr(
        operation, "prepare", lambda *given: (begun.set(), go.wait(TIMEOUT_S), prepare(*given))[-1]
    )
    with ThreadPoolExecutor(1) as caller:
        held = caller.submit(search, client, picture=png())
        assert begun.wait(TIMEOUT_S)
        with refused("RESOURCE_EXHAUSTED", "searches"):
            search(client, picture=png())
        assert not client.ListVideos().videos
        go.set()
        assert not held.result().hits
