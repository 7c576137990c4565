"""The in-process runner: takes uploads through the four stages, several at a time."""

import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from resight.consumers.matcher import MatcherStage
from resight.consumers.shots import ShotsStage
from resight.errors import ResightError, VideoError
from resight.settings import Settings
from resight.storage.catalog import revisions
from resight.storage.stores import Stores
from resight.v1.upload_pb2 import Upload

if TYPE_CHECKING:
    from resight.consumers.features import FeaturesStage
    from resight.consumers.tracklets import TrackletsStage

logger = logging.getLogger(__name__)

_Stage = TypeVar("_Stage")


class Pipeline:
    """Starts loading the networks and the index at once, beside the first video's decoding."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._settings = settings
        self._stores = stores
        self._abandoned = threading.Event()
        self._workers = ThreadPoolExecutor(capacity(settings), "video")
        self._shots = ShotsStage(settings, stores)
        self._matcher = MatcherStage(settings, stores)
        # One thread, in order of need: threads that import the same packages can trip over each other.
        self._loader = ThreadPoolExecutor(1, "load")
        self._tracklets = self._loader.submit(self._load_tracklets)
        self._features = self._loader.submit(self._load_features)
        self._matcher_ready = self._loader.submit(self._matcher.prepare)

    def submit(self, upload: Upload) -> Future[None]:
        """Queue an upload. How it ended is in the catalog: the future raises only faults of our own."""
        return self._workers.submit(self._process, upload)

    def close(self) -> None:
        """Block until the work in hand is done."""
        self._workers.shutdown()
        self._loader.shutdown(cancel_futures=True)
        self._shots.close()

    def abandon(self) -> None:
        """Return at once. Videos in hand stay pending, and their threads end with their present stage."""
        self._abandoned.set()
        self._workers.shutdown(wait=False, cancel_futures=True)
        self._loader.shutdown(wait=False, cancel_futures=True)
        self._shots.close()

    def _process(self, upload: Upload) -> None:
        try:
            shots = self._shots(upload)
            if shots is None:
                return
            upload = shots.upload
            tracklets = self._when_ready(self._tracklets)(shots)
            features = self._when_ready(self._features)(tracklets)
            self._when_ready(self._matcher_ready)
            self._matcher(features)
        except Exception as error:
            if self._abandoned.is_set():
                raise
            self._settle(upload, error)

    def _settle(self, upload: Upload, error: Exception) -> None:
        if self._stores.discard_if_superseded(upload):
            return  # its blobs were swept from under it
        if isinstance(error, VideoError):
            cause = str(error)
        elif isinstance(error, ResightError):
            raise error
        else:
            logger.error("a stage broke on %r", upload.video_id, exc_info=error)
            cause = f"internal error: {error!r}"
        revisions.fail(self._stores.catalog, upload, cause)

    def _when_ready(self, loading: Future[_Stage]) -> _Stage:
        if self._abandoned.is_set():
            raise ResightError("the work was abandoned")
        try:
            return loading.result()
        except ResightError:
            raise
        except Exception as error:
            raise ResightError(f"a stage could not be loaded: {error!r}") from error

    def _load_tracklets(self) -> "TrackletsStage":
        from resight.consumers.tracklets import TrackletsStage

        stage = TrackletsStage(self._settings, self._stores.blobs)
        stage.prepare()
        return stage

    def _load_features(self) -> "FeaturesStage":
        from resight.consumers.features import FeaturesStage

        stage = FeaturesStage(self._settings, self._stores.blobs)
        stage.prepare()
        return stage


def capacity(settings: Settings) -> int:
    """How many videos a pipeline works on at once."""
    return settings.pipeline.videos_per_core * settings.inference.cores
