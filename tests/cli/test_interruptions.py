import json
import os
import shutil
import signal
from contextlib import closing

import psutil
import pytest

from resight.settings import Settings
from resight.storage.catalog import Catalog
from tests import clips
from tests.servers.server import PATIENCE_S, wait_for_end

COUNT = 10


@pytest.fixture
def busy(resight):
    """An ingest of many clips of one cat that has just finished its first, and that video's id."""
    videos = resight.folder / "videos"
    videos.mkdir()
    clips.write_video(videos / "0.mp4", clips.pan("chelsea", 1))
    for number in range(1, COUNT):
        shutil.copy(videos / "0.mp4", videos / f"{number}.mp4")
    # With more cores, all the clips would be in flight together, and might finish together.
    with resight.start("ingest", "videos", "--json", "--set", "inference.cores=1") as process:
        yield process, json.loads(process.stdout.readline())["video_id"]
        process.kill()


def assert_all_match_each_other(resight):
    for video_id, row in resight.json("matches").items():
        others = {each["other_video_id"] for each in row["objects"]}
        assert others == {f"videos/{number}.mp4" for number in range(COUNT)} - {video_id}


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_stopped_ingest_loses_nothing_leaves_no_process_and_carries_on(resight, busy, stop, status):
    process, finished = busy
    children = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, stop)

    assert "Traceback" not in process.communicate(timeout=PATIENCE_S)[1]
    assert process.returncode == status
    assert children
    wait_for_end(*children)
    assert {row["status"] for row in resight.json("show").values()} <= {"STATUS_DONE", "STATUS_PENDING"}

    again = resight.json("ingest", "videos")
    assert again[finished]["unchanged"]
    assert not all(row["unchanged"] for row in again.values())
    assert_all_match_each_other(resight)


def test_lookups_work_while_an_ingest_runs(resight, busy):
    process, finished = busy
    # While it cannot write, it is sure to be in the middle of its work, with the catalog and the index open.
    with closing(Catalog.open(Settings(data=resight.folder / "data"))) as catalog, catalog.writing():
        assert resight.json("show")[finished]["status"] == "STATUS_DONE"
        assert finished in resight.json("matches", finished, "--top", "3")
    assert process.wait() == 0


def test_two_ingests_of_one_folder_both_succeed(resight, busy):
    process, _ = busy
    assert len(resight.json("ingest", "videos")) == COUNT
    assert process.wait() == 0
    assert_all_match_each_other(resight)
