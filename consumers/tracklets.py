"""The tracklets stage detects objects with TIFN, and links them within each shot with CPSN."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby

from resight.consumers.detecting import DetectorPass
from resight.models.arrays import Array
from resight.models.detector import Detector
from resight.models.heads import load_heads
from resight.models.runtime import load_once
from resight.settings import Settings
from resight.storage.blobs import Blobs
from resight.storage.packs import read_part
from resight.storage.vision_messages import tracklet_message
from resight.v1.analysis_pb2 import Shots, StripPiece, Tracklets
from resight.video.results import PIECE_LENGTH
from resight.video.strip import unpack_thumbnails
from resight.vision.detection.tifn import Tifn
from resight.vision.tracking.colours import colours
from resight.vision.tracking.cuts import TrackedShot, join_over_cuts
from resight.vision.tracking.flow import follow_flow
from resight.vision.tracking.tracker import Tracker
from resight.vision.tracking.tracklets import Tracklet


class TrackletsStage:
    """This stage is safe to share between threads."""

    def __init__(self, settings: Settings, blobs: Blobs) -> None:
        self._settings, self._blobs = settings, blobs
        self._detector = load_once(lambda: Detector(settings.detection, settings.inference))

    def prepare(self) -> Detector:
        """Load the detector, if that has not been done. The first time on a machine takes a minute."""
        load_heads(self._settings.trained)
        return self._detector()

    def __call__(self, shots: Shots) -> Tracklets:
        if shots.upload.delete:
            return Tracklets(upload=shots.upload)
        return Tracklets(
            upload=shots.upload,
            media=shots.media,
            shots=shots.shots,
            keyframes=shots.keyframes,
            tracklets=map(tracklet_message, self._track(shots)),
        )

    def _thumbnails(self, strip: Sequence[StripPiece]) -> Callable[[int], Array]:
        @lru_cache(maxsize=1)
        def unpacked(number: int) -> Array:
            return unpack_thumbnails(read_part(self._blobs, strip[number]))

        return lambda tick: unpacked(tick // PIECE_LENGTH)[tick % PIECE_LENGTH]

    def _track(self, shots: Shots) -> Iterator[Tracklet]:
        thumbnail = self._thumbnails(shots.media.strip)
        for tracklets in join_over_cuts(self._tracked_shots(shots), self._settings.tracking):
            yield from (follow_flow(tracklets, thumbnail) if shots.media.strip else tracklets)

    def _tracked_shots(self, shots: Shots) -> Iterator[TrackedShot]:
        detector, settings, keyframes = self.prepare(), self._settings, shots.keyframes
        tifn, tracker = Tifn(detector, settings.detection.tifn), None
        first_s = {each.shot: each.time_s for each in reversed(keyframes)}
        last_s = {each.shot: each.time_s for each in keyframes}
        detected = DetectorPass(keyframes, self._blobs, detector, settings)
        for shot, run in groupby(detected, key=lambda keyframe: keyframes[keyframe.number].shot):
            first = next(run)
            is_same_scene = tracker is not None and tracker.sees_again(first.encoding.maps)
            tifn.start_shot()
            tracker = Tracker(settings.tracking, load_heads(settings.trained))
            for keyframe in chain([first], run):
                found = (
                    tifn.detect(keyframe.encoding) if settings.detection.tifn.enabled else keyframe.detections
                )
                time_s = keyframes[keyframe.number].time_s
                tracker.add(time_s, found, keyframe.encoding.maps, colours(keyframe.picture, found.boxes))
            tracks = tracker.tracklets(shot, detector.labels, (first_s[shot], last_s[shot]))
            yield TrackedShot(shots.shots[shot].start_s, tracks, is_same_scene)
