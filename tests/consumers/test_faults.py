"""The shots and matcher stages under late, repeated and simultaneous messages."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from sqlalchemy import select

from resight.consumers.faults import discard_if_superseded
from resight.consumers.matcher import MatcherStage
from resight.errors import StoreError, VideoError
from resight.matches import match_listing
from resight.settings.reid import MatchingSettings
from resight.storage.catalog import listing, videos
from resight.storage.catalog.schema import videos as videos_table
from resight.v1.upload_pb2 import VISIBILITY_PRIVATE, Upload
from resight.v1.video_pb2 import STATUS_DELETED, STATUS_DONE, STATUS_FAILED, STATUS_PENDING
from resight.videos import results, revisions
from tests.fakes import embedding_of
from tests.servers import on_both_catalogs


@pytest.fixture
def world(tmp_path, settings, stores, fake_vision):
    shots, matcher = fake_vision.shots(settings, stores), MatcherStage(settings, stores)

    def upload(video_id, revision, text, **more):
        path = tmp_path / text
        if not path.exists():
            path.write_text(text)
        return Upload(video_id=video_id, revision=revision, uri=path.as_uri(), **more)

    describe = fake_vision.features(settings, stores)

    def analyse(request):
        found = shots(request)
        return found and describe(found)

    def run(request):
        features = analyse(request)
        return features and matcher(features)

    def others(video_id):
        return sorted(
            match.other_video_id for match in match_listing.matches_of(stores.catalog, video_id).objects
        )

    def points():
        return sorted(
            (hit.key.video_id, hit.key.revision)
            for hit in stores.index().nearest([embedding_of("")], 99, "")[0]
        )

    return SimpleNamespace(
        shots=shots,
        describe=describe,
        matcher=matcher,
        upload=upload,
        analyse=analyse,
        run=run,
        others=others,
        points=points,
        status=lambda video_id: videos.record_of(stores.catalog, video_id).status,
        labels=lambda video_id: [found.label for found in listing.whole(stores.catalog, video_id).objects],
        blobs=lambda: [path for path in (settings.data / "blobs").rglob("*") if path.is_file()],
    )


def deletion(video_id, revision):
    return Upload(video_id=video_id, revision=revision, delete=True)


def test_a_match_is_the_same_from_either_side(world, stores):
    world.run(world.upload("a", 1, "cat dog"))
    [found] = world.run(world.upload("b", 1, "cup cat")).objects
    [mirrored] = match_listing.matches_of(stores.catalog, "a").objects
    assert (mirrored.match_id, mirrored.score) == (found.match_id, found.score)
    assert (mirrored.object_id, mirrored.other_object_id) == (found.other_object_id, found.object_id)


@on_both_catalogs
def test_a_repeated_message_changes_nothing(world):
    world.run(world.upload("a", 1, "cat"))
    request = world.upload("b", 1, "cat cup")
    features = world.analyse(request)
    world.matcher(features)

    assert world.matcher(features) is None
    assert world.shots(request) is None
    assert (world.others("a"), world.status("b"), len(world.points())) == (["b"], STATUS_DONE, 3)


def test_accepting_a_replacement_withdraws_the_old_results_at_once(world):
    world.run(world.upload("a", 1, "cat"))
    world.run(world.upload("b", 1, "cat"))
    features = world.analyse(world.upload("b", 2, "dog"))
    assert (world.others("a"), world.labels("b"), world.status("b")) == ([], [], STATUS_PENDING)

    world.matcher(features)
    assert (world.points(), len(world.blobs())) == ([("a", 1), ("b", 2)], 2)


def test_a_point_that_is_not_swept_yet_is_never_a_match(world, stores, monkeypatch):
    world.run(world.upload("a", 1, "cat"))
    monkeypatch.setattr(stores, "sweep", lambda: None)
    world.run(deletion("a", 2))
    assert not world.run(world.upload("b", 1, "cat")).objects


@on_both_catalogs
def test_a_newer_request_for_the_same_bytes_changes_only_its_description(world, stores, fake_vision):
    world.run(world.upload("a", 1, "cat"))
    assert world.shots(world.upload("a", 5, "cat", visibility=VISIBILITY_PRIVATE)) is None
    assert world.shots(world.upload("a", 6, "cat")) is None
    world.run(deletion("a", 3))

    assert (world.labels("a"), fake_vision.decoded) == (["cat"], ["cat"])
    with stores.catalog.reading() as connection:
        assert connection.scalar(select(videos_table.c.visibility)) == VISIBILITY_PRIVATE


@pytest.mark.parametrize("revision", [1, 2])
def test_a_deletion_that_overtakes_its_upload_holds(world, revision):
    world.run(deletion("a", 2))
    assert world.shots(world.upload("a", revision, "cat")) is None
    assert world.status("a") == STATUS_DELETED


@on_both_catalogs
def test_work_in_flight_when_a_deletion_comes_leaves_nothing(world, stores, monkeypatch):
    features = world.analyse(world.upload("a", 1, "cat"))
    add = stores.index().add
    monkeypatch.setattr(stores.index(), "add", lambda majors: (world.run(deletion("a", 2)), add(majors)))

    assert world.matcher(features) is None
    assert (world.status("a"), world.points(), world.blobs()) == (STATUS_DELETED, [], [])


def test_a_video_deleted_after_it_was_found_is_not_recorded_as_a_match(world, monkeypatch):
    world.run(world.upload("a", 1, "cat"))
    finish = results.finish
    monkeypatch.setattr(results, "finish", lambda *given: (world.run(deletion("a", 2)), finish(*given))[1])
    world.run(world.upload("b", 1, "cat"))
    assert (world.others("b"), world.status("b")) == ([], STATUS_DONE)


@on_both_catalogs
def test_videos_that_arrive_together_are_matched(world):
    arrivals = [world.analyse(world.upload(name, 1, "cat")) for name in "abcd"]
    together = threading.Barrier(4)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda features: (together.wait(), world.matcher(features)), arrivals))
    assert [world.others(name) for name in "abcd"] == [list("bcd"), list("acd"), list("abd"), list("abc")]


def test_a_crash_between_catalog_and_index_is_made_good_by_the_repeat(world, stores, monkeypatch):
    features = world.analyse(world.upload("a", 1, "cat"))
    with monkeypatch.context() as patch:
        patch.setattr(stores.index(), "add", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            world.matcher(features)
    world.run(world.upload("b", 1, "cat"))
    world.matcher(features)
    assert world.others("b") == ["a"]


def test_a_late_failure_spoils_neither_a_finished_video_nor_a_newer_revision(world, stores):
    first = world.upload("a", 1, "cat")
    world.run(first)
    assert not revisions.fail(stores.catalog, first, "late")
    world.analyse(world.upload("a", 2, "dog"))
    assert not revisions.fail(stores.catalog, first, "late")
    assert world.status("a") == STATUS_PENDING


@on_both_catalogs
def test_a_failed_request_can_be_replayed(world, stores, tmp_path):
    request = Upload(video_id="a", revision=1, uri=(tmp_path / "late").as_uri())
    with pytest.raises(VideoError, match="No such file") as fault:
        world.shots(request)
    revisions.fail(stores.catalog, request, str(fault.value))
    assert world.status("a") == STATUS_FAILED

    (tmp_path / "late").write_text("cat")
    world.run(request)
    assert (world.status("a"), len(world.blobs())) == (STATUS_DONE, 1)


def test_matches_are_bounded_and_shared_among_videos(world, settings, stores):
    world.run(world.upload("long", 1, "cat cat cat cat"))
    for name in "ab":
        world.run(world.upload(name, 1, "cat"))
    bounded = settings.model_copy(update={"matching": MatchingSettings(matches_per_video=3)})
    MatcherStage(bounded, stores)(world.analyse(world.upload("new", 1, "cat")))
    assert world.others("new") == ["a", "b", "long"]


@pytest.mark.parametrize("seed", range(10))
def test_any_order_of_delivery_with_repeats_gives_the_same_end(world, stores, seed):
    requests = [
        *(world.upload("a", 1, "dog"), world.upload("a", 2, "cat"), world.upload("a", 3, "cat")),
        *(world.upload("b", 1, "cat"), deletion("b", 2), world.upload("b", 3, "cat")),
        *(world.upload("c", 1, "cat"), world.upload("c", 2, "cup"), deletion("c", 3)),
    ]
    stages = [world.shots, world.describe, world.matcher]
    chance, waiting = random.Random(seed), [(0, request) for request in requests]
    while waiting:
        step, message = waiting.pop(chance.randrange(len(waiting)))
        if chance.random() < 0.3:
            waiting.append((step, message))
        try:
            output = stages[step](message)
        except StoreError:
            assert discard_if_superseded(stores, message.upload)
        else:
            if output and step + 1 < len(stages):
                waiting.append((step + 1, output))

    assert [world.status(name) for name in "abc"] == [STATUS_DONE, STATUS_DONE, STATUS_DELETED]
    assert (world.labels("a"), world.others("a"), world.others("b")) == (["cat"], ["b"], ["a"])
    assert ([video_id for video_id, _ in world.points()], len(world.blobs())) == (["a", "b"], 2)
