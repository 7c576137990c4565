"""The last stage: store a video's objects and chunks, then record its matches, copies and verdict."""

import logging
from functools import partial

from resight.consumers.faults import discard_if_superseded
from resight.copies.lookup import CopyChecker
from resight.copies.recorded_copies import FoundCopy
from resight.copies.stored_footage import index_chunks
from resight.copies.stored_sound import index_sound
from resight.damage import marks
from resight.damage.blobs import despite_damage
from resight.damage.recovery import REPAIR_S, Recovery
from resight.errors import VectorIndexError
from resight.matches.backgrounds import Neighbourhood
from resight.matches.candidates import find_neighbours
from resight.matches.faces import index_faces
from resight.matches.similar_videos import index_video
from resight.matches.topics import Topics
from resight.models.faces import face_networks
from resight.models.parallel import tune_process
from resight.moderation.screening import Screening
from resight.moderation.verdicts import rechecks
from resight.moderation.verdicts.evidence import Findings
from resight.search.frame_vectors import FrameVectors
from resight.settings import Settings
from resight.storage.blobs import Blobs
from resight.storage.catalog import analyses
from resight.storage.catalog.index_state import Phase
from resight.storage.index import objects
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Features
from resight.v1.match_pb2 import Matches
from resight.videos import results

logger = logging.getLogger(__name__)

ATTEMPTS = 3


class MatcherStage:
    """Many threads and processes may call this stage at once, and again with the same message."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._settings = settings
        self._stores = stores
        self._find_copies = CopyChecker(settings.copies, stores)
        self._screening = Screening(settings, stores)
        self._topics = Topics(settings, stores)
        self._recovery = Recovery(settings, stores, self._screening)
        self._frames = FrameVectors(settings, stores)

    def prepare(self) -> None:
        tune_process()
        self._screening.signals_in_use()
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
        matches = self._match(_whole_analysis(features, self._stores.blobs))
        if matches is None:
            discard_if_superseded(self._stores, features.upload)
        elif rechecks.videos_owed(self._stores.catalog, rechecks.OTHER_VIDEOS, limit=1):
            self._recovery.catch_up(REPAIR_S)
        return matches

    def _match(self, features: Features) -> Matches | None:
        """A video is finished only on the answers of an index that lost nothing meanwhile."""
        catalog, upload, repair = self._stores.catalog, features.upload, self._screening.repair
        self._stores.blobs.sync(upload)
        for _ in range(ATTEMPTS):
            state = repair.restore_videos(REPAIR_S)
            if not results.record_analysis(catalog, features):
                return None
            owed = set(marks.marked_entries(catalog))
            near, copies, findings = despite_damage(self._stores, partial(self._find, features), upload)
            if repair.stayed_whole(state):
                break
        else:
            raise VectorIndexError("index: it keeps losing what is written to it")
        owed.update(marks.marked_entries(catalog))
        if state.phase != Phase.WHOLE:
            owed.add(rechecks.OTHER_VIDEOS)
        recorded = results.finish(catalog, features, near, copies, findings, owed)
        if recorded and findings.evidence:
            self._screening.record(upload.video_id, upload.revision, [])
        return recorded

    def _find(self, features: Features) -> tuple[list[Neighbourhood], list[FoundCopy], Findings]:
        """Write, then query: of two videos that arrive together, at least one finds the other."""
        video_id = features.upload.video_id
        majors = analyses.majors_of(self._stores.catalog, video_id)
        self._stores.index().add(majors)
        index_video(video_id, self._stores)
        index_faces(majors, self._settings, self._stores)
        footage = index_chunks(video_id, self._stores)
        index_sound(video_id, self._stores)
        near = find_neighbours(majors, self._settings, self._stores)
        copies, findings = self._find_copies(video_id, footage), self._screening.check(features)
        self._frames.keep_up(features)  # after the check, which may be the first to embed any keyframe
        self._topics.keep_up(features)
        return near, copies, findings


def _whole_analysis(features: Features, blobs: Blobs) -> Features:
    """Read the analysis that an exact duplicate has reused. Any other message is whole already."""
    blob = features.media.reused_analysis
    return Features.FromString(blobs.get(blob)) if blob else features
