"""Changes to entries that meet, come in bulk, or are cut short. Videos are text files that name things."""

import os
import time

import pytest

from resight import Settings
from resight.errors import ConflictError, RequestError
from resight.moderation.banks import entries, jobs
from resight.moderation.texts import Label
from resight.moderation.verdicts import evidence
from resight.storage import retained_blobs
from resight.storage.catalog import moderation_schema
from resight.storage.packs import read_keyframes
from resight.v1.moderation_pb2 import Evidence
from tests.servers import on_both_catalogs


@pytest.fixture
def vision(fake_vision):
    return fake_vision


@pytest.fixture
def settings(settings):
    return Settings(data=settings.data, catalog=settings.catalog, moderation={"flood": {"videos": 1}})


def add_unsettled(team, bank, video_id, **label):
    object_id = team.library.show(video_id).objects[0].object_id
    return team.banks.add.object(bank, video_id, object_id, Label(**label)).entry_id


def kept_files(settings, kind):
    return [path for path in (settings.data / "blobs/v1" / kind).rglob("*") if path.is_file()]


@on_both_catalogs
@pytest.mark.parametrize(
    ("first", "second", "if_held", "news"),
    [("confirm", "disable", True, "bo has confirmed"), ("disable", "confirm", False, "bo has disabled")],
)
def test_the_second_decision_on_a_flood_is_refused(team, first, second, if_held, news):
    team.upload(old="mug")
    entry_id = team.add_object(team.bank("block"), "old")
    team.upload(one="mug", two="mug")
    assert team.banks.change(first, "block", [entry_id], note="Seen", if_held=True, actor="bo") == [entry_id]
    with pytest.raises(ConflictError, match=news):
        team.banks.change(second, "block", [entry_id], if_held=if_held, actor="cy")
    *_, last = team.library.audit.records(subject=entry_id)
    assert (last.act, last.details["note"]) == (f"entry.{first}", "Seen")


@on_both_catalogs
def test_a_change_takes_any_number_of_ids(team):
    team.upload(video="mug")
    entry_id = team.add_object(team.bank("block"), "video")
    assert team.banks.change("disable", "block", [*map(str, range(70_000)), entry_id]) == [entry_id]


@on_both_catalogs
def test_disabling_an_entry_that_is_looking_back_waits_behind_no_other(team):
    team.upload(mug="mug", vase="vase")
    mistake, _ = add_unsettled(team, team.bank("block"), "mug"), add_unsettled(team, "block", "vase")
    catalog = team.library._stores.catalog
    job = jobs.take(catalog, 30, mistake)
    team.banks.change("disable", "block", [mistake])
    jobs.finish(catalog, job)
    assert jobs.take(catalog, 30).entry_id == mistake


@on_both_catalogs
def test_a_stale_change_to_a_bank_does_not_put_it_back_on_trial(team):
    seen = team.banks.create("fakes", trial=True)
    team.banks.update("fakes", trial=False, version=seen.version, actor="bo")
    with pytest.raises(ConflictError, match="bo has changed the bank fakes"):
        team.banks.update("fakes", "block", trial=True, version=seen.version)
    assert not team.banks.update("fakes", "block").trial


@on_both_catalogs
def test_entries_are_listed_newest_first_or_by_name_and_found_by_a_part(team):
    team.upload(video="mug")
    team.bank("block")
    for number, name in enumerate(["mug 100%", "cup", "tall Mug"]):
        add_unsettled(team, "block", "video", name=name, external_id=f"case-{number}")

    def names(order, containing=""):
        first, token = team.banks.page("block", order, containing, size=1)
        rest = team.banks.page("block", order, containing, token)[0] if token else []
        return [entry.name for entry in [*first, *rest]]

    assert names("newest") == ["tall Mug", "cup", "mug 100%"]
    assert names("name") == ["cup", "mug 100%", "tall Mug"]
    assert names("name", "MUG") == ["mug 100%", "tall Mug"]
    assert (names("name", "e-1"), names("name", "%")) == (["cup"], ["mug 100%"])


def test_a_name_that_two_entries_have_changes_neither(team):
    team.upload(mug="mug", vase="vase")
    team.bank("block")
    both = [team.add_object("block", each, name="1.png", external_id="K") for each in ("mug", "vase")]
    with pytest.raises(RequestError, match=r"2 entries of block are named 1\.png"):
        team.banks.find("block", "a/1.png")
    assert sorted(team.banks.find("block", "K", both[0])) == sorted(both)


@pytest.mark.parametrize("erased", [True, False])
def test_an_entry_that_is_removed_while_it_is_added_again_is_not_left_without_frames(
    team, monkeypatch, erased
):
    team.upload(video="mug")
    team.add_object(team.bank("block"), "video")
    add = entries.add

    def remove_then_add(*arguments, **named):
        team.banks.change("remove", "block", actor="bo")
        if erased:
            team.banks.settle()
        return add(*arguments, **named)

    monkeypatch.setattr(entries, "add", remove_then_add)
    with pytest.raises(ConflictError, match="removed meanwhile"):
        team.add_object("block", "video")
    team.banks.settle()
    assert team.banks.entries("block") == []


def test_a_video_that_expires_while_it_is_banked_leaves_no_entry(team, settings, monkeypatch):
    def read_then_expire(*arguments):
        frames = list(read_keyframes(*arguments))
        team.library.expire(1e-12)
        return frames

    team.upload(video="mug")
    monkeypatch.setattr("resight.moderation.banks.video_entries.read_keyframes", read_then_expire)
    with pytest.raises(ConflictError, match="deleted meanwhile"):
        team.add_object(team.bank("block"), "video")
    assert kept_files(settings, "entries") == []


def test_compact_clears_the_frames_that_an_interrupted_entry_or_hold_left(team, settings):
    team.upload(video="mug")
    team.add_object(team.bank("block"), "video")
    team.holds.place("video")
    blobs, wanted = (
        team.library._stores.blobs,
        kept_files(settings, "entries") + kept_files(settings, "holds"),
    )
    for folder in retained_blobs.entry_folder("cut"), retained_blobs.hold_folder("cut"):
        blobs.write(f"{folder}/frames", b"frames")
    for path in kept_files(settings, "entries") + kept_files(settings, "holds"):
        os.utime(path, (time.time() - 7200,) * 2)
    blobs.write(young := f"{retained_blobs.entry_folder('young')}/frames", b"frames")

    team.library.compact()
    left = kept_files(settings, "entries") + kept_files(settings, "holds")
    assert set(left) == {*wanted, settings.data / "blobs" / young}


def test_judging_an_upload_reads_no_entry_that_it_does_not_match(team):
    """By the steps that SQLite takes, since its choice of index is what goes wrong."""
    team.upload(video="mug")
    team.bank("block")
    found = [Evidence(entry_id=team.add_object("block", "video", external_id=str(each))) for each in range(9)]
    findings = evidence.Findings(found, flood=team.library.settings.moderation.flood)

    def steps():
        taken = []
        with team.library._stores.catalog.writing() as connection:
            connection.connection.driver_connection.set_progress_handler(lambda: taken.append(1), 10)
            evidence.record(connection, "video", findings)
            assert len(evidence.read(connection, "video")) == len(found)
            connection.connection.driver_connection.set_progress_handler(None, 0)
        return len(taken)

    among_few = steps()
    with team.library._stores.catalog.writing() as connection:
        row = connection.execute(moderation_schema.entries.select()).mappings().first()
        connection.execute(
            moderation_schema.entries.insert(), [{**row, "entry_id": str(each)} for each in range(2000)]
        )
    assert steps() < 2 * among_few
