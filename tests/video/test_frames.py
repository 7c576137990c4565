import os

import numpy as np
import pytest

from resight.errors import VideoError
from resight.settings.video import Limits
from resight.video.frames import Frames
from tests.clips import FPS, pan, photo, still, write_sound, write_video

FORMATS = [
    ("mp4", "libx264", {"movflags": "faststart"}),
    ("mp4", "libx264", {"movflags": "frag_keyframe+empty_moov"}),
    ("mkv", "libx264", None),
    ("webm", "libvpx", None),
    ("flv", "libx264", None),
    ("avi", "libx264", None),
    ("avi", "mpeg4", None),
    ("wmv", "wmv2", None),
]
STREAMS = [("ts", "libx264", None), ("mpg", "mpeg2video", None), ("h264", "libx264", None)]


def read(path, limits=None, **options):
    frames = Frames(path, limits or Limits(), **options)
    return frames, [frame.time_s for frame in frames]


@pytest.fixture(scope="module")
def clip():
    return pan("coffee", 3, speed=0.3)


@pytest.mark.parametrize(("suffix", "codec", "muxer"), FORMATS + STREAMS)
def test_whole_file_gives_every_frame_on_time(tmp_path, clip, suffix, codec, muxer):
    path = write_video(tmp_path / f"a.{suffix}", clip, codec=codec, muxer=muxer)
    frames, times_s = read(path)
    assert times_s == pytest.approx(np.arange(len(clip)) / FPS, abs=0.002)
    assert (frames.duration_s, frames.partial_cause) == (pytest.approx(3, abs=0.002), None)

    _, thinned_s = read(path, max_gap_s=0.09)
    assert (thinned_s[0], thinned_s[-1]) == (0, pytest.approx(times_s[-1], abs=0.002))
    assert np.diff(thinned_s).max() <= 0.09


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("suffix", "codec", "muxer"), FORMATS)
def test_file_cut_short_is_partial(tmp_path, clip, suffix, codec, muxer, threads):
    path = write_video(tmp_path / f"a.{suffix}", clip, codec=codec, muxer=muxer)
    os.truncate(path, path.stat().st_size * 2 // 3)
    frames, times_s = read(path, threads=threads)
    assert frames.partial_cause
    assert 0 < len(times_s) < len(clip)


@pytest.mark.parametrize("suffix", ["mp4", "ts"])
def test_damage_is_reported_and_read_past(tmp_path, clip, suffix):
    path = write_video(tmp_path / f"a.{suffix}", clip)
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(2000))
    frames, times_s = read(path)
    assert "damaged" in frames.partial_cause
    assert times_s[-1] > 2.9


def test_recording_that_starts_between_key_pictures_is_whole(tmp_path, clip):
    def short_groups(stream):
        stream.codec_context.gop_size = 12

    path = write_video(tmp_path / "a.ts", clip, prepare=short_groups)
    path.write_bytes(path.read_bytes()[188 * 100 :])
    frames, times_s = read(path)
    assert (times_s[0], frames.partial_cause) == (0, None)


def test_thinning_leaves_frames_undecoded(tmp_path):
    path = write_video(tmp_path / "a.mp4", still("coffee", 2))
    assert len(read(path, max_gap_s=0.09)[1]) < 0.7 * 2 * FPS


def test_times_come_from_timestamps_and_start_at_zero(tmp_path):
    path = write_video(tmp_path / "a.mkv", [photo("coffee")] * 4, times_s=[10, 10.04, 11, 40])
    assert read(path)[1] == pytest.approx([0, 0.04, 1, 30])


def test_joined_recordings_keep_one_size_and_one_clock(tmp_path):
    parts = [write_video(tmp_path / f"{w}.ts", still("coffee", 1, (w, w // 2))) for w in (320, 160)]
    path = tmp_path / "joined.ts"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = Frames(path, Limits())
    assert {frame.bgr().shape for frame in frames} == {(160, 320, 3)}
    assert (frames.duration_s, frames.partial_cause) == (pytest.approx(2, abs=0.05), None)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "cannot be read"),
        (lambda path: path.touch(), "empty"),
        (os.mkfifo, "not a regular file"),
        (lambda path: path.write_text("Dear diary, " * 100), "not a video"),
        (write_sound, "sound only"),
        (lambda path: os.truncate(write_video(path, still("coffee", 1)), 3000), "cut short"),
    ],
)
def test_bad_file_names_its_cause(tmp_path, make, cause):
    make(tmp_path / "a.mp4")
    with pytest.raises(VideoError, match=cause):
        read(tmp_path / "a.mp4")


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_playlist_in_disguise_opens_no_other_file(tmp_path, monkeypatch, playlist):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "other.ts", still("coffee", 1))
    (tmp_path / "a.mp4").write_text(playlist)
    with pytest.raises(VideoError, match="not a video"):
        read(tmp_path / "a.mp4")


@pytest.mark.parametrize(("name", "value"), [("max_bytes", 100), ("max_pixels", 1000), ("max_duration_s", 1)])
def test_file_past_a_limit_is_refused_before_its_first_frame(tmp_path, name, value):
    path = write_video(tmp_path / "a.mp4", still("coffee", 2))
    with pytest.raises(VideoError, match=name):
        next(iter(Frames(path, Limits(**{name: value}))))


def test_limits_hold_where_the_header_is_silent(tmp_path):
    small, large = (write_video(tmp_path / f"{w}.h264", still("coffee", 8, (w, w))) for w in (64, 320))
    with pytest.raises(VideoError, match="max_duration_s"):
        read(small, Limits(max_duration_s=1))
    large.write_bytes(small.read_bytes() + large.read_bytes())
    with pytest.raises(VideoError, match="max_pixels"):
        read(large, Limits(max_pixels=10_000))


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_clock_that_leaps_a_day_makes_no_long_video(tmp_path, suffix):
    times_s = [number / FPS + 86_400 * (number >= 25) for number in range(50)]
    frames, read_s = read(write_video(tmp_path / f"a.{suffix}", still("coffee", 2), times_s=times_s))
    assert (len(read_s), frames.duration_s, frames.partial_cause) == (50, pytest.approx(2, abs=0.1), None)
