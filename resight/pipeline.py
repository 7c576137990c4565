"""The in-process runner: takes uploads through the four stages, several at a time."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from resight import logs
from resight.consumers.shots import ShotsStage
from resight.errors import ResightError, VideoError
from resight.settings import Settings
from resight.storage.catalog import revisions
from resight.storage.stores import Stores
from resight.v1.upload_pb2 import Upload

if TYPE_CHECKING:
    from resight.consumers.features import FeaturesStage
    from resight.consumers.matcher import MatcherStage
    from resight.consumers.tracklets import TrackletsStage

logger = logging.getLogger(__name__)

BACKGROUND_NICENESS = 10
"""A tenth of a lookup's claim on a core. More would starve the videos beside any other busy program."""

_Stage = TypeVar("_Stage")
_Input = TypeVar("_Input")
_Output = TypeVar("_Output")


class Run(Protocol):
    """Calls one stage on one message, so that whoever submits an upload can measure its way."""

    def __call__(self, stage: str, step: Callable[[_Input], _Output], message: _Input) -> _Output: ...


def _plainly(stage: str, step: Callable[[_Input], _Output], message: _Input) -> _Output:
    return step(message)


def _give_way() -> None:
    if sys.platform == "linux":  # elsewhere a priority is the whole process's
        os.nice(BACKGROUND_NICENESS)


class _Loading(Generic[_Stage]):
    """Loads a stage in the background. After a failure, the next video to ask starts another try."""

    def __init__(self, loader: ThreadPoolExecutor, load: Callable[[], _Stage]) -> None:
        self._start: Callable[[], Future[_Stage]] = lambda: loader.submit(load)
        self._lock = threading.Lock()
        self._attempt: Future[_Stage] | None = self._start()

    def result(self) -> _Stage:
        with self._lock:
            attempt = self._attempt = self._attempt or self._start()
        if attempt.exception():
            with self._lock:
                if self._attempt is attempt:
                    self._attempt = None
        return attempt.result()


class Pipeline:
    """Starts loading the networks and the index at once, beside the first video's decoding."""

    def __init__(self, settings: Settings, stores: Stores, *, in_background: bool = False) -> None:
        """`in_background` makes its work, and all that it starts, give way to the process's other threads."""
        on_start = _give_way if in_background else None
        self._settings = settings
        self._stores = stores
        self._abandoned = threading.Event()
        self._workers = ThreadPoolExecutor(capacity(settings), "video", on_start)
        self._shots = ShotsStage(settings, stores)
        # One thread, in order of need: threads that import the same packages can trip over each other.
        self._loader = ThreadPoolExecutor(1, "load", on_start)
        self._tracklets = _Loading(self._loader, self._load_tracklets)
        self._features = _Loading(self._loader, self._load_features)
        self._matcher = _Loading(self._loader, self._load_matcher)

    def submit(self, upload: Upload, trusted: bool = False, run: Run = _plainly) -> Future[None]:
        """Queue an upload, whose file must lie under the roots unless it is `trusted`.

        How it ended is in the catalog: the future raises only FetchError and faults of our own.
        """
        return self._workers.submit(self._process, upload, trusted, run)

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

    def _process(self, upload: Upload, trusted: bool, run: Run) -> None:
        with logs.about(video_id=upload.video_id):
            try:
                shots = run("shots", self._shots if trusted else self._shots.from_roots, upload)
                if shots is None:
                    return
                upload = shots.upload
                tracklets = run("tracklets", self._when_ready(self._tracklets), shots)
                features = run("features", self._when_ready(self._features), tracklets)
                run("matcher", self._when_ready(self._matcher), features)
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
            cause = logs.without_queries(f"internal error: {error!r}")
        revisions.fail(self._stores.catalog, upload, cause)

    def _when_ready(self, loading: _Loading[_Stage]) -> _Stage:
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

    def _load_matcher(self) -> "MatcherStage":
        from resight.consumers.matcher import MatcherStage

        stage = MatcherStage(self._settings, self._stores)
        stage.prepare()
        return stage


def capacity(settings: Settings) -> int:
    """How many videos a pipeline works on at once."""
    return settings.pipeline.videos_per_core * settings.inference.cores
