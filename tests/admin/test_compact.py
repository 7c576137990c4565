import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from resight import Library, Settings
from resight.storage.index.backend import Point, Terms
from resight.storage.index.collections import VIDEO_FIELDS, point_id
from tests.fakes import embedding_of

SECRET = "zq7-kx19-vw"
TERM_WEIGHT = 0.8123456


def written_parts(path):
    """Edge's files are mostly holes, which take long to read."""
    with suppress(OSError), path.open("rb", buffering=0) as file:  # it is raised once no data follows
        while True:
            start = file.seek(file.tell(), os.SEEK_DATA)
            yield os.pread(file.fileno(), file.seek(start, os.SEEK_HOLE) - start, start)


def files_with(folder, needle):
    files = filter(Path.is_file, folder.rglob("*"))
    return {path.name for path in files if any(needle in part for part in written_parts(path))}


def traces_of(thing):
    """Its vector as the catalog, Edge's log and Edge's storage each spell it."""
    vector = np.frombuffer(embedding_of(thing).vector, "<f2")
    stored = (vector / np.linalg.norm(vector.astype("f4"))).astype("<f2")
    return [vector[:8].tobytes(), stored[:8].tobytes(), vector[:8].astype("<f4").tobytes()]


@pytest.mark.parametrize("fresh_points", [2, 1000], ids=["indexed", "fresh"])
def test_a_deleted_video_leaves_only_its_id_in_the_catalog(tmp_path, fake_vision, fresh_points):
    settings = Settings(data=tmp_path / "data", stores={"indexing": {"fresh_points": fresh_points}})
    for name, things in {SECRET: "cat unicorn", "kept": "cat dog"}.items():
        (tmp_path / f"{name}.mp4").write_text(things)
    secret, kept = (str(tmp_path / f"{name}.mp4") for name in (SECRET, "kept"))
    with Library(settings) as working, Library(settings) as operator:
        working.ingest([secret, kept])
        collections = working._stores.index().collections
        other = collections.name("others", "model")
        collections.ensure(other, None, VIDEO_FIELDS)
        for video_id in secret, kept:
            payload = {"video_id": video_id, "revision": working.show(video_id).revision}
            collections.upsert(other, [Point(point_id(video_id), Terms([1], [TERM_WEIGHT]), payload)])
        collections.settle()
        working.delete(secret)
        assert files_with(settings.data / "index", SECRET.encode())
        assert any(files_with(settings.data / "index", trace) for trace in traces_of("unicorn"))
        assert files_with(settings.data, traces_of("unicorn")[0]) >= {"catalog.sqlite-wal"}

        assert operator.compact() == []

        assert not any(files_with(settings.data, trace) for trace in [b"unicorn", *traces_of("unicorn")])
        assert files_with(settings.data, SECRET.encode()) == {"catalog.sqlite"}
        assert [point.id for point in collections.scroll(other)[0]] == [point_id(kept)]
        (tmp_path / "later.mp4").write_text("dog")
        [later] = working.ingest(tmp_path / "later.mp4")
        assert [match.other_video_id for match in working.matches(later.video_id).objects] == [kept]
