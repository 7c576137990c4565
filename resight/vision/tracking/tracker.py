"""Links one shot's detections into tracklets, as DeepSort does, with CPSN for appearance."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

import lap  # SciPy's assignment takes a hundred times as long to import
import numpy as np

from resight.models.arrays import Array, Map, unit
from resight.models.heads import Heads
from resight.settings.vision import TrackingSettings
from resight.vision.detection.detections import Detections
from resight.vision.tracking import cpsn
from resight.vision.tracking.colours import colour_evidence
from resight.vision.tracking.labels import is_sure
from resight.vision.tracking.motion import STILL, KalmanFilter, camera_motion
from resight.vision.tracking.stitching import CLASS_WEIGHT, Track, stitch
from resight.vision.tracking.tracklets import Tracklet

START_SCORE = 0.85
"""From this score a detection may start a track."""
LEADER_SCORE = 0.5
"""The best detection of a class may start one from this score, as a detector seldom invents the first."""
CREDIBLE_SHARE = 0.4
"""This share of a track's detections must be fit to start one. Higher drops faint tracks."""
LONE_SCORE = 0.95
"""A track needs this score if only one keyframe shows it."""
MAX_AGE_S = 2.0
"""An unseen track waits this long. Longer bridges more occlusions, and joins more strangers."""
SURPRISE_LIMIT = 10
"""A move may be this unlikely, in log-odds, and still continue a track."""
WEAKNESS_WEIGHT = 7
"""A detection of no score counts these log-odds against a match, so tracks prefer sure ones."""
COLOUR_WEIGHT = 17
"""A unit of similarity between colours is worth these log-odds."""
GALLERY_SIZE = 3
"""CPSN compares a detection with this many of a track's last appearances."""

_CAMERA_STAGE = 3
_COLOUR_MEMORY = 0.7
"""A track keeps this share of its colours when it takes a new detection."""


@dataclass(eq=False)
class _LiveTrack:
    """This is a track that may yet go on."""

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
        self._live: list[_LiveTrack] = []
        self._tracks: list[Track] = []
        self._previous: tuple[Map, Array] | None = None

    def add(self, time_s: float, detections: Detections, maps: Mapping[int, Map], colours: Array) -> None:
        settings, keyframe = self._settings, len(self._times_s)
        self._predict(time_s, maps[_CAMERA_STAGE])
        cells = cpsn.projected(cpsn.appearances(maps, detections.boxes, settings.cpsn), self._heads)
        credible = detections.scores >= START_SCORE
        leaders = np.unique(detections.classes.argmax(1), return_index=True)[1]
        credible[leaders] |= detections.scores[leaders] >= LEADER_SCORE
        owners = self._match(detections, cells, colours)
        for number, (box, score) in enumerate(zip(detections.boxes, detections.scores.tolist(), strict=True)):
            own_cells, colour = cells[number].copy(), colours[number].copy()
            seen = Track(
                {keyframe: box},
                [score],
                int(credible[number]),
                detections.classes[number] * score,
                colour,
                own_cells,
            )
            if live := owners.get(number):
                live.track.absorb(seen)
                live.in_scene.update(box)
                live.on_screen.update(box)
                live.gallery.append(own_cells)
                live.colours = unit(_COLOUR_MEMORY * live.colours + (1 - _COLOUR_MEMORY) * colour)
                live.last_keyframe = keyframe
            elif credible[number]:
                motions = KalmanFilter(box), KalmanFilter(box)
                self._live.append(
                    _LiveTrack(seen, *motions, deque([own_cells], GALLERY_SIZE), colour, keyframe)
                )
                self._tracks.append(seen)
        self._times_s.append(time_s)
        self._previous = maps[_CAMERA_STAGE], detections.boxes[credible]

    def tracklets(
        self, shot: int, labels: Mapping[int, str], span_s: tuple[float, float] | None = None
    ) -> dict[Tracklet, Track]:
        """Return the confirmed tracks. DeepSort's confirmation is judged here with hindsight.

        `span_s` holds the shot's first and last times, if the keyframes that were added do not reach them.
        """
        confirmed = {}
        settings, times_s = self._settings, np.array(self._times_s)
        span_s = span_s or (self._times_s[0], self._times_s[-1])
        for track in stitch(self._tracks, times_s, settings):
            score = float(np.mean(track.scores))
            seen_enough = len(track.scores) > 1 or len(times_s) <= 2 or score >= LONE_SCORE
            if seen_enough and track.credible >= CREDIBLE_SHARE * len(track.scores):
                is_doubtful = not is_sure(track.classes, track.scores, len(times_s))
                label = labels[int(track.classes.argmax())]
                confirmed[Tracklet(shot, label, score, *track.path(times_s, span_s), is_doubtful)] = track
        return confirmed

    def sees_again(self, maps: Mapping[int, Map]) -> bool:
        """Tell whether another keyframe shows the background of the last one that was added."""
        return self._camera(maps[_CAMERA_STAGE]) is not None

    def _camera(self, feature_map: Map) -> Array | None:
        return camera_motion(self._previous[0], feature_map, self._previous[1]) if self._previous else None

    def _predict(self, time_s: float, feature_map: Map) -> None:
        self._live = [live for live in self._live if self._may_go_on(live, time_s)]
        if self._live:
            camera = self._camera(feature_map)
            for live in self._live:
                live.in_scene.predict(time_s - self._times_s[-1], STILL if camera is None else camera)
                live.on_screen.predict(time_s - self._times_s[-1], STILL)

    def _may_go_on(self, live: _LiveTrack, time_s: float) -> bool:
        """A young track is tentative: it may be missed only as often as it was seen."""
        missed = len(self._times_s) - 1 - live.last_keyframe
        unseen_s = time_s - self._times_s[live.last_keyframe]
        return not missed or (unseen_s <= MAX_AGE_S and missed <= len(live.track.boxes))

    def _match(self, detections: Detections, cells: Array, colours: Array) -> dict[int, _LiveTrack]:
        """Find the track that each detection continues. It maximises the sum of the pairs' log-odds."""
        settings, boxes = self._settings, detections.boxes
        if not self._live or not len(detections):
            return {}
        surprise = [
            np.minimum(one.in_scene.surprise(boxes), one.on_screen.surprise(boxes)) for one in self._live
        ]
        classes = unit(np.sqrt([live.track.classes for live in self._live]))
        gain = (
            SURPRISE_LIMIT
            - np.array(surprise)
            - CLASS_WEIGHT * (1 - classes @ np.sqrt(detections.classes).T)
            - WEAKNESS_WEIGHT * (1 - detections.scores)
            + COLOUR_WEIGHT * colour_evidence(np.array([live.colours for live in self._live]), colours)
        )
        if settings.cpsn.enabled:
            self._weigh_appearance(gain, cells)
        _, _, rows = lap.lapjv(-gain.clip(0), extend_cost=True)
        return {
            column: self._live[row] for column, row in enumerate(rows) if row >= 0 and gain[row, column] > 0
        }

    def _weigh_appearance(self, gain: Array, cells: Array) -> None:
        """Add CPSN's gain, but only to the pairs that a perfect similarity could save."""
        settings = self._settings.cpsn
        for row, live in zip(gain, self._live, strict=True):
            near = np.flatnonzero(row + settings.weight * (1 - settings.neutral) > 0)
            if len(near):
                similarities = [cpsn.similarity(cells[near], past[None], settings) for past in live.gallery]
                row[near] += settings.weight * (np.max(similarities, axis=0) - settings.neutral)
