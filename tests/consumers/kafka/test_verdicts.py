"""Verdicts through a real broker."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from resight.errors import ConflictError
from resight.moderation.banks.service import Banks
from resight.moderation.texts import Label
from resight.moderation.verdicts.service import Verdicts
from resight.storage.catalog import analyses
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK, ACTION_REVIEW, Verdict
from tests.servers import on_both_catalogs
from tests.servers.server import wait_for


def events(service):
    """In order of sequence, each once."""
    by_sequence = {event.sequence: event for event in map(Verdict.FromString, service.values("verdicts"))}
    return [by_sequence[sequence] for sequence in sorted(by_sequence)]


def race(verdicts, video_id):
    """Bo allows while Cy blocks. Return the verdict that the one who came first was given."""
    version, together = verdicts.get(video_id).version, threading.Barrier(2)

    def decide(name, action):
        together.wait()
        return verdicts.decide(video_id, action, version=version, actor=name)

    with ThreadPoolExecutor(2) as pool:
        tries = [pool.submit(decide, "bo", "allow"), pool.submit(decide, "cy", "block")]
    made, refused = sorted(tries, key=lambda each: bool(each.exception()))
    assert isinstance(refused.exception(), ConflictError)
    return made.result()


@on_both_catalogs
def test_the_topic_follows_a_trials_end_racing_decisions_and_a_disable(new_service, catalog_url):
    service = new_service(catalog=catalog_url)
    service.start().when_ready()

    def published():
        wait_for(lambda: not banks.unsettled())
        service.drain()
        newest = {event.video_id: event for event in events(service)}
        return {video_id: event.action for video_id, event in newest.items() if not event.retracted}

    with (
        closing(Stores(service.settings)) as stores,
        closing(Banks(service.settings, stores, "ann")) as banks,
    ):
        for video_id, text in {"early": "mug vase", "fine": "vase", "bad": "broken"}.items():
            service.upload(video_id, text)
        assert published() == {"early": ACTION_ALLOW, "fine": ACTION_ALLOW, "bad": ACTION_REVIEW}

        [mug] = (major for major in analyses.majors_of(stores.catalog, "early") if major.label == "mug")
        banks.create("fakes", "block", trial=True)
        banks.add.object("fakes", "early", mug.key.object_id, Label(), actor="ann")
        service.upload("late", "mug vase")
        service.upload("disputed", "mug")
        service.send({"video_id": "bad", "delete": True})
        everything = dict.fromkeys(("early", "fine", "late", "disputed"), ACTION_ALLOW)
        assert published() == everything
        assert service.published_for("fine") == ["early", "late"]

        banks.update("fakes", trial=False)
        assert published() == dict.fromkeys(everything, ACTION_BLOCK) | {"fine": ACTION_ALLOW}
        assert service.published() == {}

        decided = race(Verdicts(stores.catalog), "disputed")
        banks.change("disable", "fakes")
        assert published() == everything | {"disputed": decided.action}
        assert service.published_for("fine") == ["early", "late"]
        told = {(event.decided_by, event.action) for event in events(service) if event.HasField("decision")}
        assert told == {(decided.decided_by, decided.action)}
