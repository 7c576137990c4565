"""The work that the running chart is given. A feature that adds a panel adds a function to LOADS.

Prometheus needs two samples of a series to see a rate, so each load runs twice, with a scrape between.
"""

import grpc
import pytest

from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_DONE, STATUS_FAILED


def upload_two_that_match(release, round_number):
    submitted = [release.submit(f"{name}-{round_number}", f"{name}.mp4") for name in ("nap", "ride")]
    assert [release.finished(each.video_id).status for each in submitted] == [STATUS_DONE] * 2


def upload_a_file_that_is_no_video(release, round_number):
    release.uploads.put("notes.mp4", b"not a video")
    assert (
        release.finished(release.submit(f"notes-{round_number}", "notes.mp4").video_id).status
        == STATUS_FAILED
    )


def look_up(release, round_number):
    assert release.api.GetMatches(token=release.token, video_id=f"ride-{round_number}").matches.objects
    with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
        release.api.SubmitVideo(upload=Upload(video_id="no token"))


LOADS = (upload_two_that_match, upload_a_file_that_is_no_video, look_up)
