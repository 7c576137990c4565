import pytest

from resight.settings.video import Limits
from resight.video.container import Source
from tests.clips import still, write_video

PICTURES = 5


@pytest.fixture
def source(tmp_path):
    return Source(write_video(tmp_path / "a.mp4", still("coffee", 1)[:PICTURES]), Limits())


def count_frames(container):
    return sum(1 for _ in container.decode(video=0))


def test_a_file_whose_streams_were_listed_is_opened_again_only_for_a_second_reading(source):
    with source.peek() as listed:
        with source.open() as first:
            assert first is listed
            assert count_frames(first) == PICTURES
        with source.open() as second:
            assert count_frames(second) == PICTURES


def test_a_file_can_be_read_after_its_listing_is_closed(source):
    with source.peek():
        pass
    with source.open() as container:
        assert count_frames(container) == PICTURES
