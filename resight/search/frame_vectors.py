"""Keeps SigLIP's vector of each sampled keyframe in the catalog and the index, once anything needs them."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from resight.damage import marks
from resight.damage.blobs import despite_damage
from resight.errors import ModelError
from resight.scanning import scan
from resight.search.descriptions import MODEL_ID, picture_encoder
from resight.search.frame_outputs import FrameOutputs, kept_outputs, name_for
from resight.settings import Settings
from resight.storage.catalog import analyses
from resight.storage.index.frames import FrameIndex
from resight.storage.messages import AnalysedVideo, VideoOrEntry
from resight.storage.stores import Stores

logger = logging.getLogger(__name__)

NAME = name_for(f"siglip {MODEL_ID}")


class FrameVectors:
    """Threads and processes may share the vectors, and every call blocks. Making this loads no network."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._stores, self._cores = stores, settings.inference.cores
        self._kept = kept_outputs(NAME, partial(picture_encoder, settings.inference), settings, stores)
        self._can_keep_up = True

    @property
    def index(self) -> FrameIndex:
        collections = self._stores.index().collections
        return FrameIndex(collections, self._stores.catalog, NAME)

    def of(self, video: VideoOrEntry) -> FrameOutputs:
        return FrameOutputs.parse(self._kept.of(video))

    def stored(self, video_id: str) -> tuple[int, FrameOutputs] | None:
        """Return a video's revision and its vectors, if it has them already."""
        kept = self._kept.stored(video_id)
        return (kept.revision, FrameOutputs.parse(kept.content)) if kept else None

    def is_in_use(self) -> bool:
        return self._kept.is_in_use()

    def keep_up(self, video: AnalysedVideo) -> None:
        """Index an upload if other videos are indexed. Its verdict does not wait on a network for search."""
        if self._can_keep_up and self.is_in_use():
            try:
                self._add(video, lambda: None)
            except ModelError as error:
                self._can_keep_up = False
                logger.warning("Uploads are left for the next search by words to read: %s", error)

    def catch_up(self, tick: Callable[[float], None]) -> None:
        """Index each video that the index lacks. `tick` is given the share that is done, and may raise."""

        def add(video_id: str, still_working: Callable[[], None]) -> None:
            despite_damage(self._stores, partial(self._add_stored, video_id, still_working))

        deque(scan(add, self.index.missing_videos(), self._cores, tick), maxlen=0)

    def restore(self, video_ids: Sequence[str]) -> None:
        """Index again those of some videos that have vectors."""
        for video_id in video_ids:
            if stored := self.stored(video_id):
                self._index(video_id, *stored)

    def _add_stored(self, video_id: str, tick: Callable[[], None]) -> None:
        video = analyses.stored_features(self._stores.catalog, video_id)
        if video.keyframes and not marks.is_marked(self._stores.catalog, video_id):
            self._add(video, tick)

    def _add(self, video: AnalysedVideo, tick: Callable[[], None]) -> None:
        self._index(
            video.upload.video_id, video.upload.revision, FrameOutputs.parse(self._kept.of(video, tick))
        )

    def _index(self, video_id: str, revision: int, frames: FrameOutputs) -> None:
        """A video that was deleted meanwhile may have been swept already, so its points are taken back."""
        self.index.add(video_id, revision, frames.times_s, frames.outputs)
        if (kept := self._kept.stored(video_id)) is None or kept.revision != revision:
            self.index.remove(video_id, revision)


def restore_frames(settings: Settings, stores: Stores, video_ids: Sequence[str]) -> None:
    FrameVectors(settings, stores).restore(video_ids)
