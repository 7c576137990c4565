import json
import os
import shutil
import signal

import psutil
import pytest

from tests import clips

COUNT = 10


@pytest.fixture
def busy(resight):
    """An ingest of many clips of one cat that has just finished its first, and that video's id."""
    videos = resight.folder / "videos"
    videos.mkdir()
    clips.write_video(videos / "0.mp4", clips.pan("chelsea", 1))
    for number in range(1, COUNT):
        shutil.copy(videos / "0.mp4", videos / f"{number}.mp4")
    with resight.start("ingest", "videos", "--json") as process:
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

    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == status
    assert children
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(children, timeout=3)[1])
    assert {row["status"] for row in resight.json("show").values()} <= {"STATUS_DONE", "STATUS_PENDING"}

    again = resight.json("ingest", "videos")
    assert again[finished]["unchanged"]
    assert not all(row["unchanged"] for row in again.values())
    assert_all_match_each_other(resight)


def test_lookups_work_while_an_ingest_runs(resight, busy):
    process, finished = busy
    # Held still, it is sure to be in the middle of its work, with the catalog and the index open.
    process.send_signal(signal.SIGSTOP)
    assert resight.json("show")[finished]["status"] == "STATUS_DONE"
    assert finished in resight.json("matches", finished, "--top", "3")
    process.send_signal(signal.SIGCONT)
    assert process.wait() == 0


def test_two_ingests_of_one_folder_both_succeed(resight, busy):
    process, _ = busy
    assert len(resight.json("ingest", "videos")) == COUNT
    assert process.wait() == 0
    assert_all_match_each_other(resight)
