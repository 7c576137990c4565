"""All of one video's matches at once, for the command line and Python."""

from resight.damage.index_guard import require_whole
from resight.matches import recommendations
from resight.matches.recommendations import START
from resight.settings import Settings
from resight.storage import video_ids
from resight.storage.catalog import analyses, listing
from resight.storage.stores import Stores
from resight.v1.match_pb2 import Matches
from resight.videos import browsing

_NO_LIMIT = 2**31 - 1


def matches_of(
    video_id: str, top: int | None, withheld_too: bool, settings: Settings, stores: Stores
) -> Matches:
    if top is not None and top < 1:
        raise ValueError(f"top must be at least 1, not {top}")
    catalog = stores.catalog
    if (status := listing.status_of(catalog, video_id)) is None:
        raise video_ids.unknown(video_id)
    read = browsing.matches_of if withheld_too else recommendations.matches_of
    found = read(catalog, video_id, START, _NO_LIMIT) or Matches()
    found.video_id, found.status = video_id, status
    for match in found.objects:
        match.confident = True  # no other is recorded
    if top is not None:
        from resight.matches.candidates import best_first, find_candidates

        require_whole("objects", settings, stores)
        majors = analyses.majors_of(catalog, video_id)
        candidates = find_candidates(majors, top, settings, stores, only_nameable=not withheld_too)
        found.ClearField("objects")
        found.objects.extend(sorted((each.match for each in candidates), key=best_first))
    return found
