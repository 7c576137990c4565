"""The last stage: store a video's objects, then find and record their matches."""

from collections import Counter

from resight.consumers.candidates import best_first, find_candidates
from resight.settings import Settings
from resight.storage.catalog import results
from resight.storage.catalog.results import Candidate
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Features
from resight.v1.match_pb2 import Matches


class MatcherStage:
    """Safe to call from many threads and processes at once, and again with the same message."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._settings = settings
        self._stores = stores

    def prepare(self) -> None:
        self._stores.index()

    def __call__(self, features: Features) -> Matches | None:
        """Return the matches that the video found, or None for a deletion or a late or repeated message."""
        self._stores.sweep()
        if features.upload.delete:
            return None
        matches = self._match(features)
        if matches is None:
            self._stores.discard_if_superseded(features.upload)
        return matches

    def _match(self, features: Features) -> Matches | None:
        """Write, then query: of two videos that arrive together, at least one finds the other."""
        catalog, matching = self._stores.catalog, self._settings.matching
        if not results.record_analysis(catalog, features):
            return None
        majors = results.majors_of(catalog, features.upload.video_id)
        self._stores.index().add(majors)

        candidates = find_candidates(majors, matching.candidates, self._settings, self._stores)
        kept = _share_out([each for each in candidates if each.match.confident], matching.matches_per_video)
        return results.finish(catalog, features, kept)


def _share_out(candidates: list[Candidate], limit: int) -> list[Candidate]:
    """Keep each other video's best match before any one's second, so that none crowds out the rest."""
    seen: Counter[str] = Counter()

    def turn(candidate: Candidate) -> int:
        seen[candidate.match.other_video_id] += 1
        return seen[candidate.match.other_video_id]

    def merit(candidate: Candidate) -> tuple[float, str]:
        return best_first(candidate.match)

    in_turns = sorted(sorted(candidates, key=merit), key=turn)
    return sorted(in_turns[:limit], key=merit)
