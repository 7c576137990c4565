"""Answers other services' questions about videos and matches. Ids are taken as they are, never as paths."""

from resight import paging
from resight.damage.index_guard import require_whole
from resight.errors import RequestError, UnknownObjectError, UnknownVideoError
from resight.identifiers import checked_id, unknown_video
from resight.matches import match_listing
from resight.matches.candidates import best_matches
from resight.matches.dismissals import dismiss_matches
from resight.matches.match_listing import START, MatchCursor
from resight.matches.related import related_videos
from resight.settings import Settings
from resight.storage.catalog import analyses, listing
from resight.storage.stores import Stores
from resight.v1 import video_service_pb2 as calls
from resight.v1.match_pb2 import Copy, Matches
from resight.v1.video_pb2 import STATUS_FAILED, STATUS_PENDING

MAX_BATCH = 100
DEFAULT_TOP = 10


class Lookups:
    """This service is safe to share between threads. Every call may block."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._settings = settings
        self._stores = stores

    def get_video(self, request: calls.GetVideoRequest) -> calls.GetVideoResponse:
        video = listing.whole(self._stores.catalog, checked_id(request.video_id))
        if video is None:
            raise unknown_video(request.video_id)
        if request.omit_boxes:
            for found in video.objects:
                for tracklet in found.tracklets:
                    tracklet.ClearField("boxes")
        token = paging.page_of_video(video, request.page_token)
        return calls.GetVideoResponse(video=video, next_page_token=token)

    def list_videos(self, request: calls.ListVideosRequest) -> calls.ListVideosResponse:
        [after] = paging.read_token(request.page_token, str) if request.page_token else [""]
        size = paging.size_of(request.page_size)
        listed = listing.page(self._stores.catalog, after, size + 1, request.status)
        page = paging.fitting(listed[:size])
        token = paging.write_token(page[-1].video_id) if len(page) < len(listed) else ""
        return calls.ListVideosResponse(videos=page, next_page_token=token)

    def get_matches(self, request: calls.GetMatchesRequest) -> calls.GetMatchesResponse:
        after = MatchCursor.from_token(request.page_token)
        return self._matches(request.video_id, after, request.page_size, paging.PAGE_BYTES)

    def batch_get_matches(self, request: calls.BatchGetMatchesRequest) -> calls.BatchGetMatchesResponse:
        if len(request.video_ids) > MAX_BATCH:
            raise RequestError(f"a batch holds at most {MAX_BATCH} ids, not {len(request.video_ids)}")
        batch = calls.BatchGetMatchesResponse()
        for video_id in request.video_ids:
            share = paging.PAGE_BYTES // len(request.video_ids)
            try:
                batch.results.append(self._matches(video_id, START, request.page_size, share))
            except UnknownVideoError:
                batch.unknown_video_ids.append(video_id)
        return batch

    def find_similar_objects(
        self, request: calls.FindSimilarObjectsRequest
    ) -> calls.FindSimilarObjectsResponse:
        catalog, video_id = self._stores.catalog, checked_id(request.video_id)
        status = listing.status_of(catalog, video_id)
        if status is None:
            raise unknown_video(video_id)
        similar = Matches(video_id=video_id, status=status)
        if status not in (STATUS_PENDING, STATUS_FAILED):
            majors = {major.key.object_id: major for major in analyses.majors_of(catalog, video_id)}
            if request.object_id not in majors:
                raise UnknownObjectError(f"{video_id} has no major object with the id {request.object_id}")
            top = paging.size_of(request.top, DEFAULT_TOP)
            require_whole("objects", self._settings, self._stores)
            found = best_matches([majors[request.object_id]], top, self._settings, self._stores)
            similar.objects.extend(paging.fitting(found))
        return calls.FindSimilarObjectsResponse(matches=similar)

    def get_related_videos(self, request: calls.GetRelatedVideosRequest) -> calls.GetRelatedVideosResponse:
        checked_id(request.video_id)
        return related_videos(request, self._settings, self._stores)

    def dismiss_matches(
        self, request: calls.DismissMatchesRequest, actor: str
    ) -> calls.DismissMatchesResponse:
        pair = checked_id(request.video_id), checked_id(request.other_video_id)
        return calls.DismissMatchesResponse(retracted=dismiss_matches(self._stores.catalog, *pair, actor))

    def _matches(
        self, video_id: str, after: MatchCursor, asked: int, page_bytes: int
    ) -> calls.GetMatchesResponse:
        size = paging.size_of(asked)
        found = match_listing.matches_of(self._stores.catalog, checked_id(video_id), after, size + 1)
        if found is None:
            raise unknown_video(video_id)
        if len(found.objects) + len(found.copies) <= size and found.ByteSize() <= page_bytes:
            return calls.GetMatchesResponse(matches=found)
        page = paging.fitting(match_listing.ranked(found)[:size], page_bytes)
        token = paging.write_token(page[-1].score, page[-1].match_id)
        copies = sum(isinstance(each, Copy) for each in page)
        del found.objects[len(page) - copies :], found.copies[copies:]
        return calls.GetMatchesResponse(matches=found, next_page_token=token)
