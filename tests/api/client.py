from contextlib import contextmanager

import grpc
import pytest
from google.protobuf.message_factory import GetMessageClass

from resight.api import moderation, videos
from resight.v1.moderation_service_pb2_grpc import ModerationServiceStub
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_PENDING
from resight.v1.video_service_pb2 import StreamVideoRequest
from resight.v1.video_service_pb2_grpc import VideoServiceStub
from tests.servers.server import PATIENCE_S, wait_for

TIMEOUT_S = PATIENCE_S


class Client:
    """`client.GetVideo(video_id="a")` makes the request and the call."""

    def __init__(self, channel, uploads=None):
        self.channel, self.stub, self.uploads = channel, VideoServiceStub(channel), uploads
        self.moderation = ModerationServiceStub(channel)

    def __getattr__(self, method):
        def call(token=None, **fields):
            service = videos.SERVICE if method in videos.SERVICE.methods_by_name else moderation.SERVICE
            stub = self.stub if service is videos.SERVICE else self.moderation
            request = GetMessageClass(service.methods_by_name[method].input_type)(**fields)
            metadata = [("authorization", f"Bearer {token}")] if token else None
            return getattr(stub, method)(request, metadata=metadata, timeout=TIMEOUT_S)

        return call

    def submit(self, video_id, things, **fields):
        """Submit a fake video by its URI."""
        path = self.uploads / f"{len(list(self.uploads.iterdir()))}.mp4"
        path.write_text(things)
        return self.SubmitVideo(upload=Upload(video_id=video_id, uri=path.as_uri(), **fields))

    def stream(self, video_id, content, size_bytes=None, **fields):
        upload = Upload(video_id=video_id, **fields)
        first = StreamVideoRequest(upload=upload, size_bytes=size_bytes or len(content))
        chunks = [StreamVideoRequest(chunk=content[at : at + 2**20]) for at in range(0, len(content), 2**20)]
        return self.stub.StreamVideo(iter([first, *chunks]), timeout=TIMEOUT_S)

    def finished(self, submitted, limit_s=TIMEOUT_S):
        def is_over():
            video = self.GetVideo(video_id=submitted.video_id).video
            return video.revision >= submitted.revision and video.status != STATUS_PENDING

        wait_for(is_over, f"the end of {submitted.video_id}", limit_s)
        return self.GetVideo(video_id=submitted.video_id).video

    def add(self, video_id, things, **fields):
        return self.finished(self.submit(video_id, things, **fields))

    def pages(self, method, **fields):
        pages = [getattr(self, method)(**fields)]
        while pages[-1].next_page_token:
            pages.append(getattr(self, method)(**fields, page_token=pages[-1].next_page_token))
        return pages

    def named_by(self, video_id):
        """The other videos in a video's matches, which every kind of lookup must agree on."""
        single = self.GetMatches(video_id=video_id).matches
        assert self.BatchGetMatches(video_ids=[video_id]).results[0].matches == single
        similar = {
            match.other_video_id
            for found in self.GetVideo(video_id=video_id).video.objects
            for match in self.FindSimilarObjects(video_id=video_id, object_id=found.object_id).matches.objects
            if match.confident
        }
        assert similar == {match.other_video_id for match in single.objects}
        return similar


@contextmanager
def refused(code, cause=""):
    with pytest.raises(grpc.RpcError) as refusal:
        yield refusal
    assert refusal.value.code() == grpc.StatusCode[code], refusal.value.details()
    assert cause in refusal.value.details()
