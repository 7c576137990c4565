import pytest

from resight.v1 import description_service_pb2 as calls
from resight.v1.description_service_pb2_grpc import DescriptionServiceStub
from resight.v1.moderation_pb2 import ACTION_REVIEW
from resight.v1.search_service_pb2 import SearchRequest
from resight.v1.search_service_pb2_grpc import SearchServiceStub
from resight.v1.upload_pb2 import VISIBILITY_PRIVATE
from tests import sightings
from tests.api.client import refused
from tests.scenes_in_words import CAT, ROCKET, clip, picture
from tests.servers.server import wait_for

MODERATOR = "m" * 16


@pytest.fixture
def fake_vision(monkeypatch):
    sightings.without_networks(monkeypatch)


def test_words_are_searched_previewed_banked_and_taught(serve):
    client = serve()
    search, descriptions = SearchServiceStub(client.channel).Search, DescriptionServiceStub(client.channel)
    client.finished(client.stream("hidden", clip(CAT, mirrored=True), visibility=VISIBILITY_PRIVATE))
    client.finished(client.stream("rocket", clip(ROCKET)))
    assert [hit.video_id for hit in search(SearchRequest(words="a cat")).sightings.hits] == ["rocket"]
    client.finished(client.stream("cat", clip(CAT)))
    assert [hit.video_id for hit in search(SearchRequest(words="a cat")).sightings.hits] == ["cat", "rocket"]
    assert (
        descriptions.PreviewDescription(calls.PreviewDescriptionRequest(words="a cat")).preview.flagged_videos
        == 2
    )

    client.CreateBank(name="pets")
    entry_id = client.AddEntry(bank="pets", words="a cat").entry.entry_id
    added = descriptions.AddExample(
        calls.AddExampleRequest(entry_id=entry_id, picture=picture(ROCKET))
    ).example
    wait_for(lambda: not client.GetEntry(entry_id=entry_id).entry.HasField("progress"), "the look back")
    assert {each.action for each in client.ListVerdicts().verdicts} == {ACTION_REVIEW}
    assert list(descriptions.ListExamples(calls.ListExamplesRequest(entry_id=entry_id)).examples) == [added]
    with refused("INVALID_ARGUMENT", "or all"):
        descriptions.ForgetExamples(calls.ForgetExamplesRequest(entry_id=entry_id))
    assert (
        descriptions.ForgetExamples(calls.ForgetExamplesRequest(entry_id=entry_id, all=True)).forgotten == 1
    )


def test_only_an_administrator_has_the_server_run_a_model(serve):
    with refused("PERMISSION_DENIED", "classifier"):
        serve({"moderate_tokens": MODERATOR}).AddEntry(
            MODERATOR, bank="b", classifier={"model": "m", "label": "l"}
        )
