"""Takes back a wrong match."""

from resight.errors import RequestError
from resight.matches import dismissals
from resight.storage import video_ids
from resight.storage.catalog import Catalog, listing


def dismiss(catalog: Catalog, video_id: str, other_video_id: str, actor: str) -> int:
    """Return how many matches were retracted."""
    if video_id == other_video_id:
        raise RequestError(f"a dismissal takes two videos, and both ids name {video_id}")
    for each in (video_id, other_video_id):
        if listing.status_of(catalog, each) is None:
            raise video_ids.unknown(each)
    return dismissals.dismiss(catalog, video_id, other_video_id, actor)
