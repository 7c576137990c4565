import threading

import pytest

from resight.scanning import scan

PATIENCE_S = 60


def test_videos_after_the_first_are_worked_on_together_and_progress_is_told_to_the_caller():
    together, told = threading.Barrier(3), []

    def work(video_id, _go_on):
        if video_id != "a":
            together.wait(PATIENCE_S)
        return video_id.upper()

    results = scan(work, list("abcdefg"), 3, lambda share: told.append((share, threading.current_thread())))
    assert sorted(results) == list("ABCDEFG")
    shares, threads = zip(*told, strict=True)
    assert list(shares) == sorted(shares)
    assert set(threads) == {threading.current_thread()}


@pytest.mark.parametrize("failing", ["tick", "work"])
def test_an_error_ends_the_work_in_flight_before_it_is_raised(failing):
    started, ended = threading.Event(), []

    def work(video_id, go_on):
        if video_id == "endless":
            try:
                started.set()
                while True:
                    go_on()
            finally:
                ended.append(video_id)
        if video_id == "last" and failing == "work" and started.wait(PATIENCE_S):
            raise LookupError

    def tick(_share):
        if failing == "tick" and started.is_set():
            raise LookupError

    with pytest.raises(LookupError):
        list(scan(work, ["first", "endless", "last"], 2, tick))
    assert ended == ["endless"]
