"""Requests whose files never arrive, about videos that already have results or decisions."""

import random
from types import SimpleNamespace

import pytest

from resight import Library
from resight.consumers.pipeline import Pipeline
from resight.errors import RefusedValueError
from resight.settings import Settings
from resight.storage.catalog import videos
from resight.storage.files import Fingerprint
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK, ACTION_REVIEW
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_DONE, STATUS_FAILED, STATUS_PARTIAL
from resight.videos import revisions
from tests.servers import on_both_catalogs

MAX_BYTES = 100


@pytest.fixture
def site(settings, stores, fake_vision, tmp_path):
    limited = Settings(
        data=settings.data,
        catalog=settings.catalog,
        upload_roots=[tmp_path.as_uri()],
        video={"limits": {"max_bytes": MAX_BYTES}},
    )
    pipeline = Pipeline(limited, stores)

    def send(revision, name, text=None, video_id="v"):
        """Request a file, which is there only if its text is given."""
        path = tmp_path / name
        path.unlink(missing_ok=True)
        if text:
            path.write_text(text)
        pipeline.submit(Upload(video_id=video_id, revision=revision, uri=path.as_uri())).result()

    with Library(limited, actor="ann") as library:
        yield SimpleNamespace(
            send=send,
            library=library,
            verdict=lambda: library.verdicts.get("v"),
            decide=lambda action: library.verdicts.decide(
                "v", action, version=library.verdicts.get("v").version
            ),
            labels=lambda: [found.label for found in library.show("v").objects],
        )
    pipeline.close()


@pytest.mark.parametrize("decision", [None, "allow", "block"])
@pytest.mark.parametrize(("text", "status"), [("cat", STATUS_DONE), ("cat cut", STATUS_PARTIAL)])
def test_a_resend_after_the_file_has_gone_is_reported_and_changes_no_verdict(site, decision, text, status):
    site.send(1, "a", text)
    if decision:
        site.decide(decision)
    before = site.verdict()
    site.send(2, "a")

    video = site.library.show("v")
    assert (video.status, video.revision, site.labels()) == (status, 2, text.split())
    assert "there is no file at" in video.error
    assert site.verdict() == before


@on_both_catalogs
@pytest.mark.parametrize(("name", "text"), [("b", None), ("a", "x" * (MAX_BYTES + 1))], ids=["away", "large"])
def test_a_replacement_that_is_never_read_is_not_allowed_by_an_earlier_decision(site, name, text):
    site.send(1, "a", "cat")
    site.decide("allow")
    site.send(2, name, text)

    verdict = site.verdict()
    assert (verdict.action, verdict.open, verdict.revision) == (ACTION_REVIEW, True, 1)
    assert "was not examined" in verdict.error
    assert (verdict.decision.moderator, site.labels()) == ("ann", ["cat"])

    site.send(2, name, "dog")
    assert (site.verdict().action, site.verdict().revision, site.labels()) == (ACTION_ALLOW, 2, ["dog"])
    assert not site.library.show("v").error


@pytest.mark.parametrize(("name", "text"), [("b", None), ("a", "broken")], ids=["away", "no video"])
def test_a_block_outlasts_a_replacement_that_is_never_read(site, name, text):
    site.send(1, "a", "cat")
    site.decide("block")
    site.send(2, name, text)
    assert site.labels() == ["cat"]
    assert (site.verdict().action, site.verdict().decision.moderator) == (ACTION_BLOCK, "ann")


@pytest.mark.parametrize(("words", "action"), [(["block"], ACTION_BLOCK), (["block", "allow"], ACTION_ALLOW)])
def test_a_block_of_an_unread_replacement_holds_when_its_file_comes(site, words, action):
    site.send(1, "a", "cat")
    site.send(2, "b")
    for word in words:
        site.decide(word)
    site.send(2, "b", "dog")
    assert (site.verdict().action, site.labels()) == (action, ["dog"])
    assert site.verdict().HasField("decision") == (action == ACTION_BLOCK)


def test_the_same_bytes_arriving_late_bring_the_old_verdict_back(site, fake_vision):
    site.send(1, "a", "cat")
    site.send(2, "b")
    site.send(2, "b", "cat")
    assert (site.verdict().action, site.verdict().error, fake_vision.decoded) == (ACTION_ALLOW, "", ["a"])


def test_allowing_an_unread_replacement_holds_through_its_replay_and_covers_no_other(site):
    site.send(1, "a", "cat")
    site.send(2, "b")
    site.decide("allow")
    site.send(2, "b")
    assert site.verdict().action == ACTION_ALLOW
    site.send(3, "c")
    assert site.verdict().action == ACTION_REVIEW


def test_a_video_that_is_being_analysed_is_finished_though_its_replacement_fails(site, fake_vision):
    fake_vision.while_tracking = lambda _: site.send(2, "b")
    site.send(1, "a", "cat")
    assert (site.labels(), site.verdict().action) == (["cat"], ACTION_REVIEW)


@pytest.mark.parametrize(("word", "action"), [("allow", ACTION_ALLOW), ("block", ACTION_BLOCK)])
def test_a_decision_on_an_unfetched_file_outlasts_a_resend_and_covers_no_other_file(site, word, action):
    site.send(1, "a")
    site.decide(word)
    site.send(2, "a")
    assert site.verdict().action == action
    site.send(3, "b")
    assert (site.verdict().action, site.verdict().open) == (ACTION_REVIEW, True)
    assert not site.verdict().HasField("decision")


def test_ingest_keeps_the_results_of_a_file_that_has_become_unreadable(site, tmp_path):
    path = tmp_path / "v.mp4"
    path.write_text("cat")
    [first] = site.library.ingest(path)
    path.write_text("x" * (MAX_BYTES + 1))

    for replace, action in ((False, ACTION_ALLOW), (True, ACTION_REVIEW)):
        [outcome] = site.library.ingest(path, replace=replace)
        assert (outcome.status, "too large" in outcome.error) == (STATUS_FAILED, True)
        assert site.library.show(first.video_id).objects
        assert site.library.verdicts.get(first.video_id).action == action

    path.write_text("cat")
    assert site.library.ingest(path)[0].status == STATUS_DONE
    assert site.library.verdicts.get(first.video_id).action == ACTION_ALLOW


@on_both_catalogs
def test_a_number_that_the_catalog_cannot_hold_is_refused_and_is_no_outage(stores):
    with pytest.raises(RefusedValueError):
        videos.mark_swept(stores.catalog, "v", 2**70)
    with pytest.raises(RefusedValueError):
        videos.record_of(stores.catalog, "\ud800")


@pytest.mark.parametrize("catalog_url", ["postgres"], indirect=True)
def test_a_text_that_postgresql_refuses_fails_its_video_alone(site, stores, settings, tmp_path):
    with pytest.raises(RefusedValueError, match="NUL"):
        revisions.accept(stores.catalog, Upload(video_id="\0", revision=1), Fingerprint("", "0"))

    incompressible = random.Random(1).randbytes(1600).hex()
    (tmp_path / "a").write_text("cat")
    pipeline = Pipeline(settings, stores)
    upload = Upload(video_id="v", revision=1, uri=(tmp_path / "a").as_uri(), uploader_id=incompressible)
    pipeline.submit(upload, trusted=True).result()
    pipeline.close()
    assert (site.verdict().action, site.verdict().status) == (ACTION_REVIEW, STATUS_FAILED)
    assert "cannot hold a value" in site.verdict().error
