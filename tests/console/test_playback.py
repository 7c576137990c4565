import io

import av
import pytest

from resight import Library
from tests import sounds
from tests.console.site import SCRIPTED
from tests.sounds import cut, song


def test_a_banked_sound_is_shown_and_played_while_its_source_holds_the_same_bytes(site_with_frames, tmp_path):
    site, upload = (
        site_with_frames,
        sounds.video(tmp_path / "a.mp4", sounds.on_tape(cut(song(1), 4, 9), 1.25)),
    )
    with Library(site.settings) as library:
        [video] = library.ingest(upload)
    site.change("/banks", {"name": "songs", "action": "review"})
    banked = sounds.video(tmp_path / "song.mp4", song(1)).read_bytes()
    site.change("/entries/new", {"sound": "on"}, {"file": ("song.mp4", banked)}, bank="songs")
    assert "Sound, 0:16" in site.page("/bank", name="songs").text

    case = site.page("/review", id=video.video_id)
    assert "speed 1.25, pitch +3.9 semitones" in case.text
    assert "in sound track 1, as 0:04." in case.text
    [address] = case.all("button", "data-play")
    with av.open(io.BytesIO(site.get(address).content)) as clip:
        assert [stream.type for stream in sorted(clip.streams, key=lambda each: each.type)] == [
            "audio",
            "video",
        ]
        assert clip.duration / av.time_base == pytest.approx(4, abs=0.5)

    upload.write_bytes(banked)
    assert "only its keyframes remain" in site.get(address, headers=SCRIPTED).json()["error"]
    assert site.get("/clip", params={"id": video.video_id, "from": 3, "to": 1}).status_code == 400
