import pytest

from resight.errors import PictureError, UnknownBankError
from tests import sightings
from tests.scenes_in_words import ASTRONAUT, CAT, COFFEE, ROCKET, clip, picture
from tests.servers import on_both_catalogs


@pytest.fixture
def vision(monkeypatch):
    sightings.without_networks(monkeypatch)


@pytest.fixture
def cats(team):
    """The id of a description that flags three clips."""
    team.upload(a=clip(CAT), b=clip(CAT, mirrored=True), c=clip((CAT, 1.5)), cup=clip(COFFEE))
    return team.library.bank_words(team.bank("review"), "a cat")[0].entry.entry_id


def decide(team, video_id, action):
    verdict = team.verdicts.decide(video_id, action, version=team.verdicts.get(video_id).version)
    team.banks.settle()
    return verdict


@on_both_catalogs
def test_an_allow_releases_look_alikes_until_it_is_forgotten_or_its_video_is_deleted(team, cats):
    decide(team, "a", "allow")
    team.upload(later=clip((CAT, 2)))
    assert team.queue() == []
    assert [(each.video_id, each.positive, each.added_by) for each in team.library.examples.listed(cats)] == [
        ("a", False, "ann")
    ]

    assert team.library.examples.forget(cats, ["a"]) == 1
    team.banks.settle()
    assert sorted(team.queue()) == ["b", "c", "later"]
    assert team.banks.entry(cats).allowed == 1

    decide(team, "b", "allow")
    assert team.queue() == []
    team.library.delete("b")
    assert sorted(team.queue()) == ["c", "later"]
    assert team.library.examples.listed(cats) == []
    assert team.actions()["a"] == "allow"


def test_learning_leaves_decided_verdicts_and_colleagues_cases_as_they_are(team, cats):
    open_case, blocked, unflagged = (
        team.verdicts.get("b"),
        decide(team, "a", "block"),
        decide(team, "cup", "allow"),
    )
    assert team.verdicts.get("b") == open_case

    team.library.examples.add(cats, picture(COFFEE))
    team.library.examples.add(cats, picture(CAT), positive=False)
    decide(team, "b", "allow")
    assert (team.verdicts.get("a"), team.verdicts.get("cup")) == (blocked, unflagged)
    entry = team.banks.entry(cats)
    assert (entry.blocked, entry.allowed, entry.precision) == (1, 1, 0.5)

    decide(team, "b", "block")
    assert team.banks.entry(cats).precision == 1

    team.change("disable", "review")
    team.change("enable", "review")
    assert team.verdicts.get("cup") == unflagged


def test_a_picture_teaches_what_the_words_miss_and_no_more(team, cats):
    team.upload(rocket=clip(ROCKET), person=clip(ASTRONAUT))
    example = team.library.examples.add(cats, picture(ROCKET), name="rocket.png")
    team.banks.settle()
    assert sorted(team.queue()) == ["a", "b", "c", "rocket"]

    with pytest.raises(PictureError):
        team.library.examples.add(cats, b"no picture")
    with pytest.raises(UnknownBankError):
        team.library.examples.forget(cats, [example.example_id, "unknown"])
    assert team.library.examples.forget(cats) == 1
    team.banks.settle()
    assert sorted(team.queue()) == ["a", "b", "c"]
    acts = [each.act for each in team.library.audit.records(subject=cats)]
    assert {"entry.teach", "entry.forget"} <= set(acts)


def test_a_block_that_a_banked_copy_explains_teaches_no_description(team, cats):
    team.add(team.bank("review", "rights"), clip((CAT, 1.5)))
    decide(team, "c", "block")
    assert team.library.examples.listed(cats) == []


def test_a_block_counts_for_each_description_and_teaches_the_one_that_queued_the_video(team):
    team.upload(a=clip(CAT))
    tried = team.library.bank_words(team.banks.create("tried", trial=True).name, "a cat")[0].entry.entry_id
    live = team.library.bank_words(team.bank("review"), "a kitten")[0].entry.entry_id
    scores = {each.entry_id: each.score for each in team.verdicts.get("a").evidence}
    assert scores[tried] > scores[live]

    decide(team, "a", "block")
    assert [team.banks.entry(each).precision for each in (tried, live)] == [1, 1]
    assert [len(team.library.examples.listed(each)) for each in (tried, live)] == [0, 1]


def test_a_block_on_a_report_does_not_bear_out_a_flag_that_was_overturned(team, cats):
    decide(team, "a", "allow")
    team.verdicts.report("a", "The speaker insults me")
    decide(team, "a", "block")
    assert team.library.examples.listed(cats) == []
