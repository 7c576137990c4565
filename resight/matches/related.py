"""Finds the videos to recommend beside one: those with an identical object, and then similar ones."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from resight.copies import groups, recorded_copies
from resight.damage.blobs import set_aside
from resight.errors import DamagedBlobError, RequestError
from resight.identifiers import unknown_video
from resight.matches import dismissals, match_listing
from resight.matches.match_listing import START, MatchCursor
from resight.settings import Settings
from resight.storage.catalog import Catalog, analyses, listing
from resight.storage.stores import Stores
from resight.v1.video_service_pb2 import (
    GetRelatedVideosRequest,
    GetRelatedVideosResponse,
    RelatedVideo,
    RelatedVideos,
)

DEFAULT_TOP, MAX_TOP = 10, 100
THUMBNAIL_SIDE = 160
_PAGE = 500
_MOST_PAGES = 20
"""This bounds the work for a video that thousands of later ones matched, when the filters pass few."""


def all_related(video_id: str, top: int, settings: Settings, stores: Stores) -> RelatedVideos:
    """List a video's related videos of both sorts, with no filters and no thumbnails."""
    if not 1 <= top <= MAX_TOP:
        raise RequestError(f"top is from 1 to {MAX_TOP}, not {top}")
    request = GetRelatedVideosRequest(video_id=video_id, top=top, include_similar=True, omit_thumbnails=True)
    found = related_videos(request, settings, stores)
    return RelatedVideos(video_id=video_id, related=found.videos, status=found.status)


def related_videos(
    request: GetRelatedVideosRequest, settings: Settings, stores: Stores
) -> GetRelatedVideosResponse:
    if request.top > MAX_TOP:
        raise RequestError(f"top is at most {MAX_TOP}, not {request.top}")
    status = listing.status_of(stores.catalog, request.video_id)
    if status is None:
        raise unknown_video(request.video_id)
    labels = {label.lower() for label in request.labels}
    pages = chain(
        islice(_identical(request.video_id, labels, stores.catalog), _MOST_PAGES),
        _similar(request.video_id, labels, settings, stores) if request.include_similar else (),
    )
    videos = list(islice(_filtered(pages, request, stores.catalog), request.top or DEFAULT_TOP))
    for video in [] if request.omit_thumbnails else videos:
        video.thumbnail = _thumbnail(video, stores)
    return GetRelatedVideosResponse(status=status, videos=videos)


def _identical(video_id: str, labels: set[str], catalog: Catalog) -> Iterator[list[RelatedVideo]]:
    """Yield pages of the recorded matches that have one of the labels, best first."""
    after = START
    while (found := match_listing.matches_of(catalog, video_id, after, _PAGE)) and found.objects:
        yield [
            RelatedVideo(
                video_id=match.other_video_id, reason=match, score=match.score, identical_object=True
            )
            for match in found.objects
            if not labels or labels & {match.label.lower(), match.other_label.lower()}
        ]
        after = MatchCursor(found.objects[-1].score, found.objects[-1].match_id)


def _similar(
    video_id: str, labels: set[str], settings: Settings, stores: Stores
) -> Iterator[list[RelatedVideo]]:
    """Yield pages of the nearest videos. A cosine of one scores as the weakest identical object does."""
    from resight.matches.similar_videos import having_labels, similar_videos  # slow to import

    dismissed = dismissals.dismissed_with(stores.catalog, video_id)
    for cosines in similar_videos(video_id, settings, stores):
        wanted = (having_labels(stores.catalog, cosines, labels) if labels else set(cosines)) - dismissed
        yield [
            RelatedVideo(video_id=other, score=settings.reid.confident_score * cosine)
            for other, cosine in cosines.items()
            if other in wanted
        ]


def _filtered(
    pages: Iterable[list[RelatedVideo]], request: GetRelatedVideosRequest, catalog: Catalog
) -> Iterator[RelatedVideo]:
    """Yield each group of copies or lone video once, where it first passes the request's filters."""
    only, never = set(request.uploader_ids), set(request.excluded_uploader_ids)
    known = {request.video_id, *(each for each in request.seen_video_ids if "\0" not in each)}
    skipped = known | set(groups.earliest_of(catalog, known).values())
    for page in pages:
        others = {video.video_id for video in page}
        uploaders, earliest = listing.uploaders(catalog, others), groups.earliest_of(catalog, others)
        copied = recorded_copies.among(catalog, request.video_id, others)
        for video in page:
            other, uploader = video.video_id, uploaders.get(video.video_id) or ""
            is_new = other not in copied and earliest.get(other, other) not in skipped
            if is_new and uploader not in never and (not only or uploader in only):
                skipped.add(earliest.get(other, other))
                video.uploader_id = uploader
                yield video


def _thumbnail(video: RelatedVideo, stores: Stores) -> bytes:
    from resight.rendering.thumbnails import thumbnail  # slow to import

    analysis = analyses.analysis_of(stores.catalog, video.video_id)
    first_major = next((found.object_id for found in analysis.objects if found.major), "")
    try:
        with stores.blobs.blaming():
            object_id = video.reason.other_object_id or first_major
            return thumbnail(analysis, object_id, stores.blobs, THUMBNAIL_SIDE)
    except DamagedBlobError as error:
        set_aside(stores, error, video.video_id)
        return b""
