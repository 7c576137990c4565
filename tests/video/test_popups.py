import pytest

from tests import clips
from tests.video.test_frame_hashes import scanned


def test_an_inset_that_pops_up_has_a_keyframe(tmp_path):
    pictures = clips.pan("coffee", 2)
    assert not any(each.is_popup for each in scanned(tmp_path, pictures)[1])
    for picture in pictures[20:24]:
        picture[20:65, 30:110] = clips.photo("astronaut", (80, 45))

    _, keyframes = scanned(tmp_path, pictures)

    assert [each.time_s for each in keyframes if each.is_popup] == pytest.approx([0.84, 0.96], abs=0.05)


@pytest.mark.parametrize("start", [2, 20, 33])
@pytest.mark.parametrize("scene", ["coffee", "rocket", "chelsea"])
def test_an_inset_that_pops_up_over_a_fast_pan_has_a_keyframe(tmp_path, scene, start):
    pictures = clips.pan(scene, 2, speed=0.8)
    assert sum(each.is_popup for each in scanned(tmp_path, pictures)[1]) <= 1
    for picture in pictures[start : start + 8]:
        picture[20:80, 30:90] = clips.photo("astronaut", (60, 60))

    _, keyframes = scanned(tmp_path, pictures)

    assert any(each.is_popup and start <= round(each.time_s * 25) < start + 8 for each in keyframes)
