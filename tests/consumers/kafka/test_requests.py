import json
from contextlib import suppress
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resight.consumers.kafka.records import RecordParser
from resight.consumers.kafka.upload_events import read_request
from resight.consumers.kafka.worker_pool import OffsetTracker
from resight.errors import EventError
from resight.v1.upload_pb2 import VISIBILITY_PRIVATE, VISIBILITY_PUBLIC, Upload

CLEAN = Upload(
    video_id="7",
    uri="file:///a",
    visibility=VISIBILITY_PRIVATE,
    revision=5,
    uploaded_at={"seconds": 1_700_000_000},
)
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "fields",
    [
        {
            "video_id": "7",
            "visibility": "VISIBILITY_PRIVATE",
            "revision": "5",
            "uploaded_at": "2023-11-14T22:13:20Z",
        },
        {
            "videoId": 7,
            "visibility": "private",
            "revision": 5,
            "uploadedAt": 1_700_000_000,
            "title": {"a": []},
        },
        {
            "VideoID": 7,
            "Visibility": " Private",
            "revision": 5.0,
            "uploaded_at": 1_700_000_000_000,
            "delete": "false",
        },
        {
            "video_id": "7",
            "visibility": 2,
            "revision": 5,
            "uploaded_at": "2023-11-14 23:13:20+01:00",
            "delete": None,
        },
    ],
)
def test_json_as_people_write_it_is_the_same_request(fields, encoding):
    assert read_request(f"\n{json.dumps(fields | {'uri': 'file:///a'})}\r\n".encode(encoding)) == CLEAN


def test_protobuf_that_begins_like_json_is_protobuf():
    upload = Upload(video_id="x" * ord("{"), uri="file:///a")
    assert upload.SerializeToString().startswith(b"\n{")
    assert read_request(upload.SerializeToString()) == upload


@pytest.mark.parametrize("said", ["unlisted", "privte", 9, True, False, ["public"]])
def test_an_unknown_visibility_is_private(said):
    assert (
        read_request(json.dumps({"video_id": "a", "visibility": said}).encode()).visibility
        == VISIBILITY_PRIVATE
    )


@pytest.mark.parametrize("said", [{"visiblity": "private"}, {"private": True}, {"isPrivate": "yes"}])
def test_a_slip_in_the_name_of_visibility_publishes_nothing(said):
    event = json.dumps({"video_id": "a", "uri": "file:///a"} | said).encode()
    assert read_request(event).visibility == VISIBILITY_PRIVATE


def test_only_public_is_public():
    assert read_request(b'{"video_id": "a", "visibility": "PUBLIC"}').visibility == VISIBILITY_PUBLIC
    assert (
        read_request(Upload(video_id="a", visibility=9).SerializeToString()).visibility == VISIBILITY_PRIVATE
    )


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ("[]", "JSON object"),
        ("{'video_id': 'a'}", "double quotes"),
        ("[" * 100_000, "nor JSON"),
        ('{"uri": "file:///a"}', "video_id"),
        (r'{"video_id": "a\u0000", "delete": true}', "NUL"),
        (r'{"video_id": "\ud800", "delete": true}', "video_id|stored"),
        ('{"video_id": "a", "delete": "perhaps"}', "delete"),
        ('{"video_id": "a", "delete": true, "revision": -1}', "revision"),
        ('{"video_id": "a", "url": "file:///a", "visibility": "public"}', '"uri", not "url"'),
        (json.dumps({"video_id": "a", "uploader_id": "u" * 3200}), "uploader_id .* 1024 bytes"),
        (r'{"video_id": "a", "uri": "file:///\udc80"}', "uri|stored"),
        ('{"video_id": "a", "delete": true, "revision": 1e400}', "revision"),
        ('{"video_id": "a", "uploaded_at": 1e400}', "uploaded_at"),
        ('{"video_id": "a", "uploaded_at": 20260304}', "20260304 is no time"),
        ('{"video_id": "a", "uploaded_at": "9999-12-31T23:59:59-23:00"}', "uploaded_at|stored"),
        (json.dumps({"video_id": "a" * 2000, "delete": True}), "1024 bytes"),
    ],
    ids=lambda text: text[:30],
)
def test_a_malformed_event_is_refused_with_its_cause(event, cause):
    with pytest.raises(EventError, match=cause):
        read_request(event.encode())


_VALUES = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(st.characters())
    | st.lists(st.text(), max_size=1)
)
_OBJECTS = st.dictionaries(st.sampled_from([field.name for field in Upload.DESCRIPTOR.fields]), _VALUES)


@seeded
@given(st.binary() | _OBJECTS.map(lambda fields: json.dumps({"video_id": "a"} | fields).encode()))
def test_any_event_is_a_request_or_a_fault_of_the_event(event):
    with suppress(EventError):
        request = read_request(event)
        assert read_request(request.SerializeToString()) == request


def test_requests_of_one_millisecond_get_rising_revisions_and_the_same_ones_again():
    intake, event = RecordParser("shots"), b'{"video_id": "a", "delete": true}'
    records = [
        SimpleNamespace(topic="t", partition=0, offset=offset, timestamp=timestamp, value=event, headers=[])
        for offset, timestamp in enumerate([100, 100, 101, 200])
    ]
    assert [intake(record).upload.revision for record in records * 2] == [100, 101, 102, 200] * 2


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ({"reason": "a fight", "source": "robot"}, "source is viewer, appeal or system"),
        ({"reason": "a fight", "score": "high"}, "score: 'high' is refused"),
        ("a fight", "must be a JSON object"),
    ],
)
def test_a_malformed_report_keeps_its_cause_and_its_request_goes_on(report, cause):
    event = json.dumps({"video_id": "a", "visibility": "private", "report": report}).encode()
    record = SimpleNamespace(topic="t", partition=0, offset=0, timestamp=100, value=event, headers=[])
    job = RecordParser("shots")(record)
    assert cause in job.report_fault
    assert (job.refusal, job.upload.visibility, job.upload.revision) == (None, VISIBILITY_PRIVATE, 100)


@seeded
@given(st.permutations(range(3, 9)))
def test_no_offset_is_committed_past_unfinished_work(order):
    tracker, committed = OffsetTracker(), 3
    for offset in sorted(order):
        tracker.take("p", offset)
    for done, offset in enumerate(order, 1):
        tracker.finish("p", offset)
        tracker.pass_to("p", 9)
        committed = tracker.due().get("p", committed)
        tracker.note_committed(tracker.due())
        assert committed == min(order[done:], default=9)
