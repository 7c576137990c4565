"""Copies through the pipeline and the stores, with the real decoder and local features."""

from pathlib import Path

import pytest

from resight import Library
from resight.copies import lookup
from resight.v1.video_pb2 import STATUS_DONE
from resight.video.decoder import Decoder
from tests import reuploads
from tests.reuploads import grouped


@pytest.fixture
def library(settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reuploads.without_networks(monkeypatch)
    with Library(settings) as library:
        yield library


def add(library, *names, **options):
    """A name is a clip's, perhaps with a suffix after a hyphen."""
    paths = [reuploads.write(Path(name), name.partition("-")[0]) for name in names]
    assert {outcome.status for outcome in library.ingest(paths, **options)} == {STATUS_DONE}


def copied(library, video_id):
    return sorted(copy.other_video_id for copy in library.matches(video_id).copies)


def test_copies_that_arrive_together_are_told_from_both_sides(library):
    add(library, "original", "mirrored", "other")

    [ours], [theirs] = library.matches("mirrored").copies, library.matches("original", top=1).copies
    [segment] = ours.segments
    times_s = segment.start_s, segment.end_s, segment.other_start_s, segment.other_end_s
    assert times_s == pytest.approx((0, 3, 1, 4), abs=0.25)
    assert (ours.coverage, ours.other_coverage) == pytest.approx((1, 0.75), abs=0.1)
    assert (ours.changes.mirrored, ours.identical, ours.first_video_id) == (True, False, "original")
    assert (theirs.match_id, theirs.first_video_id) == (ours.match_id, "original")
    assert theirs.segments[0].start_s == segment.other_start_s
    assert grouped(library) == [["original", "mirrored"]]


def test_identical_bytes_are_decoded_once_and_outlive_the_first(library, monkeypatch, settings):
    scans, scan = [], Decoder.scan
    monkeypatch.setattr(Decoder, "scan", lambda *given: (scans.append(given[1].name), scan(*given))[1])
    add(library, "original", "original-duplicate")

    assert scans == ["original"]
    first, twin = library.show("original"), library.show("original-duplicate")
    assert (twin.shots, twin.objects[0].tracklets) == (first.shots, first.objects[0].tracklets)
    assert twin.objects[0].object_id != first.objects[0].object_id
    [copy] = library.matches("original-duplicate").copies
    assert (copy.identical, copy.coverage, copy.first_video_id) == (True, 1, "original")

    library.delete("original")
    add(library, "mirrored")
    assert copied(library, "mirrored") == ["original-duplicate"]
    assert library.matches("mirrored").objects[0].other_object_id == twin.objects[0].object_id
    for video_id in "mirrored", "original-duplicate":
        library.delete(video_id)
    assert not [path for path in (settings.data / "blobs").rglob("*") if path.is_file()]


def test_identical_bytes_are_copies_however_short_and_blank_and_record_a_bounded_number(library):
    names = [f"blink-{number:02}" for number in range(12)]
    add(library, *names[:-1])
    add(library, names[-1])
    assert copied(library, names[-1]) == [names[0], *names[-6:-1]]
    assert grouped(library) == [names]


def test_replacement_withdraws_and_dismissal_lasts_through_a_reindex(library):
    add(library, "original", "mirrored", "branded")
    assert library.dismiss("mirrored", "branded") == 2
    library.reindex(rematch=True)
    assert copied(library, "branded") == ["original"]

    reuploads.write(Path("original"), "other")
    library.ingest("original", replace=True)
    assert copied(library, "branded") == copied(library, "original") == grouped(library) == []


def test_a_lost_index_is_rebuilt_with_the_hashes_that_footage_without_corners_needs(library):
    add(library, "murky")
    library.reindex(from_scratch=True)
    add(library, "murky excerpt")
    assert copied(library, "murky excerpt") == ["murky"]


def test_a_video_deleted_in_the_middle_of_a_check_spoils_nothing(library, monkeypatch):
    add(library, "original", "branded")
    really_open = lookup.open_footage

    def open_then_delete(outline, stores):
        footage = really_open(outline, stores)
        if outline.upload.video_id == "original":
            frames = footage.frames(0, 4)
            footage.frames = lambda *_: frames
            library.delete("original")
        return footage

    monkeypatch.setattr(lookup, "open_footage", open_then_delete)
    add(library, "mirrored")
    assert copied(library, "mirrored") == ["branded"]
