import pytest
from prometheus_client import REGISTRY

from resight.moderation import background
from resight.v1 import moderation_service_pb2 as calls
from resight.v1.moderation_pb2 import (
    ACTION_ALLOW,
    ACTION_BLOCK,
    ACTION_REVIEW,
    ENTRY_STATE_HELD,
    KIND_COPY,
    KIND_SIGHTING,
    KIND_SOUND,
)
from tests import sightings, sounds
from tests.api.client import TIMEOUT_S, refused
from tests.servers.server import wait_for


def settled(client, entry):
    wait_for(lambda: not client.GetEntry(entry_id=entry.entry_id).entry.HasField("progress"), "its job")
    return client.GetEntry(entry_id=entry.entry_id).entry


def bank_an_object(client, bank, video_id, **label):
    [found] = client.GetVideo(video_id=video_id).video.objects
    stored = {"video_id": video_id, "object_id": found.object_id}
    return settled(client, client.AddEntry(bank=bank, object=stored, label=label).entry)


def listed(client, method, **fields):
    return [each.video_id for page in client.pages(method, page_size=1, **fields) for each in page.verdicts]


def test_from_an_entry_to_a_decision_and_back(client):
    for video_id, thing in {"a": "vase", "b": "vase", "c": "lamp"}.items():
        client.add(video_id, thing)
    client.CreateBank(name="stolen", trial=True)
    entry = bank_an_object(client, "stolen", "a", reason="Taken", external_id="case 1")
    assert (entry.matches, listed(client, "GetReviewQueue")) == (2, [])
    assert client.UpdateBank(name="stolen", trial=False).bank.action == ACTION_REVIEW
    settled(client, entry)
    assert sorted(listed(client, "GetReviewQueue")) == ["a", "b"]

    seen = client.GetVerdict(video_id="b").verdict
    assert [(each.bank, each.reason, each.external_id) for each in seen.evidence] == [
        ("stolen", "Taken", "case 1")
    ]
    client.Decide(video_id="b", action=ACTION_BLOCK, note="It is ours", version=seen.version)
    with refused("ABORTED", "already decided"):
        client.Decide(video_id="b", action=ACTION_ALLOW, version=seen.version)
    assert listed(client, "ListVerdicts") == ["a", "b", "c"]
    assert (
        listed(client, "ListVerdicts", decided=True)
        == listed(client, "ListVerdicts", action=ACTION_BLOCK)
        == ["b"]
    )

    client.PlaceHold(video_id="b", note="For the court")
    client.DeleteVideo(video_id="b")
    assert [hold.verdict.action for hold in client.ListHolds().holds] == [ACTION_BLOCK]
    client.ReleaseHold(video_id="b")
    history = [page.records[0] for page in client.pages("ListAuditRecords", video_id="b", page_size=1)]
    assert [(each.act, each.details.get("now")) for each in reversed(history)] == [
        ("verdict.change", "allow"),
        ("verdict.change", "review"),
        ("verdict.block", "block"),
        ("hold.place", None),
        ("verdict.change", "none"),
        ("video.delete", None),
        ("hold.release", None),
    ]

    client.ChangeEntries(bank="stolen", change=calls.ENTRY_CHANGE_DISABLE, entries=["case 1"])
    settled(client, entry)
    batch = client.BatchGetVerdicts(video_ids=["c", "b", "a"])
    assert [(each.video_id, each.action) for each in batch.verdicts] == [
        ("c", ACTION_ALLOW),
        ("a", ACTION_ALLOW),
    ]
    assert batch.unknown_video_ids == ["b"]


@pytest.mark.parametrize("ruling", [1, 2])
def test_a_decision_by_ruling_is_refused_and_never_misread(client, ruling):
    client.add("v", "broken")
    request = calls.DecideRequest.FromString(b"\x0a\x01v\x10" + bytes([ruling]))
    with refused("INVALID_ARGUMENT", "allow or block"):
        client.moderation.Decide(request, timeout=TIMEOUT_S)
    assert client.GetVerdict(video_id="v").verdict.open


