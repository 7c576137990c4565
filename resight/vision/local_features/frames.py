"""Gives some of a video's keyframes their local features."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from resight.errors import StoreError
from resight.models.arrays import Array
from resight.settings.search import FeatureSettings
from resight.video.results import Keyframe
from resight.vision.local_features.features import Features, extract


@dataclass(frozen=True, slots=True)
class Frame:
    """A keyframe that has local features."""

    time_s: float
    shot: int
    features: Features


def choose_frames(
    times_s: Sequence[float], shots: Sequence[int], settings: FeatureSettings, popups: Sequence[int] = ()
) -> list[int]:
    """Which of a video's keyframes to describe: the nearest to the middle of each stretch of a shot.

    The keyframes numbered in `popups` are described too, each in place of any that follows it closely.
    """
    times, chosen = np.asarray(times_s), []
    for members in np.split(np.arange(len(times)), np.flatnonzero(np.diff(shots)) + 1):
        if len(members):
            own = times[members]
            count = max(1, round((own[-1] - own[0]) / settings.gap_s))
            middles = own[0] + (np.arange(count) + 0.5) * (own[-1] - own[0]) / count
            chosen += np.unique(np.interp(middles, own, members).round()).astype(int).tolist()
    kept = set(chosen)
    for popup in popups:
        stop = int(np.searchsorted(times, times[popup] + settings.gap_s / 2))
        kept.difference_update(number for number in range(popup, stop) if shots[number] == shots[popup])
    return sorted(kept.union(popups))


def describe_frames(keyframes: Iterable[Keyframe], settings: FeatureSettings) -> Iterator[Frame]:
    """Describe each keyframe given, which should be those that `choose_frames` names."""
    for keyframe in keyframes:
        yield Frame(keyframe.time_s, keyframe.shot, extract(decoded(keyframe), settings))


def decoded(keyframe: Keyframe, mode: int = cv2.IMREAD_GRAYSCALE) -> Array:
    pixels = cv2.imdecode(np.frombuffer(keyframe.jpeg, np.uint8), mode)
    if pixels is None:
        raise StoreError(f"the stored keyframe at {keyframe.time_s:.2f} s is damaged")
    return pixels
