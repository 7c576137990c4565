import time

from resight.v1.video_pb2 import STATUS_DELETED, STATUS_DONE
from tests.servers.server import wait_for


def test_a_matcher_erases_by_age_and_a_replay_changes_nothing(new_service):
    service = new_service(retention={"days": 1, "interval_s": 0.2})
    old = int((time.time() - 2 * 86400) * 1000)
    service.upload("old", "dog", revision=old)
    service.upload("young", "dog")
    service.start().when_ready()
    wait_for(lambda: service.settled("old") == [STATUS_DELETED], "retention")

    service.upload("old", "dog", revision=old)
    service.drain()
    assert service.settled("old", "young") == [STATUS_DELETED, STATUS_DONE]
    assert service.tracked().count("old") <= 1
    assert service.published() == {}