def test_a_flood_shows_in_the_queue_and_in_the_metrics(serve, monkeypatch):
    monkeypatch.setattr(background, "GAUGE_INTERVAL_S", 0.05)
    client = serve(moderation={"flood": {"videos": 1}})
    client.add("first", "vase")
    client.CreateBank(name="stolen", action=ACTION_BLOCK)
    bank_an_object(client, "stolen", "first")
    for video_id, text in {"a": "vase", "b": "vase", "c": "broken"}.items():
        client.add(video_id, text)
    queue = client.GetReviewQueue()
    assert [entry.state for entry in queue.held_entries] == [ENTRY_STATE_HELD]
    assert [verdict.video_id for verdict in queue.verdicts] == ["c"]

    def gauges():
        blocked = REGISTRY.get_sample_value("resight_recent_verdicts", {"action": "block"})
        return [blocked, *map(REGISTRY.get_sample_value, ("resight_held_entries", "resight_review_backlog"))]

    wait_for(lambda: gauges() == [2, 1, 1], "the gauges")

    case = {"bank": "stolen", "entries": [queue.held_entries[0].entry_id], "if_held": True}
    client.ChangeEntries(change=calls.ENTRY_CHANGE_CONFIRM, **case)
    with refused("ABORTED", "anonymous has confirmed it"):
        client.ChangeEntries(change=calls.ENTRY_CHANGE_DISABLE, **case)


def test_banks_are_paged_and_mistakes_have_their_codes(client):
    names = ["<b>", "=1", "Zoë", "a"]
    for name in names:
        client.CreateBank(name=name)
    assert [bank.name for page in client.pages("ListBanks", page_size=3) for bank in page.banks] == names
    client.RemoveBank(name="=1")
    for code, method, fields in (
        ("ALREADY_EXISTS", "CreateBank", {"name": "a"}),
        ("INVALID_ARGUMENT", "CreateBank", {"name": "b", "action": 9}),
        ("INVALID_ARGUMENT", "CreateBank", {"name": "two\nlines"}),
        ("INVALID_ARGUMENT", "ListEntries", {"bank": "a", "page_token": "junk"}),
        ("INVALID_ARGUMENT", "AddEntry", {"bank": "a"}),
        ("INVALID_ARGUMENT", "AddEntry", {"bank": "a", "picture": b"junk"}),
        ("INVALID_ARGUMENT", "ChangeEntries", {"bank": "a", "change": calls.ENTRY_CHANGE_REMOVE}),
        ("INVALID_ARGUMENT", "Decide", {"video_id": "v"}),
        ("INVALID_ARGUMENT", "BatchGetVerdicts", {"video_ids": ["\0"]}),
        ("NOT_FOUND", "ListEntries", {"bank": "=1"}),
        ("NOT_FOUND", "AddEntry", {"bank": "a", "video_id": "v"}),
        ("NOT_FOUND", "GetEntry", {"entry_id": "e"}),
        ("NOT_FOUND", "GetVerdict", {"video_id": "v"}),
        ("NOT_FOUND", "ReleaseHold", {"video_id": "v"}),
    ):
        with refused(code):
            getattr(client, method)(**fields)


class TestWithFrames:
    @pytest.fixture
    def fake_vision(self, monkeypatch):
        sightings.without_networks(monkeypatch)

    def test_the_sound_of_a_streamed_or_a_stored_video_is_banked(self, client, tmp_path):
        content = sounds.video(tmp_path / "v.mp4", sounds.song(1, 4)).read_bytes()
        client.finished(client.stream("v", content))
        client.CreateBank(name="b")
        first = calls.StreamEntryRequest(bank="b", size_bytes=len(content), chunk=content, sound=True)
        streamed = settled(client, client.moderation.StreamEntry(iter([first]), timeout=TIMEOUT_S).entry)
        assert (streamed.kind, streamed.matches) == (KIND_SOUND, 1)
        assert client.AddEntry(bank="b", sound_of_video_id="v").entry.entry_id == streamed.entry_id

    def test_streamed_files_are_told_apart_and_look_back(self, client):
        def stream(content, size_bytes=None):
            first = calls.StreamEntryRequest(bank="b", size_bytes=size_bytes or len(content))
            messages = [first, calls.StreamEntryRequest(chunk=content)]
            return client.moderation.StreamEntry(iter(messages), timeout=TIMEOUT_S).entry

        client.finished(client.stream("v", sightings.video(True)))
        client.CreateBank(name="b")
        for content in (sightings.png(), sightings.video(True)):
            settled(client, stream(content))
        assert {each.kind for each in client.GetVerdict(video_id="v").verdict.evidence} == {
            KIND_COPY,
            KIND_SIGHTING,
        }
        with refused("INVALID_ARGUMENT", "the stream held"):
            stream(sightings.png(), size_bytes=10**6)
        with refused("INVALID_ARGUMENT"):
            stream(b"neither a picture nor a video")
        assert len(client.pages("ListEntries", bank="b", page_size=1)) == 2
