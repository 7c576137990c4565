"""Finding one sound in another, from arrays alone."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resight.vision.sound_alignment.comparison import lookup_in, plays_the_same, shared
from resight.vision.sound_alignment.finder import SoundHit, SoundSearch
from resight.vision.sound_alignment.triplets import windows
from tests import sounds
from tests.sounds import cut, peaks, song

SONG = song(1)
PEAKS = peaks(SONG)
EXCERPT = cut(SONG, 4, 12)


def found_in(samples, others=PEAKS):
    own = peaks(samples)
    return shared(own, others, windows(own))


@pytest.mark.parametrize(
    ("edited", "speed", "semitones"),
    [
        pytest.param(sounds.under_a_voice(EXCERPT), 1, 0, id="voice"),
        pytest.param(sounds.noisy(EXCERPT), 1, 0, id="noise"),
        pytest.param(sounds.in_a_room(EXCERPT), 1, 0, id="room"),
        pytest.param(np.column_stack([EXCERPT, -EXCERPT]), 1, 0, id="opposite phase"),
        pytest.param(EXCERPT / 100, 1, 0, id="quiet"),
        pytest.param(sounds.on_tape(EXCERPT, 0.8), 0.8, -3.9, id="slowed"),
        pytest.param(sounds.on_tape(EXCERPT, 1.5), 1.5, 7, id="much faster"),
        pytest.param(sounds.under_a_voice(sounds.on_tape(EXCERPT, 1.25)), 1.25, 3.9, id="faster, voice"),
        pytest.param(cut(song(1, speed=1.25), 3.2, 9.6), 1.25, 0, id="tempo"),
        pytest.param(cut(song(1, semitones=-3), 4, 12), 1, -3, id="pitch"),
        pytest.param(sounds.on_tape(EXCERPT, 2), 2, 12, id="twice the speed"),
        pytest.param(cut(song(1, speed=2), 2, 6), 2, 0, id="twice the tempo"),
        pytest.param(cut(song(1, speed=0.5), 8, 24), 0.5, 0, id="half the tempo"),
    ],
)
def test_an_edited_excerpt_is_found_with_its_seconds_and_its_change(edited, speed, semitones):
    [segment] = found_in(edited)
    assert (segment.other_start_s, segment.other_end_s) == pytest.approx((4, 12), abs=0.7)
    assert (segment.start_s, segment.end_s) == pytest.approx((0, 8 / speed), abs=0.7)
    assert segment.speed == pytest.approx(speed, abs=0.01)
    assert 12 * segment.pitch == pytest.approx(semitones, abs=0.2)


def test_songs_with_one_beat_scale_and_instrument_share_nothing():
    assert not [segment for seed in range(2, 10) for segment in found_in(song(seed))]


def test_two_excerpts_among_other_music_are_two_segments():
    medley = np.concatenate([cut(SONG, 10, 15), cut(song(2), 0, 9), cut(SONG, 1, 6)])
    spans = [(each.start_s, each.end_s, each.other_start_s) for each in found_in(medley)]
    assert np.array(spans) == pytest.approx(np.array([(0, 5, 10), (14, 19, 1)]), abs=0.6)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(-0.35, 0.35), st.floats(-0.35, 0.35), st.floats(0, 10_000))
def test_any_line_between_two_clocks_is_recovered(speed, pitch, delay_s):
    if speed * pitch < -0.02:  # faster and lower, or slower and higher, is rare and is not sought
        pitch = -pitch
    moved = PEAKS.copy()
    moved["time_s"], moved["octave"] = PEAKS["time_s"] / 2**speed + delay_s, PEAKS["octave"] + pitch
    [segment] = shared(moved, PEAKS, windows(moved)[-4:])
    assert (segment.speed, segment.pitch) == pytest.approx((2**speed, pitch), abs=0.005)
    assert segment.other_s(delay_s) == pytest.approx(0, abs=0.05)


def test_no_number_of_strong_matches_crowds_out_a_weak_one():
    weak = peaks(sounds.under_a_voice(SONG))
    strong_hits, weak_hits = lookup_in(PEAKS), lookup_in(weak)

    def lookup(queries, limit):
        for strong, faint in zip(strong_hits(queries, limit), weak_hits(queries, limit), strict=True):
            hits = [SoundHit(key, each.window, each.shared) for each in strong for key in range(30)]
            hits += [SoundHit("weak", each.window, each.shared) for each in faint]
            yield sorted(hits, key=lambda hit: -hit.shared)[:limit]

    search = SoundSearch(
        peaks(cut(SONG, 6, 11)),
        lambda *asked: list(lookup(*asked)),
        lambda key: weak if key == "weak" else PEAKS,
    )
    search.search(0)
    assert search.segments.keys() == {"weak", *range(30)}


def test_two_episodes_with_one_intro_are_not_the_same_sound_but_an_excerpt_is():
    one, other = (np.concatenate([cut(SONG, 0, 7), song(seed)]) for seed in (2, 3))
    assert not plays_the_same(peaks(one), peaks(other))
    assert plays_the_same(peaks(one), peaks(cut(one, 12, 20)))
