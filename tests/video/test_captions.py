import cv2
import numpy as np

from tests.clips import FPS, still


def test_a_thin_caption_that_fades_in_and_out_between_two_keyframes_gets_its_own(scan_clip):
    clip = still("rocket", 1.8, (640, 360))
    captioned = cv2.putText(
        clip[0].copy(), "Visit example.com", (30, 60), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,) * 3
    )
    for number, opacity in enumerate(np.interp(range(16), [0, 4, 11, 15], [0, 1, 1, 0]), start=15):
        clip[number] = cv2.addWeighted(captioned, opacity, clip[number], 1 - opacity, 0)
    _, keyframes = scan_clip(clip)
    assert any(19 <= each.time_s * FPS <= 26 for each in keyframes)
    assert len(keyframes) <= 4
