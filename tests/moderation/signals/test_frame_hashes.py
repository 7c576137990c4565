"""Single frames of entries, with the real decoder."""

import cv2
import numpy as np
import pytest

from resight.errors import PictureError
from resight.moderation.signals import frame_hashes
from resight.storage.catalog import outlines, schema
from tests import reuploads
from tests.moderation.signals.test_footage import either_order, encoded, in_order
from tests.scenes import HEIGHT, WIDTH, barred, cut, mirrored, painting, scene

RED, GREEN = (190, 0, 45), (0, 140, 60)


@pytest.fixture
def vision(monkeypatch):
    reuploads.without_networks(monkeypatch)


def png(picture):
    return cv2.imencode(".png", picture[..., ::-1])[1].tobytes()


def white():
    return np.full((HEIGHT, WIDTH, 3), 255, np.uint8)


def disc(colour):
    return cv2.circle(white(), (WIDTH // 2, HEIGHT // 2), 54, colour, -1, cv2.LINE_AA)


def stripes(colour):
    picture = white()
    picture[:, : WIDTH // 3], picture[:, -WIDTH // 3 :] = colour, (0, 0, 150)
    return picture


def title(text):
    return cv2.putText(white(), text, (40, 95), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (0, 0, 0), 2)


def amid_other_footage(pictures):
    host = scene(2, 1.5)
    return host[:9] + pictures + host[9:]


@either_order
def test_one_frame_of_a_banked_video_is_flagged_however_it_lies(team, bank_first):
    frame = scene(1, 2)[13:14]
    clips = {
        "flash": amid_other_footage(frame),
        "still": barred(mirrored(frame)) * 4,
        "negative": [255 - frame[0]] * 4,
        "other": scene(2, 1.5),
    }
    in_order(
        bank_first,
        lambda: team.add(team.bank("block"), encoded(scene(1, 2))),
        lambda: team.upload(**{name: encoded(clip) for name, clip in clips.items()}),
    )

    assert [name for name, action in team.actions().items() if action == "allow"] == ["other"]
    [[segment]] = (each.segments for each in team.verdicts.get("flash").evidence)
    assert (segment.start_s, segment.other_start_s) == pytest.approx((9 / 12, 13 / 12), abs=0.15)


@pytest.mark.parametrize(("draw", "bank_first"), [(disc, True), (disc, False), (stripes, True)])
def test_a_plain_picture_blocks_its_own_copies_alone(team, draw, bank_first):
    clips = {
        "whole": [draw(RED)] * 3,
        "barred": barred([draw(RED)] * 3),
        "flash": amid_other_footage([draw(RED)]),
        "recoloured": [draw(GREEN)] * 3,
        "title": [title("Chapter one")] * 3,
    }
    in_order(
        bank_first,
        lambda: team.add(team.bank("block"), png(draw(RED))),
        lambda: team.upload(**{name: encoded(clip) for name, clip in clips.items()}),
    )

    blocked = dict.fromkeys(("whole", "barred", "flash"), "block")
    assert team.actions() == blocked | {"recoloured": "review", "title": "allow"}


def test_a_banked_picture_that_pops_up_for_a_moment_is_blocked(team):
    poster, clip = painting(7, (240, 180)), scene(2, 4, pan=3, actors=0)
    for picture in clip[13:16]:
        picture[20:110, 30:150] = cv2.resize(poster, (120, 90), interpolation=cv2.INTER_AREA)
    team.add(team.bank("block"), png(poster))

    team.upload(inset=encoded(clip))

    assert team.actions() == {"inset": "block"}


def test_a_title_card_of_a_banked_video_flags_no_other_title(team):
    team.add(team.bank("block"), encoded(scene(1, 1) + [title("Free coins here")] * 6 + scene(3, 1)))

    team.upload(other=encoded([title("Good soup today")] * 6))

    assert team.actions() == {"other": "allow"}


def test_an_allowed_excerpt_excuses_no_further_frame(team):
    film = scene(1, 5)
    team.add(team.bank("block"), encoded(film))
    team.add(team.bank("allow"), encoded(cut(film, 0, 2)))

    team.upload(
        fair=encoded(cut(film, 0, 2) + scene(2, 1)),
        more=encoded(cut(film, 0, 2) + amid_other_footage(film[55:56])),
        shuffled=encoded(cut(film, 0, 2) + [film[36 + 7 * number % 24] for number in range(24)]),
    )

    assert team.actions() == {"fair": "allow", "more": "block", "shuffled": "block"}


def test_what_was_stored_without_hashes_is_given_them(team, stores):
    team.upload(old=encoded(amid_other_footage([disc(RED)] * 3)))
    [outline] = outlines.every(stores.catalog)
    outline.media.ClearField("frame_hashes")
    outline.media.ClearField("renditions")
    with stores.catalog.writing() as connection:
        connection.execute(schema.outlines.update().values(shots=outline.SerializeToString()))
    entry_id = team.add(team.bank("block"), encoded(scene(1, 2)), settle=False)
    frame_hashes.add_to_entry(stores.catalog, entry_id, b"")

    team.upload(new=encoded(amid_other_footage(scene(1, 2)[13:14])))
    team.add("block", png(disc(RED)))

    assert team.actions()["old"] == "block"
    assert team.actions()["new"] != "allow"
    assert all(each.media.frame_hashes for each in outlines.every(stores.catalog))


def test_a_picture_whose_stored_hashes_were_replaced_meanwhile_still_blocks(team, stores):
    entry_id = team.add(team.bank("block"), png(disc(RED)))
    team.upload(first=encoded([disc(RED)] * 3))
    frame_hashes.add_to_entry(stores.catalog, entry_id, b"")

    team.upload(second=encoded([disc(RED)] * 4))

    assert team.actions() == {"first": "block", "second": "block"}


def test_a_picture_that_nothing_could_match_is_refused(team):
    speck = np.full((600, 800, 3), 255, np.uint8)
    speck[301, 400] = 55

    with pytest.raises(PictureError, match="all but blank"):
        team.add(team.bank("block"), png(speck))


def test_a_blank_video_is_not_hashed_again_for_each_entry(team, monkeypatch):
    hashed = []
    monkeypatch.setattr(frame_hashes, "hash_video", lambda video, _: hashed.append(video) or b"")
    team.upload(blank=encoded([white()] * 3))

    team.add(team.bank("block"), png(disc(RED)))

    assert (team.actions(), hashed) == ({"blank": "allow"}, [])
