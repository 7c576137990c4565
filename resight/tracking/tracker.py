"""Links one shot's detections into tracklets, as DeepSort does, with CPSN for appearance."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from resight.detection.boxes import clipped
from resight.detection.detections import Detections
from resight.models.arrays import Array
from resight.settings.vision import TrackingSettings
from resight.tracking import cpsn
from resight.tracking.camera import camera_motion
from resight.tracking.motion import Motion
from resight.tracking.tracklets import Tracklet

_CAMERA_STAGE = 3


@dataclass(eq=False)
class _Track:
    motion: Motion
    classes: Array
    """The sum of its detections' class probabilities."""
    appearances: deque[Array]
    keyframes: list[int] = field(default_factory=list)
    boxes: list[Array] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)


class Tracker:
    """Takes the keyframes of one shot, in order."""

    def __init__(self, settings: TrackingSettings) -> None:
        self._settings = settings
        self._times_s: list[float] = []
        self._live: list[_Track] = []
        self._tracks: list[_Track] = []
        self._previous: tuple[Array, Array] | None = None

    def add(self, time_s: float, detections: Detections, maps: Mapping[int, Array]) -> None:
        settings = self._settings
        self._predict(time_s, maps[_CAMERA_STAGE])
        looks = cpsn.appearances(maps, detections.boxes, settings.cpsn) if settings.cpsn.enabled else None
        owners = self._match(detections, looks)
        for number, (box, score) in enumerate(zip(detections.boxes, detections.scores.tolist(), strict=True)):
            if track := owners.get(number):
                track.motion.update(box)
            elif score >= settings.start_score:
                track = self._start(box, detections.classes.shape[1])
            else:
                continue
            track.classes += detections.classes[number] * score
            track.keyframes.append(len(self._times_s))
            track.boxes.append(box)
            track.scores.append(score)
            if looks is not None:
                track.appearances.append(looks[number].copy())
        self._times_s.append(time_s)
        self._previous = maps[_CAMERA_STAGE], detections.boxes[detections.scores >= settings.start_score]

    def tracklets(self, shot: int, labels: Mapping[int, str]) -> Iterator[Tracklet]:
        """The tracks that earned belief: DeepSort's confirmation, judged with hindsight."""
        for track in self._tracks:
            score = float(np.mean(track.scores))
            seen_enough = (
                len(track.scores) > 1 or len(self._times_s) <= 2 or score >= self._settings.lone_score
            )
            if seen_enough and score >= self._settings.keep_score:
                yield Tracklet(shot, labels[int(track.classes.argmax())], score, *self._extended(track))

    def _start(self, box: Array, classes: int) -> _Track:
        gallery: deque[Array] = deque(maxlen=self._settings.cpsn.gallery)
        track = _Track(Motion(box, self._settings.motion), np.zeros(classes, np.float32), gallery)
        self._live.append(track)
        self._tracks.append(track)
        return track

    def _predict(self, time_s: float, feature_map: Array) -> None:
        for track in self._live[:]:
            missed = len(self._times_s) - 1 - track.keyframes[-1]
            unseen_s = time_s - self._times_s[track.keyframes[-1]]
            # A track seen once is tentative, and has one more chance.
            if missed and (unseen_s > self._settings.life_s or missed > len(track.keyframes)):
                self._live.remove(track)
                track.appearances.clear()
        if self._live and self._previous:
            camera = camera_motion(self._previous[0], feature_map, self._previous[1])
            for track in self._live:
                track.motion.predict(time_s - self._times_s[-1], camera)

    def _match(self, detections: Detections, looks: Array | None) -> dict[int, _Track]:
        """The track that each detection continues. A pair's gain is a log-odds; their sum is maximised."""
        settings = self._settings
        if not self._live or not len(detections):
            return {}
        surprise = np.array([track.motion.surprise(detections.boxes) for track in self._live])
        classes = np.array([track.classes / track.classes.sum() for track in self._live])
        gain = (
            settings.surprise_limit
            - surprise
            - settings.class_weight * (1 - np.sqrt(classes) @ np.sqrt(detections.classes).T)
            - settings.weakness_weight * (1 - detections.scores)
        )
        if looks is not None:
            self._weigh_appearance(gain, looks)
        pairs = zip(*linear_sum_assignment(gain.clip(0), maximize=True), strict=True)
        return {int(column): self._live[row] for row, column in pairs if gain[row, column] > 0}

    def _weigh_appearance(self, gain: Array, looks: Array) -> None:
        """Only for the pairs that a perfect likeness could save."""
        settings = self._settings.cpsn
        for row, track in zip(gain, self._live, strict=True):
            near = np.flatnonzero(row + settings.weight * (1 - settings.neutral) > 0)
            if len(near):
                likeness = [cpsn.similarity(looks[near], past[None], settings) for past in track.appearances]
                row[near] += settings.weight * (np.max(likeness, axis=0) - settings.neutral)

    def _extended(self, track: _Track) -> tuple[Array, Array]:
        """An object came and went somewhere between two keyframes: halfway is the best guess."""
        times_s, boxes = [self._times_s[number] for number in track.keyframes], list(track.boxes)
        for end, inner, beyond in ((0, 1, track.keyframes[0] - 1), (-1, -2, track.keyframes[-1] + 1)):
            if 0 <= beyond < len(self._times_s):
                step_s = (self._times_s[beyond] - times_s[end]) / 2
                box = boxes[end].copy()
                if len(track.boxes) > 1:
                    drift = (boxes[end] - boxes[inner])[:2] + (boxes[end] - boxes[inner])[2:] / 2
                    box[:2] += drift * min(step_s / (times_s[end] - times_s[inner]), 0.5)
                place = len(boxes) if end else 0
                times_s.insert(place, times_s[end] + step_s)
                boxes.insert(place, box)
        return np.array(times_s), clipped(np.array(boxes))
