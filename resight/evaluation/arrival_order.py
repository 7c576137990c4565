"""Measures how far the recorded matches depend on the order in which videos arrive."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from resight.consumers.matcher import MatcherStage
from resight.matches import match_events
from resight.settings import Settings
from resight.storage.catalog import Catalog, analyses
from resight.storage.files import Fingerprint
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Features
from resight.v1.upload_pb2 import Upload
from resight.videos import revisions

VideoPairs = set[frozenset[str]]


def order_scores(settings: Settings, video_ids: Sequence[str], recorded: VideoPairs) -> dict[str, float]:
    """Of the video pairs recorded in this order of arrival or its reverse, give the share in one alone.

    There is no figure with faces on, since faces are not in the catalog and so cannot be replayed.
    """
    if settings.face_models:
        return {}
    replayed = replayed_pairs(settings, reversed(video_ids))
    return {"order_dependent": len(recorded ^ replayed) / max(1, len(recorded | replayed))}


def replayed_pairs(settings: Settings, video_ids: Iterable[str]) -> VideoPairs:
    """Match stored videos' objects in an empty library, in this order, and return the pairs that stand."""
    with TemporaryDirectory(prefix="resight-") as data, closing(Catalog.open(settings)) as source:
        settings = settings.embedded_in(Path(data))
        with closing(Stores(settings)) as stores:
            matcher = MatcherStage(settings, stores)
            for video_id in video_ids:
                upload = Upload(video_id=video_id, revision=1)
                revisions.accept(stores.catalog, upload, Fingerprint("", video_id))
                features = Features(upload=upload, objects=analyses.analysis_of(source, video_id).objects)
                for major in analyses.majors_of(source, video_id):
                    features.embeddings.extend(major.embeddings)
                matcher(features)
            events = match_events.standing(stores.catalog)
            return {frozenset((event.video_id, event.other_video_id)) for event in events}
