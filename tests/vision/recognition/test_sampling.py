from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from resight.v1.analysis_pb2 import Keyframe, Shot
from resight.vision.recognition.sampling import INTERVAL_S, Sample, sample_keyframes, without_repeats
from tests import clips


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.lists(
        st.lists(st.tuples(st.floats(0.05, 2), st.booleans()), min_size=1, max_size=30),
        min_size=1,
        max_size=4,
    )
)
def test_samples_cover_every_shot_once_and_are_few(gaps_of_shots):
    shots, keyframes, time_s = [], [], 0.0
    for number, gaps in enumerate(gaps_of_shots):
        shots.append(Shot(start_s=time_s))
        for gap_s, is_popup in gaps:
            keyframes.append(Keyframe(time_s=time_s, shot=number, is_popup=is_popup))
            time_s += gap_s
        shots[-1].end_s = time_s

    samples = list(sample_keyframes(shots, keyframes))
    assert (samples[0].start_s, samples[-1].end_s) == (0, time_s)
    assert all(
        one.end_s == other.start_s and one.keyframe < other.keyframe for one, other in pairwise(samples)
    )
    assert all(each.start_s <= keyframes[each.keyframe].time_s < each.end_s for each in samples)
    assert {keyframes[each.keyframe].shot for each in samples} == set(range(len(shots)))
    assert len(samples) <= 2 * time_s / INTERVAL_S + 3 * len(shots)


def test_a_pop_up_between_two_samples_is_taken():
    keyframes = [Keyframe(time_s=step / 4, is_popup=step == 4) for step in range(8)]
    assert [each.keyframe for each in sample_keyframes([Shot(end_s=2)], keyframes)] == [2, 4, 6]


def test_noise_is_a_repeat_and_a_small_new_thing_is_not():
    photo = clips.photo("coffee", (640, 480))
    noisy = np.clip(photo + np.random.default_rng(0).normal(0, 8, photo.shape), 0, 255).astype(np.uint8)
    marked = photo.copy()
    marked[100:148, 200:264] = 0
    assert kept([photo, noisy, noisy, marked]) == [True, False, False, True]


def test_a_drift_is_sampled_half_as_often_unless_it_is_sudden():
    shades = [np.full((32, 32, 3), 30 * step, np.uint8) for step in range(5)]
    assert kept(shades) == [True, False, True, False, True]
    assert all(kept(shades, is_sudden=True))


def kept(pictures, is_sudden=False):
    samples = [Sample(0, 0, 1, is_sudden)] * len(pictures)
    return [each is not None for each in without_repeats(samples, pictures)]
