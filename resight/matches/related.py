"""Finds the videos to recommend beside one, each with the shared object as its reason."""

from collections.abc import Iterator
from itertools import islice

from resight.copies import groups, recorded_copies
from resight.damage.blobs import set_aside
from resight.errors import DamagedBlobError, RequestError
from resight.identifiers import unknown_video
from resight.matches import match_listing
from resight.matches.match_listing import START, MatchCursor
from resight.rendering.thumbnails import thumbnail
from resight.storage.catalog import analyses, listing
from resight.storage.stores import Stores
from resight.v1.match_pb2 import ObjectMatch
from resight.v1.video_service_pb2 import GetRelatedVideosRequest, GetRelatedVideosResponse, RelatedVideo

DEFAULT_TOP, MAX_TOP = 10, 100
THUMBNAIL_SIDE = 160
_PAGE = 500
_MOST_PAGES = 20
"""This bounds the work for a video that thousands of later ones matched, when the filters pass few."""


def related_videos(request: GetRelatedVideosRequest, stores: Stores) -> GetRelatedVideosResponse:
    if request.top > MAX_TOP:
        raise RequestError(f"top is at most {MAX_TOP}, not {request.top}")
    status = listing.status_of(stores.catalog, request.video_id)
    if status is None:
        raise unknown_video(request.video_id)
    videos = list(islice(_best_first(request, stores), request.top or DEFAULT_TOP))
    for video in [] if request.omit_thumbnails else videos:
        analysis = analyses.analysis_of(stores.catalog, video.video_id)
        try:
            with stores.blobs.blaming():
                video.thumbnail = thumbnail(
                    analysis, video.reason.other_object_id, stores.blobs, THUMBNAIL_SIDE
                )
        except DamagedBlobError as error:
            set_aside(stores, error, video.video_id)
    return GetRelatedVideosResponse(status=status, videos=videos)


def _best_first(request: GetRelatedVideosRequest, stores: Stores) -> Iterator[RelatedVideo]:
    """Yield each group of copies or lone video once, by its best match that passes the filters."""
    catalog, labels = stores.catalog, {label.lower() for label in request.labels}
    only, never = set(request.uploader_ids), set(request.excluded_uploader_ids)
    known = {request.video_id, *(each for each in request.seen_video_ids if "\0" not in each)}
    skipped = known | set(groups.earliest_of(catalog, known).values())
    for page in islice(_pages(request.video_id, stores), _MOST_PAGES):
        others = {match.other_video_id for match in page}
        uploaders, earliest = listing.uploaders(catalog, others), groups.earliest_of(catalog, others)
        copied = recorded_copies.among(catalog, request.video_id, others)
        for match in page:
            other, uploader = match.other_video_id, uploaders.get(match.other_video_id) or ""
            has_label = not labels or labels & {match.label.lower(), match.other_label.lower()}
            is_new = other not in copied and earliest.get(other, other) not in skipped
            if has_label and is_new and uploader not in never and (not only or uploader in only):
                skipped.add(earliest.get(other, other))
                yield RelatedVideo(video_id=other, uploader_id=uploader, reason=match)


def _pages(video_id: str, stores: Stores) -> Iterator[list[ObjectMatch]]:
    after = START
    while (found := match_listing.matches_of(stores.catalog, video_id, after, _PAGE)) and found.objects:
        yield list(found.objects)
        after = MatchCursor(found.objects[-1].score, found.objects[-1].match_id)
