"""With the real networks. Another margin makes another model, and needs no second download."""

import pytest

from resight import Library
from resight.settings import load_settings
from resight.storage.catalog import analyses
from tests import clips


def matched(library, video_id, top=None):
    return sorted(
        {match.other_video_id for match in library.matches(video_id, top).objects if match.confident}
    )


def test_videos_move_to_a_new_model_while_lookups_work_and_uploads_go_on(
    settings, stores, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate(["a.mp4", "b.mp4", "late-new.mp4", "0-late-old.mp4"]):
        clips.write_video(name, clips.still("chelsea", 0.2, (480 + 8 * number, 320)))
    changed = load_settings(data=settings.data, reid={"looks": {"margin": 0.05}})

    def interrupt(step, _done):
        assert "b.mp4" in matched(new, "a.mp4")
        assert "b.mp4" in matched(new, "a.mp4", top=5)
        if "embedded" in step:
            raise KeyboardInterrupt

    def upload_meanwhile(step, done):
        interrupt(step, done)
        if "matched" in step:
            old.ingest("0-late-old.mp4")
            new.ingest("late-new.mp4")

    with Library(settings) as old, Library(changed) as new:
        old.ingest(["a.mp4", "b.mp4"])
        with pytest.raises(KeyboardInterrupt):
            new.reindex(progress=interrupt)
        new.reindex(progress=upload_meanwhile)

        everything = list(new.video_ids())
        for video_id in everything:
            assert matched(new, video_id) == [other for other in everything if other != video_id]
            majors = analyses.majors_of(stores.catalog, video_id)
            assert {one.model_id for major in majors for one in major.embeddings} == {changed.reid.model_id}
    assert (len(everything), len(stores.index().collections.of_videos("objects"))) == (4, 1)
