"""Keeps each video's topic: SigLIP's vector of its main keyframes, made only where words are in use."""

import logging
from collections.abc import Callable, Collection, Iterator
from functools import cache

import numpy as np

from resight.damage.blobs import set_aside
from resight.errors import DamagedBlobError, ModelError
from resight.matches.embeddings import pack_vector, read_vector
from resight.models import siglip
from resight.models.arrays import Array, unit
from resight.models.parallel import map_ahead
from resight.models.recipe import pinned
from resight.search.frame_vectors import FrameVectors
from resight.settings import Settings
from resight.settings.vision import InferenceSettings
from resight.storage.catalog import analyses
from resight.storage.derived import DerivedData
from resight.storage.messages import AnalysedVideo, VideoOrEntry
from resight.storage.packs import read_keyframes
from resight.storage.stores import Stores
from resight.storage.vision_messages import decode_picture, read_tracklet
from resight.v1.analysis_pb2 import Keyframe
from resight.vision.detection.boxes import WHOLE, crop
from resight.vision.recognition.scoring import without_baseline
from resight.vision.reid.kinds import SCENE
from resight.vision.reid.majors import prominence

logger = logging.getLogger(__name__)

MODEL_ID = "{}@{}".format(*pinned(siglip.MODEL))
MOST_SHOTS = 3
"""A topic is the mean over one keyframe from each of at most this many shots."""
SECONDS_A_SHOT = 10
"""A video gets another of those shots for each such span, so that a short one costs a single keyframe."""

Encoder = Callable[[bytes, Array], Array]
"""An encoder gives the unit vector of a box in a JPEG."""


@cache
def load_encoder(inference: InferenceSettings) -> Encoder | None:
    """Return None, and say so once, if the network cannot be had. Recommendations go on without it."""
    try:
        network = siglip.image_encoder(inference)
    except ModelError as error:
        logger.warning("Similar videos are ranked by their objects alone, and so less well: %s", error)
        return None
    return lambda jpeg, box: network(crop(decode_picture(jpeg), box))


class Topics:
    """Threads and processes may share the topics, and every call blocks. Making this loads no network."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._inference, self._stores = settings.inference, stores
        self._words = FrameVectors(settings, stores)
        self._kept = DerivedData(stores, f"topic {MODEL_ID}", self._derive)

    def of(self, video_ids: Collection[str]) -> dict[str, Array]:
        """Return the topics of some videos. A damaged one has none, and nor has any without the network.

        Related videos never cause its download: a description or a search by words does that.
        """
        if not self._words.is_in_use():
            return {}
        stored = {each: kept.content for each in video_ids if (kept := self._kept.stored(each))}
        missing, workers = [each for each in video_ids if each not in stored], self._inference.workers
        if missing and not load_encoder(self._inference):
            return {}
        stored.update(zip(missing, map_ahead(self._add_stored, missing, workers, 2 * workers), strict=True))
        return {video_id: read_vector(content) for video_id, content in stored.items() if content}

    def keep_up(self, video: AnalysedVideo) -> None:
        """Give an upload its topic if other videos have theirs, so that no lookup waits for it."""
        if self._kept.is_in_use() and load_encoder(self._inference):
            self._kept.of(video)

    def _add_stored(self, video_id: str) -> bytes:
        video = analyses.stored_features(self._stores.catalog, video_id)
        try:
            with self._stores.blobs.blaming():
                return self._kept.of(video)
        except DamagedBlobError as error:
            set_aside(self._stores, error, video_id)
            return b""

    def _derive(self, video: VideoOrEntry, _tick: Callable[[], None]) -> bytes:
        views, encode = list(_main_views(video)), load_encoder(self._inference)
        if not views or encode is None:
            return b""
        known, vectors = self._embedded_for_words(video), []
        for keyframe, box in views:
            if keyframe.time_s in known and np.allclose(box, WHOLE):
                vectors.append(without_baseline(known[keyframe.time_s]))
            else:
                vectors += (encode(jpeg, box) for jpeg in read_keyframes(self._stores.blobs, [keyframe]))
        return pack_vector(unit(np.mean(vectors, axis=0)))

    def _embedded_for_words(self, video: VideoOrEntry) -> dict[float, Array]:
        """Return the vectors that some of an upload's keyframes have already, by their times."""
        if not isinstance(video, AnalysedVideo) or not (stored := self._words.stored(video.upload.video_id)):
            return {}
        _, frames = stored
        return dict(zip(frames.times_s[:, 1].tolist(), frames.outputs, strict=True))


def _main_views(video: VideoOrEntry) -> Iterator[tuple[Keyframe, Array]]:
    """Yield the middle keyframes of the shots with the most prominent majors, each with its scene's box.

    So a card is never among them, and a scene's graphics are left out.
    """
    majors = [read_tracklet(each) for found in video.objects if found.major for each in found.tracklets]
    windows = {one.shot: one.boxes[0] for one in majors if one.label == SCENE}
    shots = dict.fromkeys(one.shot for one in sorted(majors, key=prominence, reverse=True))
    count = min(1 + int(video.media.duration_s / SECONDS_A_SHOT), MOST_SHOTS)
    for shot in list(shots)[:count]:
        if keyframes := [keyframe for keyframe in video.keyframes if keyframe.shot == shot]:
            yield keyframes[len(keyframes) // 2], windows.get(shot, WHOLE)
