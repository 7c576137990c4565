import pytest

from resight.vision.copy_alignment.banked import find_entries
from resight.vision.copy_alignment.candidates import HitLimits
from tests.scenes import barred, black, branded, card, editor, inset, mirrored, scene, slide
from tests.vision.copy_alignment.collection import Bank, Collection, analyse

STING = scene(20, 2.5)


@pytest.mark.parametrize(
    "package",
    [
        lambda clip: black(4) + clip,
        lambda clip: STING + clip,
        lambda clip: clip + STING,
        lambda clip: card(21, 1.5) + clip + card(22, 1.5),
        lambda clip: clip[:18] + card(21, 2) + clip[18:],
        lambda clip: barred(branded(clip)),
    ],
    ids=["black", "intro", "animated end card", "still cards", "card midway", "logo, caption and bars"],
)
def test_shared_packaging_makes_no_copy(package):
    stored = Collection(other=analyse(package(scene(1, 3))))
    assert stored.check(package(scene(2, 3))) == {}


@pytest.mark.parametrize("actors", [1, 3])
def test_two_takes_from_a_fixed_camera_are_no_copies(actors):
    first, second = (scene(seed, backdrop=30, pan=0, actors=actors) for seed in (1, 2))
    stored = Collection(first=analyse(first))
    assert stored.check(second) == {}
    assert list(stored.check(first[7:])) == ["first"]


@pytest.mark.parametrize("record", [editor, slide])
def test_two_screens_of_one_template_are_no_copies(record):
    stored = Collection(first=analyse(record(1)))
    assert stored.check(record(2)) == {}
    assert list(stored.check(mirrored(record(1)[5:]))) == ["first"]


def test_same_actors_before_another_backdrop_are_no_copy():
    assert Collection(first=analyse(scene(1, backdrop=30, pan=0))).check(scene(1, backdrop=31, pan=0)) == {}


def test_intro_in_a_bank_of_its_own_is_found():
    copy = Bank(entry=analyse(STING)).check(STING + scene(2, 3))["entry"]
    assert copy.other_coverage > 0.9


@pytest.fixture(scope="module")
def episode():
    return analyse(scene(40, 1.5) + STING + scene(41, 1.5))


def test_footage_that_many_unrelated_videos_carry_counts_only_in_banks(episode):
    stored, upload = Collection(clip=analyse(STING)), analyse(scene(42, 2) + STING + scene(43, 2))
    stored.add(["one"], episode)
    assert list(stored.check(upload)) == ["clip", "one"]
    stored.add(["two", "three", "four"], episode)
    assert list(stored.check(upload)) == ["clip"]
    assert len(stored.check(upload, find_entries, hits=HitLimits())) == 5


def test_popular_footage_does_not_hide_a_rare_inset():
    host, rare = scene(50, 3), scene(51, 3)
    stored = Collection(rare=analyse(rare))
    stored.add([f"host {number}" for number in range(30)], analyse(host), earliest_id="host 0")
    assert "rare" in stored.check(inset(rare, host))
