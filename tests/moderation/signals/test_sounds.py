"""Sounds in banks and in copies, with the real decoder and index."""

import json
from pathlib import Path

import numpy as np
import pytest

from resight import Settings
from resight.admin.reindex import reindex
from resight.evaluation.sets import score
from resight.moderation.texts import Label
from resight.storage.catalog import analyses
from resight.v1.moderation_pb2 import KIND_SOUND
from resight.v1.sound_pb2 import SOUND_MATCH_DIFFERENT, SOUND_MATCH_MUTED, SOUND_MATCH_SAME
from resight.v1.video_pb2 import STATUS_PARTIAL
from tests import clips, reuploads, scenes, sounds
from tests.sounds import cut, song

SONG, OTHER = song(1), cut(song(2), 0, 6)
EXCERPT = cut(SONG, 4, 10)
either_order = pytest.mark.parametrize("bank_first", [True, False])


@pytest.fixture
def vision(monkeypatch):
    reuploads.without_networks(monkeypatch)


@pytest.fixture
def settings(request, tmp_path):
    return Settings(data=tmp_path / "data", copies={"candidates": getattr(request, "param", {})})


def bank(team, path, action="block", **options):
    [addition] = team.library.bank_files(team.bank(action), path, **options)
    return addition


@either_order
def test_a_banked_song_is_found_in_any_track_and_unread_sound_is_not_allowed(team, bank_first):
    faster = np.concatenate([sounds.silence(1), sounds.on_tape(EXCERPT, 1.25)])
    uploads = [
        sounds.video(Path("faster.mp4"), OTHER, faster),
        sounds.video(Path("other.mp4"), OTHER),
        sounds.with_unknown_codec(Path("unread.mkv"), EXCERPT),
    ]
    if not bank_first:
        team.library.ingest(uploads)
        assert set(team.actions().values()) == {"allow"}
    entry = bank(team, sounds.write(Path("song.mp3"), SONG, codec="mp3")).entry
    team.library.ingest(uploads if bank_first else [])

    assert (entry.kind, round(entry.duration_s)) == (KIND_SOUND, 16)
    assert team.actions() == {"faster.mp4": "block", "other.mp4": "allow", "unread.mkv": "review"}
    [evidence] = team.verdicts.get("faster.mp4").evidence
    [one] = evidence.segments
    assert (one.start_s, one.end_s, one.other_start_s, one.other_end_s) == pytest.approx(
        (1, 5.8, 4, 10), abs=0.4
    )
    assert (evidence.changes.speed, evidence.changes.pitch_semitones) == pytest.approx((1.25, 3.9), abs=0.1)
    assert evidence.sound_track == "sound track 2"
    unread = team.verdicts.get("unread.mkv")
    assert (unread.status, "codec is not supported" in unread.error) == (STATUS_PARTIAL, True)


def test_a_videos_sound_is_banked_only_when_asked_and_its_jingle_matches_nothing(team):
    jingle, footage = cut(song(3), 0, 4), scenes.scene(1, 2)
    banked = sounds.write(Path("banked.mp4"), np.concatenate([EXCERPT, jingle]), pictures=footage)
    team.library.ingest(
        [
            sounds.video(Path("song.mp4"), EXCERPT),
            sounds.video(Path("jingle.mp4"), np.concatenate([OTHER, jingle])),
        ]
    )
    bank(team, banked)
    assert team.actions() == {"song.mp4": "allow", "jingle.mp4": "allow"}
    team.library.bank_files("block", banked, sound=True)
    assert team.actions() == {"song.mp4": "block", "jingle.mp4": "allow"}

    team.library.bank_stored(team.bank("review"), ["jingle.mp4"], sound=True)
    team.library.delete("jingle.mp4")
    team.library.ingest(sounds.video(Path("other.mp4"), OTHER))
    assert team.actions()["other.mp4"] == "review"
    assert (
        "no sound to match"
        in team.library.bank_files("block", sounds.write(Path("hum.m4a"), sounds.hum(5)))[0].error
    )


@either_order
def test_what_may_be_a_jingle_or_the_banked_sound_itself_is_reviewed(team, bank_first):
    jingle, talk = cut(song(3), 0, 4), cut(song(4), 0, 10)
    uploads = {
        "opens with the song": ([cut(SONG, 0, 4), OTHER], "review"),
        "closes with the song": ([OTHER, cut(SONG, 12, 16)], "review"),
        "only its opening": ([cut(SONG, 0, 5)], "block"),
        "answers the video": ([cut(talk, 0, 5.5), OTHER], "review"),
        "opens as the video does": ([cut(talk, 0, 3.5), OTHER], "allow"),
        "compilation": ([OTHER, jingle, OTHER], "review"),
    }
    entries = sounds.write(Path("song.m4a"), SONG), sounds.video(Path("talk.mp4"), np.hstack([talk, jingle]))
    paths = [sounds.video(Path(f"{name}.mp4"), np.hstack(parts)) for name, (parts, _) in uploads.items()]
    team.library.ingest([] if bank_first else paths)
    team.library.bank_files(team.bank("block"), entries, sound=True)
    team.library.ingest(paths if bank_first else [])
    assert team.actions() == {f"{name}.mp4": action for name, (_, action) in uploads.items()}


