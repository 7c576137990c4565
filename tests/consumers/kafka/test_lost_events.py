"""Events that come to nothing are reported, and cost no other results. On PostgreSQL and a real broker."""

import random
from contextlib import closing

import pytest

from resight import Library
from resight.consumers.kafka.producer import Producer
from resight.consumers.kafka.relay import Relay
from resight.storage.catalog import outbox
from resight.v1.events_pb2 import FAULT_EVENT, FAULT_OUTRANKED, FAULT_UNAVAILABLE
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK, ACTION_REVIEW, Evidence, Verdict
from resight.v1.video_pb2 import STATUS_DELETED, STATUS_DONE
from tests.service import Service

LONG = random.Random(1).randbytes(1600).hex()


@pytest.fixture(scope="module")
def service(kafka, postgres, tmp_path_factory):
    with Service(kafka, tmp_path_factory.mktemp("lost"), catalog=postgres.new_database()) as service:
        service.start().when_ready()
        with Library(service.settings, actor="ann") as service.library:
            yield service
        service.print_logs()


def published(service, video_id):
    events = [
        each for each in map(Verdict.FromString, service.values("verdicts")) if each.video_id == video_id
    ]
    return max(events, key=lambda each: each.sequence)


def faults(service, *video_ids):
    letters = service.letters()
    return [[letter.fault for letter in letters if letter.video_id == video_id] for video_id in video_ids]


def test_a_file_that_has_gone_lifts_no_block_and_an_unread_replacement_is_not_allowed(service):
    names = "blocked", "allowed", "replaced"
    for name in names:
        service.upload(name, name)
    service.settled(*names)
    verdicts = service.library.verdicts
    verdicts.decide("blocked", "block", version=verdicts.get("blocked").version)
    for name in names:
        (service.uploads / f"{name}.mp4").unlink()
    service.send(*({"video_id": name, "uri": service.record(name).uri} for name in names[:2]))
    service.send({"video_id": "replaced", "uri": (service.uploads / "new.mp4").as_uri()})
    service.drain()

    assert faults(service, *names) == [[FAULT_UNAVAILABLE]] * 3
    assert service.settled(*names) == [STATUS_DONE] * 3
    assert [published(service, name).action for name in names] == [ACTION_BLOCK, ACTION_ALLOW, ACTION_REVIEW]

    service.write("new.mp4", "newt")
    service.run("dead-letters", "replay", "replaced")
    service.drain()
    assert published(service, "replaced").action == ACTION_ALLOW
    assert [found.label for found in service.library.show("replaced").objects] == ["newt"]


def test_events_that_our_own_deletion_makes_void_are_dead_letters(service):
    service.upload("numbered", "ant", revision=5)
    service.settled("numbered")
    service.upload("numbered", "late", revision=4)
    service.drain()
    assert faults(service, "numbered") == [[]]

    service.library.delete("numbered")
    service.upload("numbered", "bee", revision=6)
    service.drain()
    [letter] = (each for each in service.letters() if each.video_id == "numbered")
    assert (letter.fault, "higher revision" in letter.cause) == (FAULT_OUTRANKED, True)
    assert service.record("numbered").status == STATUS_DELETED


def test_oversized_fields_stop_no_worker_and_leave_no_new_file_allowed(service):
    service.upload("known", "cow")
    service.settled("known")
    names = "known", "long-1", "long-2"
    service.send(
        *({"video_id": name, "uri": service.write("dog.mp4", "dog"), "uploader_id": LONG} for name in names)
    )
    service.upload("after", "elk")
    service.drain()

    assert faults(service, *names) == [[FAULT_EVENT]] * 3
    assert [published(service, name).action for name in (*names, "after")] == [
        *[ACTION_REVIEW] * 3,
        ACTION_ALLOW,
    ]


def test_a_verdict_that_is_too_large_for_the_brokers_goes_without_its_evidence(new_service):
    service = new_service()
    large = Verdict(video_id="large", action=ACTION_BLOCK, evidence=[Evidence(reason="x" * 2_000_000)])
    with service.catalog.writing() as connection:
        outbox.add(connection, "verdicts", [("large", large), ("next", Verdict(video_id="next"))])
    with closing(Producer(service.settings)) as producer:
        assert Relay(service.settings, service.catalog, producer).publish() == 2
    assert (published(service, "large").action, published(service, "next").sequence) == (ACTION_BLOCK, 2)
