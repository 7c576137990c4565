"""The tracklets stage: detect with TIFN, link with CPSN."""

import threading
from collections.abc import Iterator, Sequence
from itertools import groupby

from resight.consumers.vision_messages import decode_picture, tracklet_message
from resight.detection.effort import LAG, Effort
from resight.detection.tifn import Tifn
from resight.models.arrays import Picture
from resight.models.detector import Detector, Encoding
from resight.models.heads import load_heads
from resight.models.parallel import map_ahead
from resight.settings import Settings
from resight.storage.blobs import Blobs
from resight.storage.keyframes import read_keyframes
from resight.tracking.colours import colours
from resight.tracking.tracker import Tracker
from resight.tracking.tracklets import Tracklet
from resight.v1.analysis_pb2 import Keyframe, Shots, Tracklets


class TrackletsStage:
    """Safe to share between threads."""

    def __init__(self, settings: Settings, blobs: Blobs) -> None:
        self._settings, self._blobs = settings, blobs
        self._loading = threading.Lock()
        self._detector: Detector | None = None

    def prepare(self) -> Detector:
        """Load the detector, if that has not been done. The first time on a machine takes a minute."""
        load_heads(self._settings.trained)
        with self._loading:
            self._detector = self._detector or Detector(self._settings.detection, self._settings.inference)
            return self._detector

    def __call__(self, shots: Shots) -> Tracklets:
        if shots.upload.delete:
            return Tracklets(upload=shots.upload)
        return Tracklets(
            upload=shots.upload,
            media=shots.media,
            shots=shots.shots,
            keyframes=shots.keyframes,
            tracklets=map(tracklet_message, self._track(shots.keyframes)),
        )

    def _track(self, keyframes: Sequence[Keyframe]) -> Iterator[Tracklet]:
        detector, settings = self.prepare(), self._settings
        tifn, effort = Tifn(detector, settings.detection), Effort(settings.detection)

        def encode(job: tuple[Keyframe, bytes, int]) -> tuple[Keyframe, Picture, Encoding]:
            keyframe, jpeg, pixels = job
            picture = decode_picture(jpeg)
            return keyframe, picture, detector.encode(picture, pixels=pixels)

        def jobs() -> Iterator[tuple[Keyframe, bytes, int]]:
            jpegs = enumerate(read_keyframes(self._blobs, keyframes))
            for number, pixels in effort.plan(
                [one.time_s for one in keyframes], [one.shot for one in keyframes]
            ):
                yield keyframes[number], next(jpeg for each, jpeg in jpegs if each == number), pixels

        encoded = map_ahead(encode, jobs(), settings.inference.cores, ahead=LAG)
        for shot, run in groupby(encoded, key=lambda result: result[0].shot):
            tifn.start_shot()
            tracker = Tracker(settings.tracking, load_heads(settings.trained))
            for keyframe, picture, encoding in run:
                detections = tifn.detect(encoding)
                effort.observe(detections)
                tracker.add(keyframe.time_s, detections, encoding.maps, colours(picture, detections.boxes))
            yield from tracker.tracklets(shot, detector.labels)
