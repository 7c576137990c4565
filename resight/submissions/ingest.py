"""Processes files and folders in this process, as `resight ingest` does."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from pathlib import Path

from resight.consumers.pipeline import Pipeline, capacity
from resight.consumers.stages import Stages
from resight.errors import VideoError
from resight.moderation.verdicts import rechecks
from resight.settings import Settings
from resight.storage.catalog import videos
from resight.storage.stores import Stores
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_FAILED, Outcome
from resight.video.decoder import Decoder
from resight.videos import late_sound
from resight.videos.admission import Admission, discover

logger = logging.getLogger(__name__)


class FileIngester:
    """The networks load with the first file that needs them, and stay for later calls."""

    def __init__(self, settings: Settings, stores: Stores, stages: Stages | None = None) -> None:
        self._settings, self._stores, self._stages = settings, stores, stages
        self._pipeline: Pipeline | None = None

    def ingest(
        self,
        paths: Iterable[Path],
        id_prefix: str = "",
        replace: bool = False,
        progress: Callable[[Outcome, int], None] | None = None,
    ) -> list[Outcome]:
        """Return each file's outcome, in the files' order. A bad file fails alone, and raises nothing."""
        found = discover(paths)
        if found.skipped:
            logger.info("Skipped %d hidden or other files, not named as videos or pictures.", found.skipped)
        admission = Admission(self._stores, self._settings.video.limits.max_bytes, id_prefix, replace)
        outcomes = {}
        try:
            for path, outcome in self._outcomes(found.paths, admission):
                outcomes[path] = outcome
                if progress:
                    progress(outcome, len(found.paths))
        except BaseException:
            if self._pipeline:
                self._pipeline.abandon()
                self._pipeline = None
            raise
        self._add_late_sound({path: each.video_id for path, each in outcomes.items() if each.unchanged})
        self._stores.sweep()
        return [outcomes[path] for path in found.paths]

    def close(self) -> None:
        if self._pipeline:
            self._pipeline.close()

    def _outcomes(self, paths: Sequence[Path], admission: Admission) -> Iterator[tuple[Path, Outcome]]:
        """Yield each file's outcome as soon as it is known, keeping the pipeline just full."""
        in_flight: dict[Future[None], tuple[Path, str]] = {}

        def collect() -> Iterator[tuple[Path, Outcome]]:
            for future in wait(in_flight, return_when=FIRST_COMPLETED).done:
                path, video_id = in_flight.pop(future)
                future.result()
                record = videos.record_of(self._stores.catalog, video_id)
                assert record, "a video's row outlives it"
                status = STATUS_FAILED if record.fetch_error else record.status
                yield path, Outcome(video_id=video_id, status=status, error=record.problem)

        for path in paths:
            admitted = admission.admit(path)
            if isinstance(admitted, Outcome):
                yield path, admitted
                continue
            # A file waits for another with its bytes, and then takes over that one's analysis.
            digest = admission.digests.get(path)
            while digest and any(admission.digests.get(other) == digest for other, _ in in_flight.values()):
                yield from collect()
            in_flight[self._submit(admitted)] = path, admitted.video_id
            if len(in_flight) >= capacity(self._settings):
                yield from collect()
        while in_flight:
            yield from collect()

    def _add_late_sound(self, unchanged: Mapping[Path, str]) -> None:
        """Examine the sound of the videos that were stored without it, and check them again."""
        catalog = self._stores.catalog
        with closing(Decoder(self._settings.video)) as decoder:
            for path, video_id in unchanged.items():
                if video := late_sound.lacking_sound(catalog, video_id):
                    try:
                        late_sound.add_sound(video, path, decoder, self._stores)
                    except VideoError as error:
                        logger.warning("The sound of %s was not examined: %s", video_id, error)
        if unchanged and rechecks.videos_owed(catalog, rechecks.OTHER_VIDEOS, limit=1):
            from resight.damage.recovery import Recovery

            Recovery(self._settings, self._stores).catch_up()

    def _submit(self, upload: Upload) -> Future[None]:
        self._pipeline = self._pipeline or Pipeline(self._settings, self._stores, self._stages)
        return self._pipeline.submit(upload, trusted=True)
