"""Recorded matches follow what the whole library shows, whatever the order in which it arrived."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import combinations

import numpy as np
import pytest
from sqlalchemy import select

from resight.consumers.matcher import MatcherStage
from resight.copies.recorded_copies import FoundCopy
from resight.matches import match_events
from resight.matches.candidates import best_matches, find_neighbours
from resight.matches.dismissals import dismiss
from resight.matches.embeddings import pack_vector
from resight.matches.recorded_matches import SCORE_TOLERANCE
from resight.settings import Settings
from resight.storage.catalog import analyses, outbox
from resight.storage.catalog.background_schema import backgrounds, near_pairs
from resight.storage.catalog.schema import copy_groups
from resight.storage.files import Fingerprint
from resight.storage.stores import Stores
from resight.v1.events_pb2 import MatchEvent
from resight.v1.match_pb2 import Copy
from resight.v1.upload_pb2 import Upload
from resight.videos import results, revisions
from tests.fakes import features_of
from tests.servers import on_both_catalogs

SIZE = 256
AXES = np.eye(SIZE)


class World:
    """Each video shows one object. Its vector is a shared look plus a part along an axis of its own."""

    def __init__(self, settings):
        self.settings, self.stores = settings, Stores(settings)
        self._matcher, self._held = MatcherStage(settings, self.stores), set()

    def add(self, number, radii, label="dog", group=None):
        """Two videos that are added with the same `radii` lie that far apart."""
        own = radii * getattr(self.settings.reid.scoring, "animal" if label == "dog" else label).radius
        upload = Upload(video_id=str(number), revision=1)
        features = features_of(upload, [label])
        features.embeddings[0].vector = pack_vector((1 - own) ** 0.5 * AXES[-1] + own**0.5 * AXES[number])
        revisions.accept(self.stores.catalog, upload, Fingerprint("", upload.video_id))
        if group is not None:
            with self.stores.catalog.writing() as connection:
                connection.execute(copy_groups.insert(), {"video_id": str(number), "earliest_id": str(group)})
        return self._matcher(features)

    def add_all(self, numbers, radii, **said):
        for number in numbers:
            self.add(number, radii, **said)

    def scores(self):
        return {_pair(each): each.object.score for each in match_events.standing(self.stores.catalog)}

    def on_the_topic(self):
        entries = outbox.lease(self.stores.catalog, 100_000, for_s=60)
        for event in (MatchEvent.FromString(each.event) for each in entries if each.topic == "matches"):
            (self._held.discard if event.retracted else self._held.add)(_pair(event))
        outbox.remove(self.stores.catalog, entries)
        return self._held

    def close(self):
        self.stores.close()


def _pair(event):
    return tuple(sorted((int(event.video_id), int(event.other_video_id))))


@pytest.fixture
def world(tmp_path, catalog_url):
    with closing(World(Settings(data=tmp_path, catalog=catalog_url, kafka="never reached"))) as world:
        yield world


@on_both_catalogs
def test_a_match_is_retracted_once_its_appearance_proves_common(world):
    world.add_all([0, 1], 0.72)
    assert world.on_the_topic() == {(0, 1)}
    world.add_all(range(2, 30), 0.85)
    assert world.on_the_topic() == set(world.scores()) == set()


def test_a_match_is_recorded_once_its_appearance_proves_rare(world):
    world.add_all([0, 1], 1.1)
    world.add_all(range(2, 12), 3.5)
    assert world.on_the_topic() == set()
    world.add_all(range(12, 30), 3.5)
    assert world.on_the_topic() == {(0, 1)}
    majors = analyses.majors_of(world.stores.catalog, "0")
    (afresh,) = best_matches(majors, 1, world.settings, world.stores)
    assert afresh.score == pytest.approx(world.scores()[0, 1], abs=SCORE_TOLERANCE)


def test_a_dismissed_pair_stays_apart_however_rare_it_proves(world):
    world.add_all([0, 1], 1.1)
    dismiss(world.stores.catalog, "0", "1", "moderator")
    world.add_all(range(2, 30), 3.5)
    assert world.scores() == {}


def test_twenty_videos_of_one_dog_match_each_other_among_other_dogs(world):
    world.add_all(range(20, 35), 3.4)
    world.add_all(range(20), 0.72)
    assert set(world.scores()) == set(combinations(range(20), 2))


def test_the_copies_of_a_look_alike_count_once(world):
    world.add_all([0, 1], 0.72)
    world.add_all(range(2, 30), 0.85, group=2)
    assert (0, 1) in world.scores()


def test_a_scene_that_recurs_exactly_in_unrelated_videos_relates_none(world):
    world.add_all(range(2), 0.05, label="scene")
    assert world.on_the_topic() == {(0, 1)}
    world.add_all(range(2, 7), 0.05, label="scene")
    assert world.on_the_topic() == set()


def test_a_thing_that_recurs_nearly_alike_takes_more_videos_to_prove_a_template(world):
    world.add_all(range(10), 0.27, label="thing")
    assert len(world.on_the_topic()) == 45
    world.add(10, 0.27, label="thing")
    assert world.on_the_topic() == set()


def test_a_scene_that_recurs_in_copies_of_one_video_is_no_template(world):
    world.add_all(range(7), 0.05, label="scene", group=0)
    assert len(world.scores()) == 21


def test_two_orders_of_arrival_record_the_same(tmp_path):
    spread = np.random.default_rng(0).uniform(0.3, 4, 32)
    found = []
    for name, order in ("rising", np.argsort(spread)), ("falling", np.argsort(-spread)):
        with closing(World(Settings(data=tmp_path / name))) as world:
            for number in order:
                world.add(number, spread[number])
            found.append(world.scores())
    assert len(found[0]) > 3
    assert found[0] == pytest.approx(found[1], abs=2 * SCORE_TOLERANCE)


@on_both_catalogs
def test_arrivals_at_once_leave_the_reader_of_the_topic_right(world):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: world.add(number, 0.2 if number < 3 else 0.78), range(32)))
    assert world.on_the_topic() == set(world.scores()) >= set(combinations(range(3), 2))
    assert not any(min(pair) >= 3 for pair in world.scores())


def test_a_deleted_video_leaves_no_row_and_counts_no_more_after_a_rematch(world):
    catalog = world.stores.catalog
    world.add_all(range(5), 0.05, label="scene")
    for number in 2, 3, 4:
        revisions.delete(catalog, Upload(video_id=str(number), revision=2, delete=True))
    for video_id in "01":
        near = find_neighbours(analyses.majors_of(catalog, video_id), world.settings, world.stores)
        results.replace_matches(catalog, video_id, 1, near)
    assert set(world.scores()) == {(0, 1)}
    revisions.delete(catalog, Upload(video_id="1", revision=2, delete=True))
    with catalog.reading() as connection:
        assert connection.scalars(select(backgrounds.c.video_id)).all() == ["0"]
        assert connection.execute(select(near_pairs)).all() == []


def test_a_later_view_between_two_others_makes_them_a_match(world):
    world.add_all([0, 1], 1.15)
    assert world.scores() == {}
    recorded = world.add(2, 0.2)
    assert set(world.scores()) == {(0, 1), (0, 2), (1, 2)}
    assert len(recorded.objects) == 3


@on_both_catalogs
def test_two_videos_that_find_each_other_report_their_match_and_their_copy_once(world):
    catalog = world.stores.catalog
    both = {name: features_of(Upload(video_id=name, revision=1), ["dog"]) for name in "01"}
    for name, features in both.items():
        revisions.accept(catalog, features.upload, Fingerprint("", name))
        results.record_analysis(catalog, features)
        world.stores.index().add(analyses.majors_of(catalog, name))

    reported = []
    for name, other in "01", "10":
        near = find_neighbours(analyses.majors_of(catalog, name), world.settings, world.stores)
        copy = FoundCopy(Copy(other_video_id=other), Copy(other_video_id=name), 1, whole_sides=0)
        recorded = results.finish(catalog, both[name], near, [copy])
        reported.append((len(recorded.objects), len(recorded.copies)))
    assert reported == [(1, 1), (0, 0)]
    assert world.on_the_topic() == {(0, 1)}
