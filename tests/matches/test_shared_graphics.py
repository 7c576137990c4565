from resight import Library
from tests import clips, overlays
from tests.overlays import SIZE


def test_shared_graphics_relate_no_videos_in_a_library_of_three(settings, tmp_path):
    for name in "chelsea", "coffee", "rocket":
        footage = [overlays.in_news_frame(each) for each in clips.pan(name, 1.5, SIZE, fps=10)]
        card = overlays.end_card(clips.photo("astronaut"), name)
        clips.write_video(tmp_path / f"{name}.mp4", footage + [card] * 15, fps=10)
    with Library(settings) as library:
        for outcome in library.ingest(list(tmp_path.glob("*.mp4"))):
            objects = library.show(outcome.video_id).objects
            assert [found.major for found in objects] == sorted(
                (found.major for found in objects), reverse=True
            )
            assert {each.shot for found in objects if found.major for each in found.tracklets} == {0}
            assert not library.matches(outcome.video_id).objects
