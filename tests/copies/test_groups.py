"""Recorded copies and their groups, with no video behind them."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count, permutations

import pytest

from resight.copies import groups
from resight.copies.duplicates import duplicates
from resight.copies.recorded_copies import FoundCopy, copy_id
from resight.matches import dismissals, match_listing
from resight.matches.export import current_matches
from resight.storage.files import Fingerprint
from resight.v1.analysis_pb2 import Chunk, Features
from resight.v1.match_pb2 import Copy
from resight.v1.upload_pb2 import VISIBILITY_PRIVATE, Upload
from resight.videos import results, revisions
from tests.servers import on_both_catalogs

pytestmark = on_both_catalogs

CLOCK_MS = 1_800_000_000_000


class World:
    """Videos arrive in the order in which they are accepted."""

    def __init__(self, catalog):
        self.catalog, self.uploads, self._clock = catalog, {}, count(CLOCK_MS)

    def request(self, video_id, **said):
        return Upload(video_id=video_id, revision=next(self._clock), **said)

    def accept(self, *video_ids):
        for video_id in video_ids:
            upload = self.uploads[video_id] = self.request(video_id)
            revisions.accept(self.catalog, upload, Fingerprint("", str(upload.revision)))
            results.record_analysis(self.catalog, Features(upload=upload, chunks=[Chunk()]))

    def finish(self, video_id, whole_sides):
        def side(told, other):
            return Copy(match_id=copy_id(told, other), other_video_id=other, score=1)

        found = [
            FoundCopy(side(video_id, other), side(other, video_id), self.uploads[other].revision, sides)
            for other, sides in whole_sides.items()
        ]
        results.finish(self.catalog, Features(upload=self.uploads[video_id]), [], found)

    def add(self, video_id, **whole_sides):
        self.accept(video_id)
        self.finish(video_id, whole_sides)

    def delete(self, video_id):
        revisions.delete(self.catalog, self.request(video_id, delete=True))

    def groups(self):
        return ["".join(members) for members in groups.every_group(self.catalog)]


@pytest.fixture
def world(stores):
    return World(stores.catalog)


def test_a_group_outlives_its_earliest_video(world):
    world.add("c")
    world.add("b", c=2)
    world.add("a", b=1, c=2)
    assert world.groups() == ["cba"]
    world.delete("c")
    assert groups.earliest_of(world.catalog, "abc") == {"a": "b", "b": "b"}
    world.delete("a")
    assert world.groups() == []


def test_groups_do_not_depend_on_the_order_in_which_work_ends(world):
    links = {"a": "b", "b": "ac", "c": "bd", "d": "c"}
    for order in list(permutations("abcd"))[::5]:
        world.accept(*"abcd")
        for at, video_id in enumerate(order):
            world.finish(video_id, {other: 2 for other in links[video_id] if other in order[:at]})
        assert world.groups() == ["abcd"]


def test_videos_that_finish_at_once_make_one_group(world):
    world.accept(*"abcdef")
    together = threading.Barrier(3)
    with ThreadPoolExecutor(3) as pool:
        work = ("a", {"b": 2}), ("c", {"d": 2, "b": 2}), ("e", {"f": 2, "d": 2})
        list(pool.map(lambda each: (together.wait(), world.finish(*each)), work))
    assert world.groups() == ["abcdef"]


def test_a_compilation_does_not_merge_the_groups_that_it_quotes(world):
    for first, second in "ab", "xy":
        world.add(first)
        world.add(second, **{first: 2})
    world.add("m", a=1, b=1, x=1, y=1)
    world.add("q", a=0, b=0)
    listed = [
        ("".join(each.video_id for each in one.videos), one.partial) for one in duplicates(world.catalog)
    ]
    assert listed == [("abm", False), ("xy", False), ("xm", True), ("aq", True)]


@pytest.mark.parametrize("gone", ["video", "copy"])
def test_a_group_splits_when_what_held_it_together_goes(world, gone):
    world.add("a")
    for earlier, later in "ab", "bc", "cd", "de":
        world.add(later, **{earlier: 2})
    if gone == "video":
        world.delete("c")
    else:
        assert dismissals.dismiss(world.catalog, "c", "b", "ana") == 1
    assert world.groups() == ["ab", "de" if gone == "video" else "cde"]


def test_a_time_of_upload_outranks_arrival_whenever_it_is_said(world):
    world.add("a")
    world.add("b", a=2)
    revisions.describe(world.catalog, world.request("b", uploaded_at={"seconds": 1000}))
    assert world.groups() == ["ba"]
    assert match_listing.matches_of(world.catalog, "a").copies[0].first_video_id == "b"


def test_a_copy_with_a_replaced_or_dismissed_video_is_not_recorded(world):
    world.accept(*"abc")
    revisions.accept(world.catalog, world.request("a"), Fingerprint("", "new"))
    dismissals.dismiss(world.catalog, "b", "c", "ana")
    world.finish("c", {"a": 2, "b": 2})
    assert not match_listing.matches_of(world.catalog, "c").copies


def test_a_private_video_is_neither_named_nor_exported(world):
    world.add("a")
    world.add("b", a=2)
    assert [event.copy.other_video_id for event in current_matches(world.catalog)] == ["b", "a"]
    revisions.describe(world.catalog, world.request("a", visibility=VISIBILITY_PRIVATE))
    assert not match_listing.matches_of(world.catalog, "b").copies
    assert not list(current_matches(world.catalog))


def test_only_a_large_group_that_fills_much_of_the_index_is_viral(world):
    world.add("a")
    for video_id in "bc":
        world.add(video_id, a=2)
    world.add("x")
    assert groups.viral(world.catalog, min_videos=3, min_share=0.75) == ["a"]
    assert groups.viral(world.catalog, 4, 0.75) == groups.viral(world.catalog, 3, 0.8) == []
