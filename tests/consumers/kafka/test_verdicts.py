"""Verdicts through a real broker."""

from contextlib import closing

from resight.operations.moderation import Banks, Label
from resight.storage.catalog import results
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK, ACTION_REVIEW, Verdict
from tests.servers.server import wait_for


def test_a_matcher_looks_back_and_publishes_every_verdict(new_service):
    service = new_service()
    service.start().when_ready()

    def published():
        wait_for(lambda: not banks.unsettled())
        service.drain()
        events = sorted(map(Verdict.FromString, service.values("verdicts")), key=lambda each: each.sequence)
        newest = {event.video_id: event for event in events}
        return {video_id: event.action for video_id, event in newest.items() if not event.retracted}

    with (
        closing(Stores(service.settings)) as stores,
        closing(Banks(service.settings, stores, "ann")) as banks,
    ):
        for video_id, text in {"early": "mug vase", "fine": "vase", "bad": "broken"}.items():
            service.upload(video_id, text)
        assert published() == {"early": ACTION_ALLOW, "fine": ACTION_ALLOW, "bad": ACTION_REVIEW}
        assert service.published_for("fine") == ["early"]

        [mug] = (major for major in results.majors_of(stores.catalog, "early") if major.label == "mug")
        banks.add.object("ann", banks.create("fakes", "block").name, "early", mug.key.object_id, Label())
        service.upload("late", "mug vase")
        service.send({"video_id": "bad", "delete": True})
        assert published() == {"early": ACTION_BLOCK, "fine": ACTION_ALLOW, "late": ACTION_BLOCK}
        assert service.published() == {}

        banks.change("disable", "fakes")
        assert set(published().values()) == {ACTION_ALLOW}
        assert service.published_for("fine") == ["early", "late"]
