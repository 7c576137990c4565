"""The last stage: store a video's objects and chunks, then record its matches, copies and verdict."""

import logging

from resight.consumers.candidates import matches_to_record
from resight.consumers.chunks import index_chunks
from resight.consumers.copies import CopyChecker
from resight.consumers.reuse import whole_analysis
from resight.models.faces import face_networks
from resight.models.parallel import tune_process
from resight.moderation.screening import Screening
from resight.settings import Settings
from resight.storage.catalog import results
from resight.storage.faces import index_faces
from resight.storage.index import objects
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Features
from resight.v1.match_pb2 import Matches

logger = logging.getLogger(__name__)


class MatcherStage:
    """Safe to call from many threads and processes at once, and again with the same message."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._settings = settings
        self._stores = stores
        self._find_copies = CopyChecker(settings.copies, stores)
        self._screening = Screening(settings, stores)

    def prepare(self) -> None:
        tune_process()
        self._screening.matchers_in_use()
        if self._settings.face_models:
            face_networks(self._settings.face_models)
        if objects.of_other_models(self._stores.index().collections, self._settings.reid.model_id):
            logger.warning(
                "Some stored videos are of another model, and match no new one until `resight reindex`."
            )

    def __call__(self, features: Features) -> Matches | None:
        """Return the matches that the video found, or None for a deletion or a late or repeated message."""
        self._stores.sweep()
        if features.upload.delete:
            return None
        matches = self._match(whole_analysis(features, self._stores.blobs))
        if matches is None:
            self._stores.discard_if_superseded(features.upload)
        return matches

    def _match(self, features: Features) -> Matches | None:
        """Write, then query: of two videos that arrive together, at least one finds the other."""
        catalog = self._stores.catalog
        if not results.record_analysis(catalog, features):
            return None
        majors = results.majors_of(catalog, features.upload.video_id)
        self._stores.index().add(majors)
        index_faces(majors, self._settings, self._stores)
        index_chunks(features.upload.video_id, self._stores)
        matches = matches_to_record(majors, self._settings, self._stores)
        copies, findings = self._find_copies(features.upload.video_id), self._screening.check(features)
        recorded = results.finish(catalog, features, matches, copies, findings)
        if recorded and findings.evidence:
            self._screening.record(features.upload.video_id, features.upload.revision, [])
        return recorded
