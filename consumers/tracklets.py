"""The tracklets stage: detect with TIFN, link with CPSN."""

import threading
from collections.abc import Iterator, Sequence
from itertools import groupby

from resight.consumers.vision_messages import decode_picture, tracklet_message
from resight.detection.tifn import Tifn
from resight.models.detector import Detector
from resight.models.parallel import map_ahead
from resight.settings import Settings
from resight.storage.blobs import Blobs
from resight.storage.keyframes import read_keyframes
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
        detector = self.prepare()
        encodings = map_ahead(
            lambda jpeg: detector.encode(decode_picture(jpeg)),
            read_keyframes(self._blobs, keyframes),
            self._settings.inference.cores,
        )
        tifn = Tifn(detector, self._settings.detection)
        for shot, run in groupby(zip(keyframes, encodings, strict=True), key=lambda pair: pair[0].shot):
            tifn.start_shot()
            tracker = Tracker(self._settings.tracking)
            for keyframe, encoding in run:
                tracker.add(keyframe.time_s, tifn.detect(encoding), encoding.maps)
            yield from tracker.tracklets(shot, detector.labels)
