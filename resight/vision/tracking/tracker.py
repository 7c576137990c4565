"""Links one shot's detections into tracklets, as DeepSort does, with CPSN for appearance."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import lap  # SciPy's assignment takes a hundred times as long to import
import numpy as np

from resight.models.arrays import Array, Map, unit
from resight.models.heads import Heads
from resight.settings.vision import TrackingSettings
from resight.vision.detection.detections import Detections
from resight.vision.tracking import cpsn
from resight.vision.tracking.motion import STILL, KalmanFilter, camera_motion
from resight.vision.tracking.stitching import Track, stitch
from resight.vision.tracking.tracklets import Tracklet

_CAMERA_STAGE = 3
_COLOUR_MEMORY = 0.7


@dataclass(eq=False)
class _Live:
    """A track that may yet go on."""

    track: Track
    in_scene: KalmanFilter
    on_screen: KalmanFilter
    """A camera may sweep past an object or follow it, so its motion is predicted both ways."""
    gallery: deque[Array]
    colours: Array
    last_keyframe: int


class Tracker:
    """Takes the keyframes of one shot, in order."""

    def __init__(self, settings: TrackingSettings, heads: Heads) -> None:
        self._settings, self._heads = settings, heads
        self._times_s: list[float] = []
        self._live: list[_Live] = []
        self._tracks: list[Track] = []
        self._previous: tuple[Map, Array] | None = None

    def add(self, time_s: float, detections: Detections, maps: Mapping[int, Map], colours: Array) -> None:
        settings, keyframe = self._settings, len(self._times_s)
        self._predict(time_s, maps[_CAMERA_STAGE])
        looks = cpsn.projected(cpsn.appearances(maps, detections.boxes, settings.cpsn), self._heads)
        credible = detections.scores >= settings.start_score
        leaders = np.unique(detections.classes.argmax(1), return_index=True)[1]
        credible[leaders] |= detections.scores[leaders] >= settings.leader_score
        owners = self._match(detections, looks, colours)
        for number, (box, score) in enumerate(zip(detections.boxes, detections.scores.tolist(), strict=True)):
            look, colour = looks[number].copy(), colours[number].copy()
            seen = Track(
                {keyframe: box},
                [score],
                int(credible[number]),
                detections.classes[number] * score,
                colour,
                look,
            )
            if live := owners.get(number):
                live.track.absorb(seen)
                live.in_scene.update(box)
                live.on_screen.update(box)
                live.gallery.append(look)
                live.colours = unit(_COLOUR_MEMORY * live.colours + (1 - _COLOUR_MEMORY) * colour)
                live.last_keyframe = keyframe
            elif credible[number]:
                motions = KalmanFilter(box, settings.motion), KalmanFilter(box, settings.motion)
                self._live.append(
                    _Live(seen, *motions, deque([look], settings.cpsn.gallery), colour, keyframe)
                )
                self._tracks.append(seen)
        self._times_s.append(time_s)
        self._previous = maps[_CAMERA_STAGE], detections.boxes[credible]

    def tracklets(self, shot: int, labels: Mapping[int, str]) -> Iterator[Tracklet]:
        """The tracks that earned belief: DeepSort's confirmation, judged with hindsight."""
        settings, times_s = self._settings, np.array(self._times_s)
        for track in stitch(self._tracks, times_s, settings):
            score = float(np.mean(track.scores))
            seen_enough = len(track.scores) > 1 or len(times_s) <= 2 or score >= settings.lone_score
            if seen_enough and track.credible >= settings.credible_share * len(track.scores):
                yield Tracklet(shot, labels[int(track.classes.argmax())], score, *track.path(times_s))

    def _predict(self, time_s: float, feature_map: Map) -> None:
        self._live = [live for live in self._live if self._may_go_on(live, time_s)]
        if self._live and self._previous:
            camera = camera_motion(self._previous[0], feature_map, self._previous[1])
            for live in self._live:
                live.in_scene.predict(time_s - self._times_s[-1], camera)
                live.on_screen.predict(time_s - self._times_s[-1], STILL)

    def _may_go_on(self, live: _Live, time_s: float) -> bool:
        """A young track is tentative: it may be missed only as often as it was seen."""
        missed = len(self._times_s) - 1 - live.last_keyframe
        unseen_s = time_s - self._times_s[live.last_keyframe]
        return not missed or (unseen_s <= self._settings.life_s and missed <= len(live.track.boxes))

    def _match(self, detections: Detections, looks: Array, colours: Array) -> dict[int, _Live]:
        """The track that each detection continues. A pair's gain is a log-odds; their sum is maximised."""
        settings, boxes = self._settings, detections.boxes
        if not self._live or not len(detections):
            return {}
        surprise = [
            np.minimum(one.in_scene.surprise(boxes), one.on_screen.surprise(boxes)) for one in self._live
        ]
        classes = unit(np.sqrt([live.track.classes for live in self._live]))
        same_colour = np.array([live.colours for live in self._live]) @ colours.T
        gain = (
            settings.surprise_limit
            - np.array(surprise)
            - settings.class_weight * (1 - classes @ np.sqrt(detections.classes).T)
            - settings.weakness_weight * (1 - detections.scores)
            + settings.colour_weight * (same_colour - settings.neutral_colour)
        )
        if settings.cpsn.enabled:
            self._weigh_appearance(gain, looks)
        _, _, rows = lap.lapjv(-gain.clip(0), extend_cost=True)
        return {
            column: self._live[row] for column, row in enumerate(rows) if row >= 0 and gain[row, column] > 0
        }

    def _weigh_appearance(self, gain: Array, looks: Array) -> None:
        """Only for the pairs that a perfect likeness could save."""
        settings = self._settings.cpsn
        for row, live in zip(gain, self._live, strict=True):
            near = np.flatnonzero(row + settings.weight * (1 - settings.neutral) > 0)
            if len(near):
                likeness = [cpsn.similarity(looks[near], past[None], settings) for past in live.gallery]
                row[near] += settings.weight * (np.max(likeness, axis=0) - settings.neutral)
