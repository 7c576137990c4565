"""Effects that short-video apps lay over footage. Each takes a picture and its time in seconds."""

import cv2
import numpy as np

from tests.clips import FPS


def under(effect, clip):
    return [effect(picture, index / FPS) for index, picture in enumerate(clip)]


def with_trails(clip, frames=6):
    """Each picture becomes the mean of the last few."""
    return [
        np.mean(clip[max(end - frames, 0) : end], axis=0).astype(np.uint8) for end in range(1, len(clip) + 1)
    ]


def with_hues_turned(picture, degrees):
    hsv = cv2.cvtColor(picture, cv2.COLOR_RGB2HSV_FULL)
    hsv[..., 0] += np.uint8(round(degrees * 256 / 360) % 256)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL)


def lit(picture, gains):
    return (picture * np.asarray(gains)).clip(0, 255).astype(np.uint8)


def with_channels_split(picture, down, across):
    first, middle, last = cv2.split(picture)
    return cv2.merge(
        [np.roll(first, (down, across), (0, 1)), middle, np.roll(last, (-down, -across), (0, 1))]
    )


def turning_hues(picture, time_s):
    return with_hues_turned(picture, 110 * time_s)


def leaping_hues(picture, time_s):
    return with_hues_turned(picture, 100 * int(2 * time_s))


def stage_lights(picture, time_s):
    return lit(picture, [(1.2, 0.6, 0.5), (0.5, 0.6, 1.2), (0.6, 1.1, 0.6)][int(2 * time_s) % 3])


def pulsing_light(picture, time_s):
    return lit(picture, 0.9 + 0.65 * np.sin(4 * time_s))


def strobe(picture, time_s):
    return lit(picture, 1.2 if int(5 * time_s) % 2 else 0.4)


def grey_by_turns(picture, time_s):
    return picture[..., [1, 1, 1]] if int(1.5 * time_s) % 2 else picture


def glitch(picture, time_s):
    return with_channels_split(picture, 1, 4) if int(3 * time_s) % 2 else picture


EFFECTS = [turning_hues, leaping_hues, stage_lights, pulsing_light, strobe, grey_by_turns, glitch]
