import cv2

from resight.models.parallel import tune_process


def test_tuning_leaves_opencv_one_thread_since_a_running_call_divides_by_their_number(monkeypatch):
    counts = []
    monkeypatch.setattr(cv2, "setNumThreads", counts.append)
    tune_process.__wrapped__()
    assert counts == [1]