def test_an_allowed_video_excuses_the_song_that_it_plays_itself_and_no_other(team):
    footage = scenes.scene(1, 6)[:: scenes.FPS // sounds.FPS]
    bank(team, sounds.write(Path("licensed.mp4"), EXCERPT, pictures=footage), "allow")
    team.library.bank_files(team.bank("block"), [sounds.write(Path(f"{n}.m4a"), song(n)) for n in (1, 2)])
    team.library.ingest(
        sounds.write(Path(name), samples, pictures=footage)
        for name, samples in (("same.mp4", EXCERPT / 2), ("dubbed.mp4", OTHER))
    )
    assert team.actions() == {"same.mp4": "allow", "dubbed.mp4": "block"}


def test_sound_outlives_the_index_and_a_damaged_blob_costs_one_video(team, settings):
    stores = team.library._stores
    team.library.ingest([sounds.video(Path(f"{n}.mp4"), EXCERPT / n) for n in (1, 2, 3)])
    blobs = [analyses.analysis_of(stores.catalog, f"{n}.mp4").media.sound.tracks[0].blob for n in (2, 3)]
    stores.blobs.write(blobs[0], stores.blobs.get(blobs[0])[::-1])
    team.library.delete("3.mp4")
    assert not stores.blobs.listing(blobs[1].rpartition("/")[0])

    collections = stores.index().collections
    collections.discard(*collections.of_videos("sounds"))
    bank(team, sounds.write(Path("song.m4a"), SONG))
    assert team.actions() == {"1.mp4": "block", "2.mp4": "review"}
    assert "damaged" in team.verdicts.get("2.mp4").error

    reindex(settings, stores, from_scratch=True)
    team.library.ingest("2.mp4")
    assert team.actions() == {"1.mp4": "block", "2.mp4": "block"}


@pytest.mark.parametrize("settings", [{"max_a_moment": 2}], indirect=True, ids=["few places"])
def test_one_cover_under_other_sound_is_no_copy_and_a_copy_says_how_it_sounds(team):
    cover, footage = [clips.photo("astronaut")] * 20, scenes.scene(1, 6)[:: scenes.FPS // sounds.FPS]
    uploads = {
        **{f"episode {number}": ([song(number, 4)], cover) for number in range(4)},
        **{f"episode {number} again": ([sounds.noisy(song(number, 4))], cover) for number in range(4)},
        "clip": ([EXCERPT], footage),
        "dubbed": ([OTHER], footage),
        "muted": ([], footage),
    }
    for name, (tracks, pictures) in uploads.items():
        team.library.ingest(sounds.write(Path(f"{name}.mp4"), *tracks, pictures=pictures))

    def copies(name):
        return {each.other_video_id[:-4]: each.sound for each in team.library.matches(f"{name}.mp4").copies}

    for number in range(4):
        assert copies(f"episode {number}") == {f"episode {number} again": SOUND_MATCH_SAME}
    assert copies("clip") == {"dubbed": SOUND_MATCH_DIFFERENT, "muted": SOUND_MATCH_MUTED}
    team.banks.add.picture(team.bank("block"), clips.encoded(cover[0], "PNG"), Label())
    team.banks.settle()
    assert {name for name, action in team.actions().items() if action == "block"} == {
        f"{name}.mp4" for name in uploads if name.startswith("episode")
    }


def test_a_video_that_was_stored_without_its_sound_gets_it_when_it_is_ingested_again(team, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("resight.videos.scanning.store_sound", lambda *_: None)
        team.library.ingest(sounds.video(Path("old.mp4"), EXCERPT))
    bank(team, sounds.write(Path("song.m4a"), SONG))
    assert team.actions() == {"old.mp4": "allow"}
    assert "ingest it again" in team.library.bank_stored("block", ["old.mp4"], sound=True)[0].error
    [outcome] = team.library.ingest("old.mp4")
    assert (outcome.unchanged, team.actions()) == (True, {"old.mp4": "block"})
    assert bank(team, "song.m4a", "review").entry.matches == 1


def test_a_set_of_sounds_is_scored(team, tmp_path):
    (tmp_path / "originals").mkdir()
    sounds.write(tmp_path / "originals/1.m4a", SONG)
    truth = {
        "found.mp4": {"original": "originals/1.m4a", "edit": "excerpt", "original_span": [4, 10]},
        "missed.mp4": {"original": "originals/1.m4a", "edit": "drowned", "original_span": [0, 6]},
        "false.mp4": {"original": None, "edit": "excerpt"},
    }
    for name, samples in zip(truth, (EXCERPT, OTHER, cut(SONG, 9, 15)), strict=True):
        sounds.video(tmp_path / name, samples)
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    figures = score(team.library, tmp_path)
    assert figures.pop("span_iou") > 0.85
    assert figures == {
        "recall": 0.5,
        "precision": 0.5,
        "worst_edit_recall": 0,
        "recall_drowned": 0,
        "recall_excerpt": 1,
    }
