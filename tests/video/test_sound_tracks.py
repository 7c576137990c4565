"""Decoding every sound track of a file, its peaks, and cutting a stretch to play."""

import io

import av
import numpy as np
import pytest

from resight.errors import VideoError
from resight.settings.video import Limits
from resight.video.clips import cut
from resight.video.results import Excerpt
from resight.video.sound_peaks import PeakFinder, read_peaks
from resight.video.sound_tracks import is_sound_file, listen
from resight.vision.sound_alignment.comparison import is_audible, shared
from resight.vision.sound_alignment.triplets import windows
from tests import sounds
from tests.sounds import song

SONG = sounds.cut(song(1), 0, 6)


def delay_of(track, samples=SONG):
    """The second of a track at which a sound begins."""
    peaks = read_peaks(track.peaks)
    [segment] = shared(peaks, sounds.peaks(samples), windows(peaks))
    return -segment.other_s(0)


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [("a.mp3", "mp3", 44100), ("a.opus", "libopus", 48000), ("a.aiff", "pcm_s16be", 22050)],
)
def test_a_sound_file_is_read_whatever_its_codec(tmp_path, name, codec, rate):
    path = sounds.write(tmp_path / name, SONG, codec=codec, rate=rate)
    sound = listen(path, Limits())
    assert is_sound_file(path, Limits())
    assert sound.partial_cause is None
    assert delay_of(*sound.tracks) == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_every_track_is_read_on_the_clock_of_the_picture(tmp_path, name):
    other = sounds.cut(song(2), 0, 6)
    path = sounds.video(tmp_path / name, other, SONG, delay_s=2)
    first, second = listen(path, Limits()).tracks
    assert not is_sound_file(path, Limits())
    assert (delay_of(first, other), delay_of(second)) == pytest.approx((2, 2), abs=0.1)
    assert second.name == "sound track 2"


def test_sound_that_an_edit_list_hides_is_read_too(tmp_path):
    path = sounds.write(tmp_path / "a.m4a", np.concatenate([SONG, song(2)]), delay_s=-6)
    shown, whole = listen(path, Limits()).tracks
    assert delay_of(shown, song(2)) == pytest.approx(0, abs=0.1)
    assert whole.is_hidden
    assert delay_of(whole) == pytest.approx(0, abs=0.1)


def test_sound_that_changes_its_rate_part_way_is_read_on(tmp_path):
    parts = [
        sounds.write(tmp_path / f"{rate}.aac", each, rate=rate)
        for rate, each in ((16000, song(2)), (44100, SONG))
    ]
    (path := tmp_path / "joined.aac").write_bytes(b"".join(part.read_bytes() for part in parts))
    sound = listen(path, Limits())
    assert sound.partial_cause is None
    assert delay_of(*sound.tracks) == pytest.approx(16, abs=0.3)


def test_sound_that_cannot_be_read_is_named(tmp_path):
    unknown = sounds.with_unknown_codec(tmp_path / "a.mkv", SONG)
    assert "sound track 1 was not wholly examined: its codec" in listen(unknown, Limits()).partial_cause
    two = sounds.video(tmp_path / "a.mp4", SONG, SONG)
    assert "max_tracks is 1" in listen(two, Limits(max_tracks=1)).partial_cause
    assert "max_duration_s is 3" in listen(two, Limits(max_duration_s=3)).partial_cause
    content = bytearray(two.read_bytes())
    content[5000:25000] = np.random.default_rng(0).bytes(20000)
    two.write_bytes(content)
    assert "damaged near" in listen(two, Limits()).partial_cause


@pytest.mark.parametrize(
    "samples", [sounds.silence(8), sounds.hum(8), sounds.hum(8, 4)], ids=["silence", "buzz", "hum"]
)
def test_silence_and_hum_are_nothing_to_recognise(tmp_path, samples):
    [track] = listen(sounds.write(tmp_path / "a.m4a", samples), Limits()).tracks
    assert not is_audible(read_peaks(track.peaks))


def test_peaks_do_not_depend_on_how_the_sound_arrives_or_on_bad_samples_elsewhere():
    finder, samples = PeakFinder(), sounds.stereo(song(1))
    for piece in np.array_split(samples, 37):
        finder.add(piece)
    assert finder.finish().tobytes() == sounds.peaks(song(1)).tobytes()
    spoilt = sounds.peaks(np.concatenate([song(1), [np.nan, np.inf]]))
    assert spoilt[:200].tobytes() == sounds.peaks(song(1))[:200].tobytes()


@pytest.mark.parametrize("start_s", [2, 11])
def test_a_stretch_is_cut_with_its_pictures_and_the_chosen_sound(tmp_path, start_s):
    pictures = [np.full((48, 64, 3), 3 * number, np.uint8) for number in range(16 * sounds.FPS)]
    path = sounds.write(tmp_path / "a.mp4", song(2), song(1), pictures=pictures)
    content = cut(path, Limits(), Excerpt(start_s, start_s + 4, "sound track 2"), lambda: None)
    with av.open(io.BytesIO(content)) as container:
        levels = [
            (frame.to_ndarray(format="bgr24").mean()) / 3 / sounds.FPS for frame in container.decode(video=0)
        ]
    assert (levels[0], levels[-1]) == pytest.approx((start_s, start_s + 3.8), abs=0.5)
    (clip := tmp_path / "clip.mp4").write_bytes(content)
    assert delay_of(*listen(clip, Limits()).tracks, song(1)) == pytest.approx(-start_s, abs=0.05)


def test_a_file_that_is_no_video_cannot_be_cut(tmp_path):
    (path := tmp_path / "a.mp4").write_text("ffconcat version 1.0")
    with pytest.raises(VideoError, match="not a video"):
        cut(path, Limits(), Excerpt(0, 1), lambda: None)
